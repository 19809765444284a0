"""The commands and figures of a fitted model."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from linear_models import CHAIN, driven
from matplotlib.figure import Figure

import sparsedig as sd
from sparsedig.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.DataWarning")
NAMES = ["_db", "$a^$", "=web", "queue"]


def run(*arguments, status=0):
    done = CliRunner().invoke(main, list(map(str, arguments)))
    assert done.exit_code == status, done.output
    return done


def table(*arguments):
    return pd.read_csv(io.StringIO(run(*arguments, "--format", "csv").stdout))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, shocks = tmp_path_factory.mktemp("model"), driven({}, 430, 4)
    shocks[400:, 1] += 3
    clock = pd.date_range("2024-01-01", periods=430, freq="h", name="time")
    pd.DataFrame(driven(CHAIN, 430, 4, shocks=shocks), clock, NAMES).to_csv(folder / "data.csv")
    run("fit", folder / "data.csv", "--stop", "2024-01-16", "--lag", 2, "-o", folder / "net.json")
    return folder / "data.csv", folder / "net.json"


def test_surprise_needs_one_file_and_the_dates(files, tmp_path):
    window = "--window", "2024-01-17 16:00", "2024-01-19"
    assert table("surprise", files[0], *window, "-o", tmp_path / "s.svg")["node"][0] == "$a^$"
    assert "$a^$" in (tmp_path / "s.svg").read_text("utf-8")
    assert table("surprise", files[0], *window, "--model", files[1])["node"][0] == "$a^$"
    early = run("surprise", files[0], "--window", "2024-01-01", "2024-01-02", status=2)
    assert "too few to fit" in early.stderr


def test_each_view_prints_what_the_model_says(files):
    model = sd.load(files[1]).at(2).model
    views = {
        ("coefficients",): model.coefficients,
        ("diagnostics",): model.diagnostics,
        ("impulse", "--source", "=web", "--steps", 2): model.impulse_response(2, sources="=web"),
        ("connectedness", "--horizon", 3): model.connectedness(3).indices,
        ("spectrum", "--band", "slow=0:1e-5"): model.spectrum({"slow": (0, 1e-5)}),
        ("effect", "--source", "=web", "--target", "queue"): model.effect("=web", "queue"),
    }
    for view, expected in views.items():
        found = table("model", files[1], *view, "-k", 2)
        np.testing.assert_allclose(found.iloc[:, -1], expected.iloc[:, -1])
    assert "'=web" in table("model", files[1])["source"].tolist()
    assert run("methods", files[1]).stdout.strip() == sd.load(files[1]).methods()


def test_forecast_and_test_match_the_functions(files):
    found = json.loads(run("forecast", files[0], "--model", files[1], "--format", "json").stdout)
    expected = sd.load(files[1]).model.forecast(10, files[0])
    assert [each["upper"] for each in found] == expected["upper"].tolist()
    assert found[0]["time"] == "2024-01-18 22:00:00"
    tested = table("test", files[0], "--source", "queue", "--target", "_db", "--lag", 1)
    assert tested["p_value"][0] == pytest.approx(
        sd.edge_test(files[0], "queue", "_db", lag=1).p_value
    )
    assert len(table("full", files[0], "--all-pairs", "--lag", 1)) == 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("impulse", "--horizon", 3), "--horizon does not apply"),
        (("effect", "--source", "_db"), "both --source and --target"),
        (("spectrum", "--band", "alpha"), "not like alpha=8:12"),
        (("-o", "table.png"), "has no figure"),
    ],
)
def test_bad_flags_are_refused(files, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in run("model", files[1], *arguments, status=2).stderr


def test_figures_draw_the_tables(files):
    model, axes = sd.load(files[1]).model, Figure().subplots(5)
    spectrum = model.plot_spectrum(axes[0], edges=[NAMES[:2]])
    assert spectrum.get_xlabel() == "Frequency (Hz)"
    assert spectrum.get_legend().get_texts()[0].get_text() == "_db → $a^$"
    assert (
        spectrum.lines[0].get_ydata().tolist() == model.spectrum(edges=[NAMES[:2]])["bits"].tolist()
    )
    ahead = model.plot_forecast(3, files[0], axes[1], targets="queue").lines[0].get_ydata()
    assert ahead.tolist() == model.forecast(3, files[0])["estimate"][-3:].tolist()
    assert len(model.plot_impulse_response("=web", 3, axes[2]).get_legend().get_texts()) == 2
    widths = [bar.get_width() for bar in model.plot_connectedness(4, axes[3]).patches[:4]]
    assert sorted(widths) == pytest.approx(sorted(model.connectedness(4).indices["to"]))
    assert model.plot_effect("=web", "queue", axes[4]).get_ylabel() == "Effect on queue"
    axes[0].figure.savefig(io.BytesIO(), dpi=20)
