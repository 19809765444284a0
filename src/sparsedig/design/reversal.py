"""Linear effects in a design, forwards and with time reversed.

Any instantaneous mix of sources that have no links looks the same in both directions.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import chdtri

from sparsedig.design.autoregression import autoregression, by_blocks, by_series
from sparsedig.design.least_squares import Regressors, centred, reciprocal
from sparsedig.design.rows import block_starts
from sparsedig.design.same_step import FALSE_ALARMS, chance_correlation

if TYPE_CHECKING:
    from sparsedig.design.design import Design, Parents

# The first rows show how series move together, and the first series what the recording is like.
MIN_ROWS, MAX_CELLS, MAX_SERIES = 3000, 300_000, 200
SHORTLIST = 4


class Leads(NamedTuple):
    """For each parent: the mix of its lags that fits best, and chi-squares of that mix's slope."""

    mixes: np.ndarray
    forward: np.ndarray
    lead: np.ndarray  # of the slope less the one with time reversed


class Reversal:
    def __init__(self, design: "Design") -> None:
        self._design = design

    def leads(self, target: int, parents: "Parents") -> Leads:
        forward = self._columns(target, parents)
        model, lags = Regressors(forward[1:]), self._design.lag
        mixes = (model.precision @ (model.columns @ forward[0]))[: len(parents) * lags]
        ahead = _slopes(forward, mixes := mixes.reshape(-1, lags))
        behind = _slopes(self._columns(target, parents, reverse=True), mixes)
        return Leads(mixes, _chi_squares(ahead), _chi_squares(ahead - behind))

    def along(self, target: int, source: int, mix: np.ndarray) -> float:
        """The chi-square of a given mix of one source's lags, or 0 if its slope is negative."""
        return _chi_squares(_slopes(self._columns(target, (source,)), mix[None])).item()

    def same_step(self, target: int, parents: "Parents") -> tuple[np.ndarray, int]:
        """How each parent's innovations correlate with the target's, and in how many rows."""
        series = self._innovations
        return series[list(parents)] @ series[target], series.shape[1]

    @cached_property
    def is_correlated(self) -> bool:
        """Whether some series move together within a step."""
        series = self._innovations[:MAX_SERIES]
        return bool(np.abs(np.triu(series @ series.T, 1)).max() > chance_correlation(*series.shape))

    @cached_property
    def is_reversible(self) -> bool:
        """Whether no source leads a target, of the pairs that seem likeliest to."""
        series, design = self._innovations[:MAX_SERIES], self._design
        sizes = np.zeros((len(series), len(series)))
        for lag in range(1, min(design.lag, series.shape[1] - 1) + 1):
            products = series[:, lag:] @ series[:, :-lag].T
            sizes = np.maximum(sizes, np.abs(products) - np.abs(products.T))
        limit = chdtri(design.lag, FALSE_ALARMS / math.perm(design.nodes, 2))
        likeliest = (divmod(int(each), len(sizes)) for each in np.argsort(-sizes, None)[:SHORTLIST])
        return not any(
            target != source and self.leads(target, (source,)).lead.item() > limit
            for target, source in likeliest
        )

    @cached_property
    def _innovations(self) -> np.ndarray:
        """What each series' last step leaves of it, as rows of length 1."""
        design = self._design
        rows = design.rows[: max(MAX_CELLS // design.nodes, MIN_ROWS)]
        values = design.recording.values[: rows[-1] + 1]

        def of_nodes(nodes: slice) -> np.ndarray:
            left = autoregression(by_series(values[:, nodes]), rows).residuals
            left *= design.root_weights[: len(rows)]
            return (left * reciprocal(np.sqrt(np.vecdot(left, left)))[:, None]).astype(np.float32)

        return np.vstack(by_blocks(of_nodes, design.nodes, len(rows)))

    def _columns(self, target: int, parents: "Parents", reverse: bool = False) -> np.ndarray:
        """The target's present, its parents' terms and its given terms, as `(columns, rows)`."""
        design = self._design
        terms = [(target, 0), *design.parent_terms(parents), *design.given_terms(target)]
        if reverse:
            terms = [(node, design.depth - lag) for node, lag in terms]
        return centred(design.samples(terms)).T * design.root_weights


def _slopes(columns: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """For a mix of each parent's lags: its slope, and each block of time's part in its error."""
    lags = columns[1 : 1 + mixes.size].reshape(*mixes.shape, -1)
    model = Regressors(np.vstack([np.einsum("pl,plr->pr", mixes, lags), columns[1 + mixes.size :]]))
    weights = model.precision[: len(mixes)] @ model.columns
    errors = weights * model.residuals(columns[:1].T).T
    by_block = np.add.reduceat(errors, block_starts(columns.shape[1]), axis=1)
    return np.column_stack([weights @ columns[0], by_block])


def _chi_squares(slopes: np.ndarray) -> np.ndarray:
    """Of the slopes that are positive."""
    return np.maximum(slopes[:, 0], 0) ** 2 * reciprocal(np.vecdot(slopes[:, 1:], slopes[:, 1:]))
