"""The program as a process, whose standard streams may be full, closed or slow."""

import os
import select
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from output_networks import random_network

from sparsedig.cli import main
from sparsedig.results import load

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
PROGRAM = f"{shlex.quote(sys.executable)} -m sparsedig"
NETWORK = random_network(40, 400)  # its JSON is larger than a pipe


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    NETWORK.save("net.json")


def shell(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True, errors="replace")


@pytest.mark.parametrize(
    ("redirection", "reason"), [("> /dev/full", "No space left"), (">&-", "it is closed")]
)
def test_lost_output_is_one_message_and_costs_no_file(redirection, reason):
    done = shell(f"{PROGRAM} show net.json -o copy.json {redirection}")
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot write to standard output")
    assert reason in done.stderr
    assert load("copy.json") == NETWORK


def test_help_that_cannot_be_printed_is_one_message():
    done = shell(f"PYTHONUNBUFFERED= {PROGRAM} --help > /dev/full")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


@pytest.mark.parametrize("redirection", ["2> /dev/full", "2>&- <&-"])
def test_lost_notes_cost_no_result(redirection):
    done = shell(f"{PROGRAM} show net.json --format json -o copy.json {redirection}")
    assert done.returncode == 0
    assert done.stdout == Path("net.json").read_text() == Path("copy.json").read_text()


def test_a_short_write_is_not_taken_for_success():
    done = shell(f"ulimit -f 8; {PROGRAM} show net.json --format json > cut.json")
    assert 0 < Path("cut.json").stat().st_size < Path("net.json").stat().st_size
    assert done.returncode == 2
    assert "File too large" in done.stderr


def started(output):
    command = [*shlex.split(PROGRAM), "show", "net.json", "--format", "json"]
    return subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True)


def test_a_pipe_that_does_not_block_gets_everything():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with started(writing) as process, os.fdopen(reading) as pipe:
        while select.select([], [writing], [], 0)[1] and process.poll() is None:
            time.sleep(0.02)  # until the pipe is full
        os.close(writing)
        assert pipe.read() == Path("net.json").read_text()
    assert process.returncode == 0


def test_a_reader_that_leaves_early_is_no_error_message_and_no_success():
    with started(subprocess.PIPE) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 1


def test_a_file_that_fails_costs_neither_the_next_nor_the_table(monkeypatch):
    write = Path.write_bytes

    def no_room_for_json(path, content):
        if path.suffix == ".json":
            raise OSError(28, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", no_room_for_json)
    result = CliRunner().invoke(main, "show net.json -o a.json -o b.csv --format csv")
    assert result.exit_code == 2
    assert result.stdout == Path("b.csv").read_text()
    assert result.stderr.splitlines()[-2:] == [
        "Wrote b.csv",
        "Error: Cannot write a.json: No space left on device.",
    ]


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_reads_the_same_in_any_encoding(command):
    assert CliRunner().invoke(main, f"{command} --help").stdout.isascii()


def test_text_that_the_encoding_lacks_is_spelled_out(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "source -> target" in " ".join(shell(f"{PROGRAM} fit --help").stdout.split())
    code = "from sparsedig.cli.streams import *\nwith guarded_streams(): print('\\u2192')"
    assert shell(shlex.join([sys.executable, "-c", code])).stdout == "\\u2192\n"
