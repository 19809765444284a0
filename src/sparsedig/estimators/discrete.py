"""The plug-in estimator, for series with a finite set of states."""

import zlib
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.estimators.estimator import Estimator
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.recording import Recording
from sparsedig.recording.transforms import bin_values
from sparsedig.recording.windows import Windows

MOST_STATES = 65_536
BLOCK = 64  # columns turned into rows at a time


@dataclass(frozen=True)
class Discrete(Estimator):
    """Counts how often each combination of states occurs.

    Args:
        bins: Cut each numeric series into this many bins first.
        binning: `"quantile"` or `"width"`.
    """

    name = "discrete"
    takes_states = True
    bins: int | None = None
    binning: str = "quantile"

    def scorer(self, windows: Windows, correction: bool, runner: Runner) -> Scorer:
        from sparsedig.estimators.counting.engine import CountingScorer

        codes = self.codes(windows.recording, runner)
        _warn_of_twins(windows.recording, codes)
        return CountingScorer(windows, codes, correction)

    def settings(self) -> dict[str, object]:
        return super().settings() | (
            {"bins": self.bins, "binning": self.binning} if self.bins else {}
        )

    def codes(self, recording: Recording, runner: Runner) -> np.ndarray:
        """Each node's states as `(nodes, rows)`, numbered from 0 with the most common first."""
        rows, nodes = recording.values.shape

        def encode(first: int) -> list[np.ndarray]:
            block = np.array(recording.values[:, first : first + BLOCK], order="C").T.copy()
            return [self._encode(recording, node, each) for node, each in enumerate(block, first)]

        blocks = runner.each(encode, list(range(0, nodes, BLOCK)), 2.0 * rows * min(nodes, BLOCK))
        return np.stack([codes for block in blocks for codes in block])

    def _encode(self, recording: Recording, node: int, values: np.ndarray) -> np.ndarray:
        from sparsedig.estimators.counting.engine import by_frequency

        if self.bins is not None and node not in recording.categories:
            values = bin_values(values[:, None], self.bins, self.binning)[:, 0]
        if values.dtype.kind in "iu" and values.min() >= 0 and (top := int(values.max())) < 256:
            return by_frequency(values.astype(np.uint32), top + 1)[0]
        labels, states = pd.factorize(values)
        name = recording.names[node]
        if (fractions := states[states != np.round(states)]).size:
            raise InputError(
                f"{name!r} holds fractions such as {fractions[0]:g}, and the discrete estimator "
                "needs states. Bin them with --bins (estimator=Discrete(bins=4)), or use the "
                "gaussian estimator."
            )
        if len(states) > MOST_STATES:
            raise InputError(
                f"{name!r} has {len(states):,} states, and the limit is {MOST_STATES:,}. Bin them "
                "with --bins (estimator=Discrete(bins=4)), or use the gaussian estimator."
            )
        # No window reads a missing value, so any label will do for it.
        return by_frequency(np.maximum(labels, 0).astype(np.uint32), len(states))[0]


def _warn_of_twins(recording: Recording, codes: np.ndarray) -> None:
    alike = defaultdict(list)
    for node, each in enumerate(codes):
        alike[zlib.crc32(pd.factorize(each[:256])[0].astype(np.uint8))].append(node)
    for suspects in (nodes for nodes in alike.values() if len(nodes) > 1):
        twins = defaultdict(list)
        for node in suspects:
            twins[hash(pd.factorize(codes[node])[0].tobytes())].append(recording.names[node])
        for names in (names for names in twins.values() if len(names) > 1):
            warn(f"These columns are the same, so the first stands for them all: {listed(names)}.")
