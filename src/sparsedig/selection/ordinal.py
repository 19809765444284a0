"""Notice counts or ratings whose links a straight line shows, and a table of states does not.

A table spends a degree of residual_df on every combination of states, and a line only one.
"""

import math

import numpy as np
from scipy.special import chdtrc

from sparsedig.design.design import Design
from sparsedig.estimators.discrete import Discrete
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner

FALSE_LINKS = 0.01  # the chance of any, for each of the two
MAX_COLUMNS = 4000
# Lines are preferred if tables miss this many of their links, and this share, and add few.
MIN_MISSED, MISSED_SHARE, ADDED_SHARE = 3, 0.4, 0.1


def lines_show_more(design: Design, covered: np.ndarray, runner: Runner) -> bool:
    """Compare the links that each finds with one lag of one source at a time.

    Args:
        windows: With separate lags.
        covered: `[source, target]`: the edges that may be drawn.
    """
    from sparsedig.estimators.counting.engine import CountingScorer

    recording = design.recording
    if recording.categories or design.sources > MAX_COLUMNS:
        return False
    # Between two states, any link is a line.
    if (codes := Discrete().codes(recording, runner)).max() < 2:
        return False
    from sparsedig.estimators.covariance.engine import CovarianceScorer

    by_lines, by_tables = (
        _links(scorer, design, covered, runner)
        for scorer in (
            CovarianceScorer(design, recording.values[:, None], 1, True, runner.each),
            CountingScorer(design, codes, True),
        )
    )
    missed, added = (by_lines & ~by_tables).sum(), (by_tables & ~by_lines).sum()
    return missed >= max(MIN_MISSED, MISSED_SHARE * by_lines.sum(), added / ADDED_SHARE)


def _links(scorer: Scorer, design: Design, covered: np.ndarray, runner: Runner) -> np.ndarray:
    sources, level = np.arange(design.sources), FALSE_LINKS / (covered.sum() * design.lag + 1)

    def of_target(target: int) -> np.ndarray:
        degrees = np.maximum(scorer.degrees(target, scorer.widths), 1)
        excess = 2 * math.log(2) * scorer.rows * scorer.extensions(target, (), sources)
        chances = chdtrc(degrees, degrees + np.maximum(excess, 0))
        return chances.reshape(design.lag, -1).min(axis=0) < level

    links = runner.each(of_target, list(range(design.nodes)), 0.1 * scorer.rows * len(sources))
    return np.array(list(links)).T & covered
