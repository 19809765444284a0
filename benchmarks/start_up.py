"""How long the command takes to start, against importing the libraries that it builds on.

It exits with status 1 if a target is missed.
"""

import os
import sys
import tempfile
from pathlib import Path

from feature_inputs import input_file
from timing import COMMAND, header, row, run_process

IMPORTS = "import pandas, numba, scipy.linalg"
REPEATS, MAX_FIRST_SECONDS = 9, 20


def main(folder):
    # As after an installation by pip, Python has bytecode to start from.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    files = {
        name: input_file(folder, f"{kind}.csv", 10, 500)
        for name, kind in {"continuous": "var", "binary": "boolean"}.items()
    }
    jobs = {
        IMPORTS: ([sys.executable, "-c", IMPORTS], 1),
        "--help": ([COMMAND, "--help"], 0.3),
        **{f"fit, {name}": ([COMMAND, "fit", path], 1.5) for name, path in files.items()},
    }
    # Taking turns gives every command the same machine.
    rounds = [[run_process(*command)[0] for command, _ in jobs.values()] for _ in range(REPEATS)]
    least, met = [min(each) for each in zip(*rounds, strict=True)], True
    header("Command", "Seconds", "Times the imports", "Target")
    for (name, (_, target)), seconds in zip(jobs.items(), least, strict=True):
        row(name, f"{seconds:.2f}", f"{seconds / least[0]:.2f}", target if name != IMPORTS else "")
        met &= seconds <= target * least[0]
    for name, path in files.items():
        seconds = run_process("env", f"NUMBA_CACHE_DIR={folder / name}", COMMAND, "fit", path)[0]
        row(f"first fit, {name}", f"{seconds:.1f}", "", f"{MAX_FIRST_SECONDS} s")
        met &= seconds < MAX_FIRST_SECONDS
    return int(not met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
