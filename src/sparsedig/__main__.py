"""The `sparsedig` program, which `python -m sparsedig` also runs."""

import atexit
import gc
import os

from sparsedig.cli import main
from sparsedig.cli.streams import guarded_streams

# New objects between two searches for garbage. Python's own 700 suits far smaller imports.
OBJECTS_BETWEEN_COLLECTIONS = 500_000


def run() -> None:
    """Run a command in a process of its own.

    pandas and Numba make some hundred thousand objects that last until the end. Searching them
    for garbage, as they load and again at exit, would take a third of a small fit's time.
    """
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # A fit holds BLAS to one thread, so starting one for each processor would be wasted.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with guarded_streams():
        main(prog_name="sparsedig")


if __name__ == "__main__":
    run()
