"""P-values, delays, signs and residuals of the additive regressions.

Each parent gets a likelihood-ratio test, with Bartlett's correction for few rows. The statistic is
scaled down where the rows vary more than the model says, or are serially correlated.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import softmax

from sparsedig.design.design import Parents
from sparsedig.design.least_squares import reciprocal
from sparsedig.estimators.additive.newton import Problem, fit_sets
from sparsedig.estimators.fits import Fits
from sparsedig.estimators.robust import Directions, serial_inflation
from sparsedig.estimators.scorer import without
from sparsedig.estimators.tails import chi_square_log_p
from sparsedig.estimators.tests import Evidence, Scores, Tests, TooFewRows

if TYPE_CHECKING:
    from sparsedig.estimators.additive.engine import AdditiveScorer

ROWS_PER_COEFFICIENT = 5


class _Fitted(NamedTuple):
    """Some fits of one target, each as `(fits, responses, rows)`, and their coefficients."""

    values: np.ndarray  # the log-likelihoods
    linear: np.ndarray
    means: np.ndarray  # of the statistics
    slopes: np.ndarray  # `(fits, the parents' columns, responses)`


def _fitted(problem: Problem, sets: list[Parents]) -> _Fitted:
    """Fit sets of one size."""
    (states, responses), members = problem.statistics.shape, np.array(sets, np.int64)
    first, given, widest = max(states - 1, 1), len(problem.given), problem.columns.shape[1]
    estimates = np.zeros((len(sets), len(problem.start) + members.shape[1] * widest * responses))
    values = fit_sets(problem, members, estimates)
    packed = estimates[:, first:].reshape(len(sets), -1, responses)
    # The kernel leaves out the columns that a narrow source does not use.
    used = (np.arange(widest) < problem.widths[members][..., None]).reshape(len(sets), -1)
    slopes = np.zeros_like(packed[:, given:])
    slopes[used] = packed[:, given:][np.arange(used.shape[1]) < used.sum(axis=1, keepdims=True)]
    linear = packed[:, :given].mT @ problem.given
    for fit, parents in enumerate(members):
        columns = problem.columns[parents].reshape(-1, problem.columns.shape[2])
        linear[fit] += (slopes[fit].T @ columns)[:, problem.places]
    if states == 1:
        return _Fitted(values, linear, np.exp(estimates[:, :1, None] + linear), slopes)
    logits = problem.statistics @ linear
    logits[:, 1:] += estimates[:, :first, None]
    return _Fitted(values, linear, problem.statistics.T @ softmax(logits, axis=1), slopes)


def _observed(problem: Problem) -> np.ndarray:
    """The statistics of each row's state, as `(responses, rows)`."""
    is_poisson = len(problem.statistics) == 1
    return problem.present[None] if is_poisson else problem.statistics[problem.present].T


class AdditiveTests(Tests):
    columns = ("lag", "sign")

    def __init__(self, scorer: "AdditiveScorer") -> None:
        self._scorer, self.must_recur = scorer, scorer.design.adjusted
        self.work = Tests.work + 200 * scorer.rows
        self._latest: tuple[int, Parents, Scores] | None = None  # whose scores are wanted next

    def evidence(self, target: int, parents: Parents) -> Evidence:
        evidence, scores = self._tested(target, parents)
        self._latest = target, parents, scores
        return evidence

    def scores(self, target: int, parents: Parents) -> Scores:
        if (latest := self._latest) and latest[:2] == (target, parents):
            return latest[2]
        return self._tested(target, parents)[1]

    def _tested(self, target: int, parents: Parents) -> tuple[Evidence, Scores]:
        scorer, problem = self._scorer, self._scorer.problem(target)[0]
        full = _fitted(problem, [parents])
        fewer = _fitted(problem, [without(parents, each) for each in parents])
        shifts, residuals = full.means - fewer.means, _observed(problem) - fewer.means
        changes = full.linear - fewer.linear
        changes -= changes.mean(axis=2, keepdims=True)
        products, information = (changes * residuals).sum(axis=1), (changes * shifts).sum(axis=1)
        widths, rows = scorer.widths[list(parents)], len(problem.places)
        degrees = widths * scorer.responses(target)
        inflation = serial_inflation(Directions(shifts, residuals, np.empty(0)))
        if len(problem.statistics) != 2:  # the mean of two states settles their variance
            spread = np.square(products - information).sum(axis=1)
            inflation *= np.maximum(spread * reciprocal(information.sum(axis=1)), 1.0)
        left = max(rows - len(problem.given) - widths.sum() - 1, 0) / rows
        statistics = 2 * (full.values - fewer.values) * left / inflation
        log_p = list(map(chi_square_log_p, statistics.tolist(), degrees.tolist()))

        by_row = np.zeros((2, len(parents), scorer.rows))
        by_row[:, :, problem.places] = products, information
        scores = Scores(by_row[0], by_row[1], degrees, np.full(len(parents), -np.inf))
        lags, signs, categories = [], [], scorer.design.recording.categories
        by_parent = full.slopes.reshape(len(parents), -1, full.slopes.shape[2])
        for parent, width, slopes in zip(parents, widths, by_parent, strict=True):
            terms = scorer.design.source_terms(parent)
            place = int(np.square(slopes[:width]).reshape(len(terms), -1).sum(axis=1).argmax())
            is_signed = not {terms[0][0], target} & categories.keys()
            lags.append(terms[place][1])
            signs.append(int(np.sign(slopes[place, 0])) * is_signed)
        return Evidence(log_p, {"lag": lags, "sign": signs}), scores

    def given_all(self, target: int, sources: Parents) -> list[float]:
        scorer = self._scorer
        coefficients = scorer.width(sources) * scorer.responses(target)
        if coefficients * ROWS_PER_COEFFICIENT > scorer.rows:
            raise TooFewRows(
                f"{scorer.rows:,} rows are too few for {coefficients:,} coefficients, as a test "
                f"needs {ROWS_PER_COEFFICIENT} rows for each"
            )
        return self.evidence(target, sources).log_p


class AdditiveFits(Fits):
    has_residuals = True

    def __init__(self, scorer: "AdditiveScorer") -> None:
        self._scorer, self.design = scorer, scorer.design

    def residuals(self, target: int, parents: Parents, places: np.ndarray) -> np.ndarray:
        problem, left = self._scorer.problem(target)[0], np.zeros(self._scorer.rows)
        left[problem.places] = _observed(problem)[0] - _fitted(problem, [parents]).means[0, 0]
        return left[places]
