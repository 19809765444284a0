"""No command writes over a file that it reads, or writes one file twice."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from output_networks import random_network

import sparsedig as sd
from sparsedig.cli import main
from sparsedig.cli.command import FileCommand

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs links and a POSIX shell")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("phy").mkdir()
    sorting = ("phy/cluster_groups.csv", "phy/spike_times.npy", "phy/spike_clusters.npy")
    signals = ("a.vhdr", "a.eeg", "a.vmrk", "b.set", "renamed.fdt", "c.fif", "c-1.fif")
    for name in ("d.csv", "edges.csv", "old.csv", *sorting, *signals):
        Path(name).write_text("source,target\na,b\n")
    random_network(4, 3).save("net.json")
    Path("hard.csv").hardlink_to("d.csv")
    for link, name in [
        ("soft.csv", "d.csv"),
        ("old_truth.csv", "old.csv"),
        ("ahead.csv", "new.json"),
        ("samples.csv", "a.eeg"),
        ("here", "."),
        ("loop.csv", "loop.csv"),
    ]:
        Path(link).symlink_to(name)
    os.mkfifo("pipe.csv")
    before = contents()
    yield
    assert contents() == before


def contents():
    paths = (*Path().iterdir(), *Path("phy").iterdir())
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_every_command_is_checked():
    assert all(isinstance(command, FileCommand) for command in main.commands.values())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit d.csv -o soft.csv", "it is the input"),
        ("fit soft.csv -o hard.csv", "it is the input"),
        ("fit edges.csv d.csv -o here/d.csv", "it is the input"),
        ("fit ~/d.csv -o d.csv", "it is the input"),
        ("fit phy -o phy/cluster_groups.csv", "it is the input"),
        ("fit phy/spike_times.npy -o phy/cluster_groups.csv", "it is the input"),
        ("fit phy --checkpoint phy/spike_clusters.npy", "it is the input"),
        ("fit a.vhdr -o samples.csv", "it is the input"),
        ("fit a.vhdr --checkpoint a.vmrk", "it is the input"),
        ("fit a.eeg --checkpoint a.vhdr", "it is the input"),
        ("fit b.set --checkpoint renamed.fdt", "it is the input"),
        ("fit c.fif --checkpoint c-1.fif", "it is the input"),
        ("fit d.csv --checkpoint d.csv", "it is the input"),
        ("fit d.csv --forbid edges.csv --checkpoint edges.csv", "it is the input"),
        ("full d.csv --require edges.csv -o edges.csv", "it is the input"),
        ("show net.json -o here/net.json", "it is the input"),
        ("fit d.csv --checkpoint new.json -o new.json", "--checkpoint and -o would both"),
        ("fit d.csv --checkpoint net.json -o here/net.json", "both"),
        ("fit d.csv -o new.json -o new.json", "both"),
        ("show net.json -o new.json -o ahead.csv", "both"),
        ("paper -o d.csv -o hard.csv", "both"),
        ("simulate var -o d.csv --truth hard.csv", "both"),
        ("simulate var -o old.csv", "both"),
        ("show net.json -o pipe.csv", "not a plain file"),
        ("show net.json -o loop.csv", "Cannot write loop.csv"),
        pytest.param(f"show net.json -o {'x' * 300}.csv", "too long", id="long name"),
    ],
)
def test_a_file_with_two_uses_is_refused(words, message):
    result = CliRunner().invoke(main, words.split(), catch_exceptions=False)
    assert result.exit_code == 2
    assert message in result.stderr


def test_an_option_is_a_flag_in_a_command_and_a_keyword_in_python():
    result = CliRunner().invoke(main, ["fit", "d.csv", "--sheet", "x"], catch_exceptions=False)
    assert "d.csv: --sheet does not apply" in result.stderr
    with pytest.raises(sd.InputError, match=r"d\.csv: sheet= does not apply"):
        sd.read("d.csv", sheet="x")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit - -o d.csv < d.csv", "it is the input"),
        ("fit /dev/stdin -o d.csv < d.csv", "it is the input"),
        ("scores a.vhdr >> a.eeg", "goes to the input"),
        ("scores - < d.csv >> hard.csv", "goes to the input"),
        ("score d.csv --graph net.json --truth edges.csv >> edges.csv", "goes to the input"),
        ("fit d.csv --checkpoint net.json >> net.json", "standard output and --checkpoint"),
    ],
)
def test_redirected_streams_count_as_files(words, message):
    command = f"{shlex.quote(sys.executable)} -m sparsedig {words}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 2
    assert message in done.stderr
