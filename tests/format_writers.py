"""Write one table of series, sampled at `RATE`, in each file format that is read."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

RATE = 100


def driven(rows=600, names="abc", seed=0):
    """White noise, in which the first series drives the second at lag 1."""
    values = np.random.default_rng(seed).standard_normal((rows, len(names)))
    values[1:, 1] += 0.8 * values[:-1, 0]
    return pd.DataFrame(values.round(3), columns=list(names))


def as_raw(frame, kinds="eeg"):
    mne = pytest.importorskip("mne")
    info = mne.create_info(list(frame.columns), RATE, kinds)
    return mne.io.RawArray(frame.to_numpy().T * 1e-6, info, verbose="error")


def as_anndata(frame, matrix=np.asarray, **labels):
    """The rows as cells, shuffled, and in order of a pseudotime unless `labels` are given."""
    random = np.random.default_rng(0)
    labels = labels or {"dpt_pseudotime": np.sort(random.random(len(frame)))}
    order = random.permutation(len(frame))
    # Not every anndata can write the strings of pandas 3.
    names = pd.Index([f"cell{row}" for row in order], object)
    cells = pd.DataFrame(labels).iloc[order].set_axis(names)
    genes = pd.DataFrame(index=pd.Index(frame.columns, object))
    return pytest.importorskip("anndata").AnnData(matrix(frame.to_numpy()[order]), cells, genes)


def write_version_7_3(path, fill):
    with pytest.importorskip("h5py").File(path, "w", userblock_size=512) as file:
        fill(file)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_sparse_7_3(frame, path):
    matrix = scipy.sparse.csc_array(frame.to_numpy())

    def fill(file):
        file["S/data"], file["S/ir"], file["S/jc"] = matrix.data, matrix.indices, matrix.indptr
        file["S"].attrs["MATLAB_sparse"], file["fs"] = len(frame), [[RATE]]

    write_version_7_3(path, fill)


def write_nwb(path, trains, place="units", observed=None, **columns):
    with pytest.importorskip("h5py").File(path, "a") as file:
        table = file.create_group(place)
        table["id"], table["spike_times"] = list(trains), np.concatenate(list(trains.values()))
        table["spike_times_index"] = np.cumsum([len(train) for train in trains.values()])
        if observed:
            table["obs_intervals"] = observed
            table["obs_intervals_index"] = np.arange(len(observed)) + 1
        table.update(columns)


def exported(frame, path):
    as_raw(frame).export(path, overwrite=True, verbose="error")


def timed(frame):
    return frame.set_axis(pd.Index(np.arange(len(frame)) / RATE, name="time"))


def long(frame):
    return timed(frame).melt(ignore_index=False)


WRITERS = {
    "wide.csv": lambda frame, path: timed(frame).to_csv(path),
    "long.csv.gz": lambda frame, path: long(frame).to_csv(path),
    "rows.tsv": lambda frame, path: timed(frame).T.to_csv(path, sep="\t", index_label="time"),
    "book.xlsx": lambda frame, path: timed(frame).to_excel(path),
    "table.parquet": lambda frame, path: timed(frame).to_parquet(path),
    "array.npy": lambda frame, path: np.save(path, frame),
    "array.npz": lambda frame, path: np.savez(path, frame),
    "matrix.mat": lambda frame, path: scipy.io.savemat(path, {"x": frame.to_numpy()}),
    "sparse.mat": write_sparse_7_3,
    "signals.edf": exported,
    "signals.bdf": exported,
    "signals.vhdr": exported,
    "signals.set": exported,
    "signals_raw.fif": lambda frame, path: as_raw(frame).save(path, verbose="error"),
    "signals_raw.fif.gz": lambda frame, path: as_raw(frame).save(path, verbose="error"),
    "cells.h5ad": lambda frame, path: as_anndata(frame).write_h5ad(path),
    "sparse.h5ad": lambda frame, path: as_anndata(frame, scipy.sparse.csr_matrix).write_h5ad(path),
}
