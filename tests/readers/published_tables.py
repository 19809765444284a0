"""One small table, and the check that a reading gives it back."""

import io

import pandas as pd
from format_writers import driven
from numpy.testing import assert_allclose

import sparsedig as sd

FRAME = driven(60)
VALUES, NAMES = FRAME.to_numpy(), ("a", "b", "c")
MONTHS = pd.date_range("1959-01", periods=60, freq="MS")


def text(content, **options):
    return sd.read(io.StringIO(content), **options)


def check(recording, names=NAMES, values=VALUES, starts=(0,)):
    assert recording.names == names
    assert_allclose(recording.values, values)
    assert (tuple(recording.trial_starts), len(recording.gaps)) == (starts, 0)
