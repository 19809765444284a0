import shlex
import tomllib
from pathlib import Path

import pytest

from sparsedig.errors import InputError, import_extra

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
EXTRAS = PROJECT["project"]["optional-dependencies"]


def advised_command(extra):
    with pytest.raises(InputError, match="needs an_absent_module") as refusal:
        import_extra("an_absent_module", extra)
    return shlex.split(str(refusal.value).rpartition("un: ")[2])


@pytest.mark.parametrize("extra", ["parquet", "dask", "cuda"])
def test_install_advice_names_the_libraries_of_the_extra(extra):
    command = advised_command(extra)
    assert command[:2] == ["pip", "install"]
    assert sorted(command[2:]) == sorted(EXTRAS[extra])


def test_a_source_folder_without_metadata_is_told_to_install_itself(monkeypatch):
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: iter(()))
    assert advised_command("dask") == ["pip", "install", ".[dask]"]
