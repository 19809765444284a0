"""Delays on the recording's clock, and the profile of each edge over delays."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sparsedig as sd
from sparsedig.statistics.cross_correlation import cross_correlations


@pytest.fixture(scope="module")
def frame():
    values = np.random.default_rng(0).standard_normal((600, 3))
    values[3:, 1] += values[:-3, 0]
    return pd.DataFrame(values, columns=["_a$", "b$", "c"])


@pytest.mark.parametrize(
    ("clock", "delay", "title", "label"),
    [
        (None, 3.0, None, "Delay (steps)"),
        (0.25 * np.arange(600), 0.75, "delay", "Delay"),
        (
            pd.date_range("2020-01-01", periods=600, freq="15min"),
            pd.Timedelta("45min"),
            "delay (min)",
            "Delay (min)",
        ),
    ],
)
def test_a_delay_is_on_the_clock(frame, tmp_path, clock, delay, title, label):
    net = sd.fit(frame if clock is None else frame.assign(time=clock))
    assert net.edges[["source", "target", "lag", "delay"]].to_numpy().tolist() == [
        ["_a$", "b$", 3, delay]
    ]
    assert net.at(0).edges.dtypes.equals(net.edges.dtypes)
    header = repr(net).splitlines()[0]
    assert title in header if title else "delay" not in header
    profiles = net.delay_profiles
    peak = profiles.loc[profiles["correlation"].idxmax()]
    assert peak["delay"] == delay
    assert peak["correlation"] == pytest.approx(0.5**0.5, abs=0.05)
    assert net.at(0).delay_profiles.empty
    ax = net.plot_delays(Figure().subplots())
    assert ax.get_xlabel() == label
    assert [each.get_text() for each in ax.get_legend().get_texts()] == ["_a$ → b$"]
    net.save(tmp_path / "net.json")
    assert sd.load(tmp_path / "net.json") == net


def test_only_edges_have_a_profile(frame):
    with pytest.raises(sd.InputError, match="is not an edge"):
        sd.fit(frame).plot_delays(Figure().subplots(), edges=[("b$", "c")])


def test_cross_correlations_equal_sums_within_trials():
    random = np.random.default_rng(1)
    trials = [random.standard_normal((rows, 3)).cumsum(axis=0) for rows in (40, 25, 60)]
    past = [np.stack([each[1:-1], each[:-2], np.ones_like(each[2:])], axis=2) for each in trials]
    now, past = np.vstack([each[2:] for each in trials]), np.vstack(past)
    left = np.column_stack(
        [now[:, n] - past[:, n] @ np.linalg.lstsq(past[:, n], now[:, n])[0] for n in range(3)]
    )
    left = np.split(left / left.std(axis=0), [38, 61])
    expected = [
        [
            np.concatenate([each[lag:, target] * each[:-lag, source] for each in left]).mean()
            for lag in range(1, 13)
        ]
        for source, target in ((2, 0), (0, 2))
    ]
    found = cross_correlations(sd.read(trials), np.array([(2, 0), (0, 2)]), 12)
    assert found == pytest.approx(np.array(expected), abs=1e-5)
