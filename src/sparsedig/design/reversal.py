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
from sparsedig.design.same_step import FALSE_ALARMS, chance_correlation, opposes_lagged_effects

if TYPE_CHECKING:
    from sparsedig.design.design import Design, Parents, Term

# The first rows show how series move together, and the first series what the recording is like.
MIN_ROWS, MAX_ROWS, MAX_CELLS, MAX_SERIES = 3000, 20_000, 300_000, 200
SHORTLIST = 4


class Leads(NamedTuple):
    """For each parent: the mix of its lags that fits best, and chi-squares of that mix's slope."""

    mixes: list[np.ndarray]
    forward: np.ndarray
    lead: np.ndarray  # of the slope less the one with time reversed


class Reversal:
    def __init__(self, design: "Design") -> None:
        self._design = design

    def leads(self, target: int, parents: "Parents") -> Leads:
        design, forward = self._design, self._columns(target, parents)
        model = Regressors(forward[1:])
        ends = np.cumsum([len(design.edge_terms(target, (parent,))) for parent in parents])
        mixes = np.split(model.precision @ (model.columns @ forward[0]), ends)[:-1]
        ahead = _slopes(forward, mixes)
        behind = _slopes(self._columns(target, parents, reverse=True), mixes)
        return Leads(mixes, _chi_squares(ahead), _chi_squares(ahead - behind))

    def mirrored(self, target: int, source: int, mix: np.ndarray) -> float:
        """The chi-square of an edge's mix of lags with its ends swapped, or 0 if negative."""
        design = self._design
        terms = [(target, lag) for _, lag in design.edge_terms(target, (source,))]
        columns = self._samples([(source, 0), *terms, *design.given_terms(source)], source, False)
        return _chi_squares(_slopes(columns, [mix])).item()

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
        order = np.argsort(-sizes, None)[:SHORTLIST]
        likeliest = [divmod(int(each), len(sizes)) for each in order]
        likeliest += [(target, source) for source, target in design.delays.windows][:SHORTLIST]
        return not any(
            target != source and self._leads_clearly(target, source) for target, source in likeliest
        )

    @cached_property
    def is_confounded(self) -> bool:
        """Whether mixing or a hidden factor is the likelier cause of links that act both ways."""
        design = self._design
        if not self.is_reversible:
            return False
        rows, values = design.rows[:MAX_ROWS], design.recording.values[:, :MAX_SERIES]
        return design.nuisance is not None or opposes_lagged_effects(values[rows], values[rows - 1])

    def _leads_clearly(self, target: int, source: int) -> bool:
        design, found = self._design, self.leads(target, (source,))
        level = FALSE_ALARMS / math.perm(design.nodes, 2)
        level *= math.exp(-design.delays.search_cost(source, target))
        return bool(found.lead.item() > chdtri(len(found.mixes[0]), level))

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
        terms = [(target, 0), *design.edge_terms(target, parents), *design.given_terms(target)]
        return self._samples(terms, target, reverse)

    def _samples(self, terms: "list[Term]", target: int, reverse: bool) -> np.ndarray:
        """On a target's rows that have all the terms. Time is reversed within the span of those."""
        design = self._design.for_target(target)
        span = max(design.depth, *(lag for _, lag in terms))
        whole = design.history[design.rows] >= span if span > design.depth else slice(None)
        if reverse:
            terms = [(node, span - lag) for node, lag in terms]
        # Each series is gathered once, and its lags are then read along it.
        rows, nodes = design.rows[whole], sorted({node for node, _ in terms})
        series = dict(zip(nodes, by_series(design.recording.values.take(nodes, 1)), strict=True))
        earlier = {lag: self._design.earlier(rows, lag) for lag in {lag for _, lag in terms}}
        samples = centred(np.array([series[node].take(earlier[lag]) for node, lag in terms]).T).T
        return samples if design.weights is None else samples * design.root_weights[whole]


def _slopes(columns: np.ndarray, mixes: list[np.ndarray]) -> np.ndarray:
    """For a mix of each parent's lags: its slope, and each block of time's part in its error."""
    *lags, given = np.split(columns[1:], np.cumsum(list(map(len, mixes))))
    model = Regressors(np.vstack([*map(np.matmul, mixes, lags), given]))
    weights = model.precision[: len(mixes)] @ model.columns
    errors = weights * model.residuals(columns[:1].T).T
    by_block = np.add.reduceat(errors, block_starts(columns.shape[1]), axis=1)
    return np.column_stack([weights @ columns[0], by_block])


def _chi_squares(slopes: np.ndarray) -> np.ndarray:
    """Of the slopes that are positive."""
    return np.maximum(slopes[:, 0], 0) ** 2 * reciprocal(np.vecdot(slopes[:, 1:], slopes[:, 1:]))
