"""Whatever has happened to the kernel cache, a run gives its answer."""

import importlib.util
import os
import sys

import numba
import pytest

SOURCE = """
from sparsedig.jit import kernel

@kernel
def doubled(value):
    return 2 * value
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives the kernel as a new process would have it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (path := tmp_path / "kernels.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("kernels", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "kernels", module)
        spec.loader.exec_module(module)
        return module.doubled

    return load


def overwritten_code(content):
    """Still a whole pickle, as when a disk loses one block."""
    start = max(content.find(b"\x7fELF"), 200) + 64
    return content[:start] + bytes(64) + content[start + 64 :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda content: b"", lambda content: content[:-30], overwritten_code]
)
def test_a_damaged_file_is_compiled_and_written_again(suffix, damage, fresh, tmp_path):
    assert fresh()(2) == 4
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    for hits in (0, 1):
        doubled = fresh()
        assert doubled(3) == 6
        assert doubled.stats.cache_hits.total() == hits


def test_a_full_disk_costs_only_time_and_mixes_up_no_code(fresh, tmp_path, monkeypatch, caplog):
    assert fresh()(2) == 4
    next(tmp_path.rglob("*.nbi")).unlink()
    replace = os.replace

    def only_the_index(source, destination):
        if str(destination).endswith(".nbc"):
            raise OSError(28, "No space left on device")
        replace(source, destination)

    monkeypatch.setattr(os, "replace", only_the_index)
    # The new index now points at the file that holds the code for whole numbers.
    assert [fresh()(0.25), fresh()(0.25)] == [0.5, 0.5]
    assert caplog.text.count("No space left on device") == 1
    assert "NUMBA_CACHE_DIR" in caplog.text


def test_a_kernel_runs_where_no_folder_can_be_written(fresh, monkeypatch):
    def read_only(*arguments, **options):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr(os, "makedirs", read_only)
    doubled = fresh()
    assert doubled(2) == 4
    assert doubled.stats.cache_path is None
