"""Long tables, as monitoring systems and statistical offices publish them."""

import numpy as np
import pandas as pd
import pytest
from format_writers import driven
from helpers import edge_set
from numpy.testing import assert_allclose
from published_tables import FRAME, MONTHS, NAMES, VALUES, check, text

import sparsedig as sd

pytestmark = pytest.mark.filterwarnings("error::sparsedig.DataWarning")


def polled(frame, offsets, **labels):
    """A long table, in which each series is read every 15 s from its own offset."""
    seconds = 1_700_000_000 + 15 * np.arange(len(frame))
    parts = [
        pd.DataFrame({"timestamp": seconds + offset, "value": frame[name]}).assign(
            **{label: cells[at] for label, cells in labels.items()}
        )
        for at, (name, offset) in enumerate(zip(frame, offsets, strict=True))
    ]
    return pd.concat(parts, ignore_index=True).sort_values("timestamp", kind="stable")


@pytest.mark.parametrize("offsets", [(0, 0, 0, 0), (0.1, 3.2, 7.7, 13.3), (0, 0, 4, 4)])
def test_each_combination_of_labels_is_a_node(offsets):
    frame = driven(400, "wxyz")
    labels = {"job": "jjjj", "__name__": ["cpu", "mem"] * 2, "instance": ["h0", "h0", "h1", "h1"]}
    table = polled(frame, offsets, **labels, unit=["%", "B"] * 2)
    recording = text(table.to_csv(index=False))
    check(recording, ("cpu_h0", "mem_h0", "cpu_h1", "mem_h1"), frame)
    assert edge_set(sd.fit(recording)) == {("cpu_h0", "mem_h0")}
    check(sd.read(table.iloc[:, ::-1]), recording.names, frame)
    check(sd.read(table, long_names=["instance", "unit"]), ("h0_%", "h0_B", "h1_%", "h1_B"), frame)
    check(
        sd.read(table, trial="instance"),
        ("cpu", "mem"),
        np.vstack(np.hsplit(frame.values, 2)),
        (0, 400),
    )


def test_staggered_clocks_are_aligned_despite_jitter_and_lost_samples():
    table = polled(FRAME, (0.1, 3.2, 13.3), metric=NAMES, status="kkk").drop([65, 120, 150])
    table["timestamp"] += np.random.default_rng(0).uniform(-0.05, 0.05, len(table))
    table["status"] = np.random.default_rng(0).choice(["ok", "late"], len(table))
    expected = VALUES.copy()
    expected[[5, 0, 30], [1, 2, 2]] = np.nan
    recording = sd.read(table)
    check(recording, values=expected)
    latest = pd.to_datetime(table.groupby(table.index % 60)["timestamp"].max(), unit="s")
    assert (recording.clock.stamps >= latest - pd.Timedelta("1ms")).all()


def test_series_that_only_begin_at_different_times_keep_their_stamps():
    spans = {"a": slice(0, 30), "b": slice(24, 54)}
    wide = pd.DataFrame({name: FRAME[name].set_axis(MONTHS)[spans[name]] for name in spans})
    recording = sd.read(
        wide.rename_axis("date").melt(ignore_index=False).dropna().iloc[::-1], columns="a,b"
    )
    check(recording, ("a", "b"), wide)
    assert list(recording.clock.stamps) == list(wide.index)


def test_series_with_no_common_step_are_pointed_to_resampling():
    table = polled(FRAME, (0, 0, 0), metric=NAMES)
    table["timestamp"] = (
        table["timestamp"] - np.random.default_rng(0).uniform(0, 14, len(table)) - 5
    )
    with pytest.warns(sd.DataWarning) as caught:
        sd.read(table)
    assert any("share few time stamps" in str(each.message) for each in caught)
    assert_allclose(
        sd.read(table, resample="15s").select(np.arange(3)).values.sum(axis=1), VALUES.sum(axis=1)
    )


def test_a_label_beside_one_series_on_an_even_clock_is_a_node():
    table = pd.DataFrame({"date": MONTHS, "signal": ["buy", "sell"] * 30, "price": VALUES[:, 0]})
    assert sd.read(table).names == ("signal", "price")


@pytest.mark.parametrize("codes", [[0, 1, 0], [0.5, 0.9, 0.5], [200, 500, 200]])
def test_a_label_may_be_a_number(codes):
    table = polled(FRAME, (0, 0, 0), metric="xxy", part=codes)
    check(sd.read(table), (f"x_{codes[0]}", f"x_{codes[1]}", f"y_{codes[0]}"))


def test_a_number_beside_several_series_is_no_label():
    table = FRAME.rename(columns={"a": "value"}).assign(
        time=[*range(30)] * 2, dose=[1] * 30 + [2] * 30
    )
    assert sd.read(table).names == ("value", "b", "c", "dose")


@pytest.mark.parametrize("values", ["OBS_VALUE", "amount"])
def test_columns_that_only_describe_a_series_are_no_values(values):
    constants = {f"key{at}": "kkk" for at in range(9)}
    table = polled(
        FRAME, (0, 0, 0), **constants, geo=NAMES, number=[4, 8, 12], latitude=[1.5, 2, 2]
    )
    check(sd.read(table.rename(columns={"value": values})))


def test_a_column_of_flags_is_no_series():
    table = FRAME.assign(TIME_PERIOD=range(1960, 2020)).melt(
        "TIME_PERIOD", None, "geo", "OBS_VALUE"
    )
    check(sd.read(table.assign(OBS_FLAG=np.where(table["TIME_PERIOD"] > 2017, "p", "final"))))


def test_offsets_alone_show_that_a_table_is_long():
    check(sd.read(polled(FRAME, (1, 4, 12), tag=NAMES).rename(columns={"value": "level"})))


def test_hosts_are_no_trials_on_a_clock_that_counts_from_zero():
    table = polled(FRAME, (0, 0, 0), metric="xxy", host="pqp")
    table["timestamp"] -= table["timestamp"].min()
    check(sd.read(table), ("x_p", "x_q", "y_p"))
