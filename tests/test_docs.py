"""The manual's code and the examples run as they are printed."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest
from helpers import outside

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_page_runs_from_top_to_bottom(page):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Blank lines give a traceback the page's own line numbers.
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], page, "exec"), names)
    assert names.keys() > {"__name__", "__builtins__"}


def output_of(example, arguments, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(example), *map(str, arguments)])
    runpy.run_path(str(example), run_name="__main__")
    return capsys.readouterr().out


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_needs_no_data(example, monkeypatch, capsys):
    assert re.search(r"[1-9]\d* edges among", output_of(example, [], monkeypatch, capsys))


@pytest.mark.parametrize(
    ("example", "data", "nodes"),
    [
        ("genes.py", "dream4/insilico_size10_1_timeseries.tsv", 10),
        ("spikes.py", "spike_files/A8604-211122.nwb", 3),
        ("dated_table.py", "tables/macrodata.csv", 12),
    ],
)
def test_an_example_takes_a_file(example, data, nodes, monkeypatch, capsys):
    printed = output_of(ROOT / "examples" / example, [outside(data)], monkeypatch, capsys)
    assert f" {nodes} nodes" in printed
