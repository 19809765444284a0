"""What a user would run without sparsedig. Each takes a path, and returns the job to time.

A job that returns a float did only part of the work, and the float scales its time up.
"""

import json
from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd

import sparsedig as sd

SAMPLED_PAIRS = 200


def calling(function, **keywords):
    return lambda path: partial(function, path, **keywords)


def load_matlab(path):
    from scipy.io import loadmat

    return partial(loadmat, path)


def load_hdf5(name):
    def job(path):
        import h5py

        with h5py.File(path) as file:
            return file[name][()]

    return calling(job)


def pivot(path):
    table = pd.read_csv(path, parse_dates=["time"])
    return table.pivot(index="time", columns="name", values="value")


def sorted_spikes(load):
    """Spikes are of use only in the order of time."""
    return lambda path: lambda: np.argsort(load(path)())


def var_fit(path):
    """One dense regression at lag 1, with no tests and no choice of edges."""
    from statsmodels.tsa.api import VAR

    values = sd.read(path).values
    return lambda: VAR(values).fit(1)


def transfer_entropies(path):
    """Single parents at lag 1, with no tests."""
    from pyinform import transfer_entropy

    series = np.ascontiguousarray(sd.read(path, transform="quantile:2").values.T, np.int32)

    def job():
        for pair in range(SAMPLED_PAIRS):
            transfer_entropy(series[pair % len(series)], series[0], 1)
        return len(series) * (len(series) - 1) / SAMPLED_PAIRS

    return job


def knn_estimates(path):
    """As many estimates as the fit makes: each pair, and 40 shifted copies of each of two edges."""
    from tigramite.independence_tests.cmiknn import CMIknn

    values, rival = np.load(path), CMIknn(knn=4, transform="standardize")
    columns = np.array([values[:-1, 0], values[1:, 1], values[:-1, 1]])

    def job():
        rival.get_dependence_measure(columns.copy(), np.arange(3))
        return float(values.shape[1] * (values.shape[1] - 1) + 2 * 40)

    return job


def correlograms(path):
    """Every pair's counts within 50 ms, with no fit and no tests."""
    import pynapple

    recording = sd.read(path)
    units = recording.names[:20]
    group = pynapple.TsGroup({unit: pynapple.Ts(recording.train(unit)) for unit in units})

    def job():
        pynapple.compute_crosscorrelogram(group, 0.001, 0.05)
        return len(recording.names) * (len(recording.names) - 1) / len(units) / (len(units) - 1)

    return job


def plain_fit(path):
    recording = sd.read(path)
    return partial(sd.fit, recording, len(recording.names), **PLAIN)


def on_result(function):
    return lambda path: partial(function, sd.load(path))


def draw(network):
    import networkx
    from matplotlib.figure import Figure

    figure = Figure()
    networkx.draw_networkx(network.to_networkx(), ax=figure.add_subplot())
    figure.savefig(BytesIO(), format="png", dpi=300)


def spring_layout(network):
    import networkx

    return networkx.spring_layout(network.to_networkx(), seed=0)


PLAIN = {"estimator": "gaussian", "lag": 1, "adjust": False}
BASELINES = {
    "read_csv": calling(pd.read_csv),
    "read_csv, pivot": calling(pivot),
    "read_parquet": calling(pd.read_parquet),
    "read_excel": calling(pd.read_excel, engine="calamine"),
    "numpy.load": calling(np.load),
    "numpy.load, npz": lambda path: lambda: np.load(path)["arr_0"],
    "loadmat": load_matlab,
    "h5py": load_hdf5("values"),
    "h5py, sort": sorted_spikes(load_hdf5("units/spike_times")),
    "numpy.load, sort": sorted_spikes(lambda path: partial(np.load, path / "spike_times.npy")),
    "statsmodels VAR": var_fit,
    "pyinform": transfer_entropies,
    "Tigramite CMIknn": knn_estimates,
    "pynapple": correlograms,
    "plain fit": plain_fit,
    "json.loads": lambda path: lambda: json.loads(path.read_bytes()),
    "json.dumps": lambda path: partial(json.dumps, json.loads(path.read_bytes())),
    "to_csv": on_result(lambda network: network.edges.to_csv()),
    "to_string": on_result(lambda network: network.edges.to_string()),
    "spring_layout": on_result(spring_layout),
    "draw_networkx": on_result(draw),
}
