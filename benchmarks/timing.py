"""What the benchmarks share: a stopwatch and a way to print rows."""

import resource
import time
import warnings

warnings.simplefilter("ignore")


def best_time(job, repeats=3):
    """The least seconds of a few runs, and the job's result. The first run may compile."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def row(*cells):
    """One row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
