import json
import math
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from output_networks import AWKWARD_NAMES, random_network, single_graph

import sparsedig as sd
from sparsedig.cli.show import show
from sparsedig.errors import InputError
from sparsedig.output.exports.csv_table import to_csv
from sparsedig.output.terminal import print_table
from sparsedig.output.wording import certificate_line
from sparsedig.results import Budget, Certificate, Family, load
from sparsedig.results.names import visible

NETWORK = random_network((*AWKWARD_NAMES, "isolated"), 30)


@pytest.fixture
def saved(tmp_path):
    NETWORK.save(tmp_path / "net.json")
    return tmp_path / "net.json"


def run_show(*arguments):
    return CliRunner().invoke(show, list(map(str, arguments)), catch_exceptions=False)


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)


def test_the_table_keeps_names_as_text_and_ends_with_the_certificate(saved):
    result = run_show(saved)
    lines = result.stdout.splitlines()
    for line, edge in zip(lines[2:32], NETWORK.edges.itertuples(), strict=True):
        assert line.startswith(visible(edge.source))
        assert visible(edge.target) in line
        assert (" no " in line) != edge.significant
    assert lines[-1] == certificate_line(NETWORK.budgets[-1])
    assert "do not beat noise" in lines[-2]
    assert "\x1b" not in result.output
    assert result.stderr == "Read 500 rows of 12 nodes.\nWarning: </script> drifts.\n"


def test_show_gives_a_smaller_budget_in_any_format(saved, tmp_path):
    smaller = tmp_path / "smaller.json"
    result = run_show(saved, "-k", 7, "--format", "csv", "-o", smaller, "-o", tmp_path / "a.dot")
    assert result.stdout == to_csv(NETWORK.at(7))
    assert load(smaller) == NETWORK.at(7)
    assert result.stderr.count("Wrote") == 2
    assert json.loads(run_show(saved, "-k", 0, "--format", "json").stdout)["edges"] == []
    empty = run_show(saved, "-k", 0).stdout
    assert empty.startswith("0 edges among 12 nodes")
    assert "Proved" not in empty and "No link passed" not in empty


def test_an_empty_graph_says_that_no_link_passed_and_what_to_try(tmp_path):
    values = np.random.default_rng(0).standard_normal((300, 4))
    noise = sd.fit(values, alpha=0.01, workers=1)
    noise.save(tmp_path / "noise.json")
    printed = run_show(tmp_path / "noise.json").output
    assert printed.startswith("No link passed the test at a 1% error rate.\nThe likeliest links")
    assert "--same-step" in printed and "same_step=True" in repr(noise)
    assert "Proved" not in printed + repr(noise)
    values[1:, 1] += values[:-1, 0]
    for options in ({}, {"k": "likely"}, {"k": 0}):
        assert "No link" not in repr(sd.fit(values, workers=1, **options).at(0))


def test_show_styles_a_figure(tmp_path):
    random_network(6, 3).save(saved := tmp_path / "net.json")
    styled = (saved, "--delays", "--hide-isolated", "--group", "early=G[12]")
    run_show(*styled, "-o", tmp_path / "net.svg")
    drawn = (tmp_path / "net.svg").read_text()
    assert ">early<" in drawn and "numbers: delay" in drawn and ">G6<" not in drawn
    with pytest.raises(InputError, match="change a figure"):
        run_show(*styled)
    with pytest.raises(InputError, match="matches no node"):
        run_show(saved, "--group", "late=H*", "-o", tmp_path / "net.svg")


def test_show_refuses_before_it_writes(saved, tmp_path):
    with pytest.raises(InputError, match="0 to 30"):
        run_show(saved, "-k", 31)
    with pytest.raises(InputError, match="suffix"):
        run_show(saved, "-o", tmp_path / "good.csv", "-o", tmp_path / "bad.xyz")
    with pytest.raises(InputError, match="it is the input"):
        run_show(saved, "-k", 1, "-o", saved)
    assert list(tmp_path.iterdir()) == [saved]
    assert load(saved) == NETWORK


@pytest.mark.parametrize(
    ("optimal", "bound", "expected"),
    [
        (True, 1.0, "Proved optimal"),
        (False, 1.12341, "in-degree 2; this is at most 0.124 bits"),
        (False, 1.0, "at most 0 bits"),
        (False, math.inf, "not known"),
    ],
)
def test_the_certificate_claims_no_more_than_was_proved(optimal, bound, expected):
    line = certificate_line(Budget(3, 1.0, Certificate(optimal, bound, 2), ()))
    assert expected in line
    assert ("optimal" in line) == optimal


@pytest.mark.parametrize("optimal", [False, True])
def test_every_view_says_when_only_the_tested_edges_were_compared(optimal, tmp_path):
    proof = Certificate(optimal, 2.0, 2, best_of_supported=True)
    family = Family(0, (1, 2), 1.0, {"bits": (0.5, 0.5)})
    network = single_graph("abc", [family], certificate=proof)
    network.save(tmp_path / "net.json")
    network.save(tmp_path / "net.html")
    printed, report = run_show(tmp_path / "net.json").stdout, (tmp_path / "net.html").read_text()
    for view in (printed, report, repr(network), network._repr_html_()):
        assert ("Proved to be the best 2 of the edges that passed the test." in view) != optimal
        assert ("Proved optimal" in view) == optimal


def test_the_prompt_and_notebooks_show_a_short_safe_view():
    text, markup = repr(NETWORK), NETWORK._repr_html_()
    assert str(NETWORK) == text
    assert "10 more" in text
    assert "\x1b" not in text + markup
    assert text.endswith(certificate_line(NETWORK.budgets[-1]))
    assert "&lt;/script&gt;" in markup
    assert "</script>" not in markup
    assert markup.count("<img") == 1


def test_an_ascii_terminal_gets_escapes_and_no_plotting_is_loaded(saved):
    code = (
        "import sys; from sparsedig.cli.show import show;"
        f"show([{str(saved)!r}], standalone_mode=False);"
        "assert not {'matplotlib', 'networkx', 'scipy.spatial'} & set(sys.modules)"
    )
    assert rb"Z\xfcrich" in python(code, PYTHONIOENCODING="ascii").stdout


def test_the_command_imports_without_the_numerical_libraries():
    loaded = python("import sys, sparsedig.cli.show; print(*sys.modules)").stdout.split()
    assert not {b"numpy", b"pandas"} & set(loaded)


def test_names_fold_in_a_narrow_terminal_and_numbers_do_not(monkeypatch, capsys):
    table = pd.DataFrame(
        {"source": ["temperature_of_the_north_wall", "温度"], "bits": [1234.0, 0.5]}
    )
    print_table(table)
    assert capsys.readouterr().out.splitlines()[2:] == [
        "temperature_of_the_north_wall    1234",
        "温度                           0.5000",
    ]
    monkeypatch.setenv("COLUMNS", "24")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(table)
    assert capsys.readouterr().out.splitlines()[2:] == [
        "temperature_of_t    1234",
        "he_north_wall",
        "温度              0.5000",
    ]
