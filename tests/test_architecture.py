"""Which parts of the package may know of which, and what loads when."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import sparsedig
from sparsedig.cli import main
from sparsedig.estimators import BY_NAME

PACKAGE = Path(sparsedig.__file__).parent
# Each may import only from those before it.
LAYERS = [
    *("errors", "files", "jit", "keywords", "options"),
    "recording",
    "readers",
    "execution",
    "design",
    "estimators",
    "search",
    "structures",
    "statistics",
    "selection",
    "results",
    "analyses",
    "output",
    "simulate",
    "cli",
]
# Every class of `estimators/` but the interfaces.
CONCRETE = {
    name
    for path in PACKAGE.glob("estimators/**/*.py")
    for name in re.findall(r"^class (\w+)", path.read_text("utf-8"), re.MULTILINE)
} - {"Estimator", "Scorer", "Tests", "Fits"}


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            stem = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, layer, *_ = f"{stem}{alias.name}.".split(".")
                if package == "sparsedig" and layer != "__version__":
                    yield layer


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    return set(done.stdout.decode().splitlines()[-1].split())


def test_every_part_has_a_place():
    parts = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {part.removesuffix(".py") for part in parts} == {*LAYERS, "__init__", "__main__"}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    wrong = {
        f"{path.relative_to(PACKAGE).as_posix()} imports {other}"
        for path in (*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py"))
        for other in imported_layers(path)
        if other not in allowed
    }
    # A `Network` and its `Model` can show themselves. They load the output when asked to.
    showing = {
        f"results/{name}.py imports output" for name in ("network", "changes", "model/model")
    }
    assert wrong == (showing if layer == "results" else set())


def estimator_checks(source):
    """The lines that ask which estimator, scorer or design they have, by its type or its name."""
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.Call | ast.Compare | ast.pattern):
            continue
        text, compares = ast.unparse(node), isinstance(node, ast.Compare)
        asks_type = (
            re.search(r"type\(|__class__", text)
            if compares
            else isinstance(node, ast.pattern) or text.startswith(("isinstance(", "issubclass("))
        )
        asks_name = compares and re.search("estimator|scorer", text)
        if (asks_type and CONCRETE & set(re.findall(r"\w+", text))) or (
            asks_name and BY_NAME.keys() & re.findall(r"'(\w+)'", text)
        ):
            yield node.lineno


def test_nothing_outside_the_estimators_asks_which_one_it_has():
    for line in (
        "isinstance(x, sd.Gaussian | int)",
        "type(x) is SpikeScorer",
        "options.estimator in ('knn', 'auto')",
        "getattr(estimator, 'name', '') == 'spikes'",
        "match x:\n case Discrete(): pass",
    ):
        assert list(estimator_checks(line)), line
    found = [
        f"{path.relative_to(PACKAGE)}:{line}"
        for path in PACKAGE.rglob("*.py")
        if path.relative_to(PACKAGE).parts[0] != "estimators"
        for line in estimator_checks(path.read_text("utf-8"))
    ]
    assert not found


def test_help_loads_nothing_heavy():
    calls = [["--help"], *([command, "--help"] for command in main.commands)]
    loaded = loaded_by(
        f"from sparsedig.cli import main\nfor call in {calls}: main(call, standalone_mode=False)"
    )
    assert "sparsedig.cli.paper" in loaded
    assert not loaded & {"numpy", "pandas", "numba", "scipy", "matplotlib"}


def test_a_fit_loads_no_plotting_and_no_cluster():
    loaded = loaded_by("import sparsedig as sd\nsd.fit(sd.simulate.var(4, seed=0).recording)")
    assert not loaded & {"matplotlib", "distributed", "networkx", "numba.cuda"}
    assert not loaded & {"scipy.stats", "scipy.sparse", "scipy.interpolate"}


def test_every_public_name_resolves():
    assert all(getattr(sparsedig, name) is not None for name in sparsedig.__all__)
