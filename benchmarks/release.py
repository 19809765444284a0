"""The time of a default fit of clean data, over the first release's. Needs the git history."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import best_time, header, row

RELEASE, TARGET, TURNS = "20843a8", 1.5, 2
ROOT = Path(__file__).resolve().parents[1]
JOBS = {
    "VAR, 12 × 300": ("var", 12, 300),
    "VAR, 25 × 2,500": ("var", 25, 2500),
    "VAR, 120 × 4,000": ("var", 120, 4000),
    "VAR, 15 × 80,000": ("var", 15, 80_000),
    "Boolean, 18 × 8,000": ("boolean", 18, 8000),
    "Boolean, 80 × 12,000": ("boolean", 80, 12_000),
}


def time_jobs():
    import sparsedig as sd

    def seconds(generator, nodes, rows):
        recording = getattr(sd.simulate, generator)(nodes, rows=rows, seed=77).recording
        return best_time(lambda: sd.fit(recording, workers=1, progress=False), 5)[0]

    print(json.dumps([seconds(*job) for job in JOBS.values()]))


def times_of(source):
    environment = os.environ | {"PYTHONPATH": str(source), "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output([sys.executable, __file__, "jobs"], env=environment))


def main():
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        turns = [[times_of(Path(each, "src")) for each in (folder, ROOT)] for _ in range(TURNS)]
    before, now = ([*map(min, *side)] for side in zip(*turns, strict=True))
    header("Nodes × rows", "Seconds", "Times the first release")
    for name, old, new in zip(JOBS, before, now, strict=True):
        row(name, f"{new:.3f}", f"{new / old:.2f}")
    return any(new > TARGET * old for old, new in zip(before, now, strict=True))


if __name__ == "__main__":
    sys.exit(time_jobs() if sys.argv[1:] == ["jobs"] else main())
