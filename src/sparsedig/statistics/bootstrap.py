"""Bootstrap resamples of whole trials, or of blocks where trials are few."""

from dataclasses import dataclass, replace

import numpy as np

from sparsedig.design.design import Design
from sparsedig.estimators import Estimator
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.recording import Recording

MIN_TRIALS = 10


@dataclass(frozen=True, eq=False)
class BlockResampler:
    """Draws runs of windows with their history, so that no window spans a seam."""

    design: Design
    estimator: Estimator
    correction: bool
    depth: int

    def __call__(self, random: np.random.Generator, runner: Runner) -> Scorer:
        design, recording = self.design, self.design.recording
        trials = recording.trial_of_rows()[design.rows]
        starts = np.flatnonzero(np.diff(trials, prepend=-1))
        if len(starts) < MIN_TRIALS:
            length = max(min(round(2 * len(trials) ** (1 / 3)), len(trials) // MIN_TRIALS), 1)
            starts = np.arange(0, len(trials), length)
        lengths, picks = (
            np.diff(starts, append=len(trials)),
            random.integers(0, len(starts), len(starts)),
        )
        drawn = design.rows[_runs(starts[picks], lengths[picks])]
        firsts = np.flatnonzero(np.diff(drawn, prepend=-2) != 1)
        sizes = np.diff(firsts, append=len(drawn)) + self.depth
        rows = _runs(drawn[firsts] - self.depth, sizes)
        resample = Recording(
            recording.values[rows],
            recording.names,
            sizes.cumsum() - sizes,
            categories=recording.categories,
        )
        strata = {node: labels[rows] for node, labels in design.strata.items()}
        whole = np.flatnonzero(resample.ages() >= self.depth)
        resampled = replace(design, recording=resample, rows=whole, strata=strata)
        return self.estimator.scorer(resampled, self.correction, runner)


def _runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges that have these starts and lengths, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)
