"""Other people's files open as they were published."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from helpers import edge_set, outside
from numpy.testing import assert_allclose, assert_array_equal

from sparsedig import fit
from sparsedig.errors import InputError
from sparsedig.readers import read

pytestmark = pytest.mark.filterwarnings("ignore::sparsedig.errors.DataWarning")

# For each pattern: rows, nodes, trials, gaps, and the first node's name.
EXPECTED = {
    "tables/fmri_timeseries.csv": (250, 31, 1, 0, "WM"),
    "tables/grunfeld.csv": (220, 3, 11, 0, "invest"),
    "tables/macrodata.csv": (203, 12, 1, 0, "realgdp"),
    "tables/raw_dat_finance.csv": (3832, 4, 1, 0, "eurchf"),
    "tables/seattle-weather.csv": (1461, 5, 1, 0, "precipitation"),
    "tables/sp500_5_columns.xlsx": (2604, 5, 1, 0, "A"),
    "tables/stocks.csv": (123, 5, 1, 0, "MSFT"),
    "tables/weather.csv": (2922, 5, 2, 0, "precipitation"),
    "dream4/insilico_size10_*": (105, 10, 5, 0, "G1"),
    "dream4/insilico_size100_*": (210, 100, 10, 0, "G1"),
    "rivers/rivers_ts_flood.csv": (3010, 42, 1, 0, "59"),
    "it_monitoring/middleware/monitoring_metrics_1.csv": (288, 7, 1, 14, "ram_global_prct"),
    "it_monitoring/middleware/monitoring_metrics_2.csv": (364, 7, 1, 20, "ram_global_prct"),
    "it_monitoring/storm/storm_data_normal.csv": (990, 8, 1, 0, "capacity_last_metric_bolt"),
    "finance/nocause*": (4000, 25, 1, 0, 0),
    "finance/*_header.csv": (4000, 25, 1, 0, "S0"),
    "netsim/sim1.mat": (10_000, 5, 50, 0, 0),
    "netsim/sim2.mat": (10_000, 10, 50, 0, 0),
    "matlab/bti_raw_v7.mat": (1018, 191, 1, 0, "TRIGGER"),
    "known_values/2coupledBinaryColsUseK2.txt": (1000, 2, 1, 0, 0),
    "known_values/2coupledDiscreteCols-1.txt": (10_000, 2, 1, 0, 0),
    "known_values/2coupledRandomCols-1.txt": (100, 2, 1, 0, 0),
    "known_values/SFI*": (1201, 3, 1, 0, 0),
}


def outline(recording):
    counts = len(recording.trial_starts), len(recording.gaps)
    return (*recording.values.shape, *counts, recording.names[0])


@pytest.mark.parametrize("pattern", EXPECTED)
def test_opens_with_no_options(pattern):
    assert {outline(read(path)) for path in outside().glob(pattern)} == {EXPECTED[pattern]}


@pytest.mark.parametrize(
    ("name", "flag", "options", "expected"),
    [
        ("two_dim_v7", "transpose=", {}, (20, 2, 1)),
        ("two_dim_v7_3", "transpose=", {}, (20, 2, 1)),
        ("three_dim_v7_3", "transpose=", {}, (60, 2, 3)),
        ("Millar10data", "variable=", {"variable": "dataLoNoise"}, (490, 7, 10)),
    ],
)
def test_an_ambiguous_file_names_its_flag(name, flag, options, expected):
    path = outside("matlab", f"{name}.mat")
    with pytest.raises(InputError, match=flag):
        read(path)
    assert outline(read(path, transpose=True, **options))[:3] == expected


def test_values_agree_with_a_reading_by_hand():
    stocks = pd.read_csv(outside("tables/stocks.csv"), parse_dates=["date"], date_format="%b %d %Y")
    recording = read(outside("tables/stocks.csv"))
    wide = stocks.pivot(index="date", columns="symbol", values="price")
    assert_allclose(recording.values, wide[list(recording.names)])
    rivers = outside("rivers/rivers_ts_flood.csv")
    assert_allclose(read(rivers).values, pd.read_csv(rivers, index_col=0))
    for path in outside().glob("known_values/*.txt"):
        assert_array_equal(read(path).values, np.loadtxt(path, comments="%", encoding="utf-8"))


@pytest.mark.parametrize(
    ("name", "options", "nodes", "links"),
    [
        ("beeline_joined.csv", {}, 4, 1),
        ("cell_of_spikes.mat", {}, 4, 1),
        ("cells.h5ad", {}, 10, 0),
        ("eeglab.set", {}, 4, 1),
        ("eurostat.tsv", {}, 4, 1),
        ("fred_md.csv", {}, 4, 1),
        ("genes_by_samples.csv", {"transpose": True}, 10, None),
        ("geo_series_matrix.txt", {"transpose": True}, 200, None),
        ("grafana.csv", {}, 3, 1),
        ("mne_bad_raw.fif", {}, 4, 0),
        ("nwb_ms.nwb", {"sample_rate": 1000}, 4, 1),
        ("nwb_noise_and_names.nwb", {}, 2, 1),
        ("nwb_one_short_unit.nwb", {}, 3, 1),
        ("nwb_processing_units.nwb", {}, 4, 1),
        ("phy_double_counted", {}, 4, 0),
        ("prom_labels.csv", {}, 6, 2),
        ("prom_long.csv", {}, 6, 2),
        ("signals.edf", {}, 4, 1),
        ("sparse73.mat", {}, 4, 0),
        ("two_digit_years.csv", {}, 3, None),
        ("worldbank.csv", {}, 120, None),
        ("yf_two.csv", {}, 4, 1),
    ],
)
def test_awkward_files_give_their_chain_of_links(name, options, nodes, links):
    recording = read(outside("awkward", name), **options)
    assert len(recording.names) == nodes
    if links is not None:
        assert edge_set(fit(recording)) == set(pairwise(recording.names[: links + 1]))
