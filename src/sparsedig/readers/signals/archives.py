"""Files of named arrays: npy, npz and h5ad."""

import warnings
import zipfile
from dataclasses import replace
from pathlib import Path

from sparsedig.errors import InputError, import_extra
from sparsedig.keywords import option
from sparsedig.readers.limits import check_hdf5, load_npy, npy_shape, parsing
from sparsedig.readers.options import ReadOptions, find
from sparsedig.readers.signals.objects import from_numpy, from_object
from sparsedig.readers.spikes.tables import from_archive
from sparsedig.recording import Recording


def read_npy(path: Path, options: ReadOptions) -> Recording:
    """Read one array."""
    return from_numpy(load_npy(path), options)


def read_npz(path: Path, options: ReadOptions) -> Recording:
    """Read spikes, the array that is asked for, or the only one that could be a recording."""
    with parsing():
        archive = zipfile.ZipFile(path)
    with archive:
        members = {
            name.removesuffix(".npy"): zipfile.Path(archive, name) for name in archive.namelist()
        }
        shapes = {name: npy_shape(member)[0] for name, member in members.items()}
        if spikes := from_archive(shapes, lambda name: load_npy(members[name]), options):
            return spikes
        name = pick_variable(shapes, options)
        recording = from_numpy(load_npy(members[name]), replace(options, variable=None))
    return recording.noted(f"Variable: {name!r}.")


def read_h5ad(path: Path, options: ReadOptions) -> Recording:
    """Read one matrix and its labels. The file's other layers and graphs are not loaded."""
    anndata = import_extra("anndata", "anndata")
    with parsing(), import_extra("h5py", "anndata").File(path, "r") as file:
        layers = ["X"] * ("X" in file) + list(file.get("layers", ()))
        layer = layers[find(layers, options.variable or "X", "variable")]
        parts = [file[name] for name in ("X" if layer == "X" else f"layers/{layer}", "obs", "var")]
        for part in parts:
            check_hdf5(part)
        with warnings.catch_warnings(action="ignore"):
            data = anndata.AnnData(*map(anndata.io.read_elem, parts))
    return from_object(data, replace(options, variable=None))


def pick_variable(shapes: dict[str, tuple[int, ...]], options: ReadOptions) -> str:
    """Choose a variable. Scalars, vectors and square matrices are settings or known networks."""
    names = list(shapes)
    if options.variable is not None:
        return names[find(names, options.variable, "variable")]
    matrices = [name for name in names if sum(size > 1 for size in shapes[name]) > 1]
    likely = (
        [name for name in matrices if shapes[name][-1] != shapes[name][-2]] or matrices or names
    )
    if len(likely) != 1:
        found = ", ".join(f"{name!r} {shapes[name]}" for name in likely[:12]) or "none"
        raise InputError(f"Pick a variable with {option('variable')}. The file has: {found}.")
    return likely[0]
