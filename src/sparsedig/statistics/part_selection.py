"""Choose the parents in many parts at once, by stepwise regression on their sums."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsedig.design.sums import Span, Sums
from sparsedig.search import Choices
from sparsedig.statistics.part_regressions import Regressions, alike, degrees_of, f_tails

MAX_ROUNDS = 100  # after which parents are only dropped, so that no cycle of steps can last


class Stepwise(NamedTuple):
    """What every part's selection shares. The arrays are `(targets, slots)`.

    Attributes:
        costs: What a p-value is multiplied by, for the choice of its window.
        most: The most parents of each target.
        pairs: The number of tests.
    """

    sums: Sums
    required: np.ndarray
    costs: np.ndarray
    most: np.ndarray
    pairs: int
    alpha: float

    @classmethod
    def of(cls, sums: Sums, choices: Sequence[Choices], alpha: float) -> "Stepwise":
        required = [np.isin(sums.sources[each.target], each.required) for each in choices]
        most = np.array([len(each.required) + each.most for each in choices])
        return cls(sums, np.array(required), window_costs(sums), most, pair_count(choices), alpha)


def pair_count(choices: Sequence[Choices]) -> int:
    return max(
        sum(len(each.required) + len(each.candidates) * bool(each.most) for each in choices), 1
    )


def window_costs(sums: Sums) -> np.ndarray:
    costs, delays = np.ones(sums.sources.shape), sums.design.delays
    for source, target in delays.windows:
        costs[target, sums.sources[target] == source] = np.exp(delays.search_cost(source, target))
    return costs


def stepwise_parents(plan: Stepwise, spans: Sequence[Span]) -> list[np.ndarray]:
    """Each part's edges, as rows of a source and a target.

    All `k` edges of a part have an F test with a p-value of at most `alpha × k / pairs`, which is
    Benjamini and Hochberg's condition for a false-discovery rate of `alpha`.
    """
    sums = plan.sums
    grams, rows = sums.grams(spans), np.array([sums.rows(span) for span in spans])
    # Most steps are saved by starting from the edges of an average part.
    usual = _stepwise(plan, grams.mean(axis=0)[None], rows.mean()[None], plan.required)
    chosen = _stepwise(plan, grams, rows, usual[0])
    return [np.column_stack([sums.sources[each], np.nonzero(each)[0]]) for each in chosen]


def _stepwise(plan: Stepwise, grams: np.ndarray, rows: np.ndarray, start: np.ndarray) -> np.ndarray:
    """In each round, each target drops its weakest parent or else adds its best candidate."""
    sums, degrees, chosen = plan.sums, degrees_of(plan.sums), np.tile(start, (len(grams), 1, 1))
    slots, tails = np.zeros((2, *chosen.shape[:2]), np.int64), np.zeros((2, *chosen.shape[:2]))
    moved, rounds = np.indices(chosen.shape[:2]).reshape(2, -1), 0
    while moved.size:
        for group in alike(sums, moved[1]):
            parts, targets = moved[:, group]
            found = Regressions(sums, grams, parts, targets, chosen[parts, targets])
            wald = found.added().wald
            at = targets, slice(wald.shape[1])
            own = chosen[parts, *at]
            left = (rows[parts] - found.fitted)[:, None] - degrees[at] * ~own
            p_values = f_tails(wald, degrees[at], left) * plan.costs[at]
            weakest = np.where(own & ~plan.required[at], p_values, 0)
            fits = (own.sum(axis=1) < plan.most[targets])[:, None] & (2 * left > rows[parts, None])
            # Tails that round to 0 would tie, and the first source would win.
            best = np.where(~own & fits, np.where(p_values > 0, p_values, -wald), np.inf)
            slots[:, parts, targets] = weakest.argmax(axis=1), best.argmin(axis=1)
            tails[:, parts, targets] = weakest.max(axis=1), best.min(axis=1)
        edges, rounds = chosen.sum(axis=(1, 2))[:, None], rounds + 1
        drops = tails[0] > plan.alpha * edges / plan.pairs
        adds = (tails[1] <= plan.alpha * (edges + 1) / plan.pairs) & (rounds < MAX_ROUNDS)
        moved = np.array(np.nonzero(drops | adds))
        is_added = ~drops[*moved]
        chosen[*moved, slots[is_added.astype(int), *moved]] = is_added
    return chosen
