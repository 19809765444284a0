"""What the benchmarks share: stopwatches and a way to print rows."""

import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path

warnings.simplefilter("ignore")

COMMAND = Path(sys.executable).with_name("sparsedig")
# A child inherits its parent's peak of memory, so a small process stands between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, usage.ru_maxrss / 1024, done.stdout or "-")
sys.exit(done.stderr if done.returncode else 0)
"""


def best_time(job, repeats=3):
    """The least seconds of a few runs, and the job's result. The first run may compile."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def run_process(*arguments):
    """The seconds, the peak in megabytes and the output of a command."""
    report = subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, *map(str, arguments)])
    seconds, megabytes, output = report.split(maxsplit=2)
    return float(seconds), float(megabytes), output


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def row(*cells):
    """One row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
