"""Size, write time and slider time of the HTML report for 1,000 nodes and k = 2,000.

Run `python benchmarks/report.py`. It exits with status 1 if a target is missed.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from output_browser import CHROMIUM, NO_CHROMIUM, headless_browser
from output_networks import random_network

NODES, EDGES = 1000, 2000

# From the slider's event until the page has run its script, laid out and painted the next frame.
TIME_MOVES = """async (budgets) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const slider = document.getElementById("slider");
  const milliseconds = [];
  for (const k of budgets) {
    await new Promise((done) => setTimeout(done, 150));
    const start = performance.now();
    slider.value = k;
    slider.dispatchEvent(new Event("input"));
    await painted();
    milliseconds.push(performance.now() - start);
  }
  return milliseconds;
}"""


def main() -> int:
    if CHROMIUM is None:
        sys.exit(NO_CHROMIUM)
    network = random_network(NODES, EDGES)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        start = time.perf_counter()
        network.save(path)
        seconds = time.perf_counter() - start
        megabytes = path.stat().st_size / 1e6
        with headless_browser() as browser:
            page = browser.new_page(viewport={"width": 1400, "height": 850})
            page.goto(path.as_uri())
            drag = page.evaluate(TIME_MOVES, list(range(EDGES - 20, EDGES - 620, -20)))
            jumps = page.evaluate(TIME_MOVES, [0, EDGES] * 5)

    results = [
        ("size", megabytes, 5, "MB"),
        ("write, first call", seconds, 3, "s"),
        ("drag by 20 edges, median", statistics.median(drag), 100, "ms"),
        ("drag by 20 edges, slowest", max(drag), 100, "ms"),
        (f"jump from 0 to {EDGES}, median", statistics.median(jumps[1::2]), 100, "ms"),
    ]
    for name, value, target, unit in results:
        verdict = "met" if value < target else "MISSED"
        print(f"{name:32} {value:7.2f} {unit:2}  target {target} {unit}: {verdict}")
    return int(any(value >= target for _, value, target, _ in results))


if __name__ == "__main__":
    sys.exit(main())
