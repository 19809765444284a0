"""Fit one equation by weighted least squares, and check its residuals."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from sparsedig.design.least_squares import Regressors, reciprocal
from sparsedig.results.model.equation import Counts, Equation, Reader, Term, cells_of, levels_of
from sparsedig.results.model.scales import Scale

PORTMANTEAU_LAGS = 10
MIN_NOISE = 1e-9  # of a standard score, so that an exact fit divides by something
# A context that is seldom seen would be a quotation from the recording.
MIN_CONTEXT_ROWS, MAX_CONTEXTS = 5, 1024
PRIOR_ROWS = (0.5, 2, 8, 32, 128, 512)
MAX_JOINT_CELLS = 64
GAINS = (0.01, 0.03, 0.1, 0.2, 0.4)


def fitted(
    blank: Equation,
    scales: Sequence[Scale],
    read: Reader,
    weights: np.ndarray,
    spent: int,
    is_robust: bool,
) -> Equation:
    """Fill in an equation that has only its terms. `spent` numbers were fitted beforehand.

    Robust standard errors are MacKinnon and White's HC2.
    """
    rows, target = len(weights), blank.key.target
    columns, present = blank.columns(scales, read, rows), read(target, 0)[:, None]
    if states := len(scales[target].states):
        present = (present == np.arange(states)).astype(float)
    shares, roots = weights / weights.sum(), np.sqrt(weights)
    means, level = columns @ shares, shares @ present
    columns -= means[:, None]
    columns *= roots
    present, model = (present - level) * roots[:, None], Regressors(columns)
    slopes = model.precision @ (columns @ present)
    left = present - columns.T @ slopes
    # One step of refinement undoes the rounding of an inverse.
    slopes += model.precision @ (columns @ left)
    residual_df = max(model.residual_df - spent, 1)
    equation = replace(
        blank, intercept=level - means @ slopes, slopes=slopes, rows=rows, residual_df=residual_df
    )
    if states:
        return equation
    left = present[:, 0] - slopes[:, 0] @ columns
    noise = max(math.sqrt(left @ left / residual_df), MIN_NOISE)
    covariance = model.precision * noise**2
    if is_robust:
        kept = np.maximum(1 - model.leverages - shares, 0.01)
        influence = model.precision @ columns * (left / np.sqrt(kept))
        covariance = influence @ influence.T * max(model.residual_df / residual_df, 1)
    errors = np.sqrt(np.maximum(covariance.diagonal(), 0))
    correlations = covariance * reciprocal(errors) * reciprocal(errors)[:, None]
    overlaps = correlations[np.tril_indices(len(errors), -1)]
    return replace(equation, errors=errors, overlaps=overlaps, noise=noise)


def with_contexts(equation: Equation, scales: Sequence[Scale], read: Reader) -> Equation:
    """Add what the counts know beyond the regression, as for XOR, by leave-one-out likelihood."""
    sizes, rows = [len(scales[node].states) for node, _ in equation.terms], equation.rows
    if not sizes or not 0 < math.prod(sizes) < 2**53:
        return equation
    cells, present = cells_of(equation.terms, scales, read, rows), read(equation.key.target, 0)
    known = ~np.isnan(cells) & (present >= 0)
    chances, present = equation.predict(scales, read, rows)[known], present[known].astype(int)
    contexts, places, totals = np.unique(cells[known], return_inverse=True, return_counts=True)
    kept = np.argsort(-totals, kind="stable")[:MAX_CONTEXTS]
    kept = np.sort(kept[totals[kept] >= MIN_CONTEXT_ROWS])
    used, states = np.isin(places, kept), chances.shape[1]
    chances, present = chances[used, present[used]], present[used]
    places = np.searchsorted(kept, places[used])
    counts = np.bincount(places * states + present, minlength=len(kept) * states)
    counts = counts.reshape(-1, states)
    alike, others = counts[places, present] - 1, totals[kept][places] - 1
    best, prior = max(
        (np.log((alike + each * chances) / (others + each)).sum(), each) for each in PRIOR_ROWS
    )
    if best <= np.log(chances).sum():
        return equation
    return replace(
        equation, contexts=contexts[kept].astype(int), counts=counts, prior_rows=float(prior)
    )


def tables_of(
    equation: Equation, terms: Sequence[Term], scales: Sequence[Scale], read: Reader
) -> tuple[Counts, ...]:
    """One table of all parents, in which XOR shows. If that is large, one of each."""
    present, states = read(equation.key.target, 0), len(scales[equation.key.target].states)

    def table(terms: Sequence[Term]) -> Counts:
        cells = cells_of(terms, scales, read, equation.rows) * states + present
        counts = np.bincount(cells[(cells >= 0) & (present >= 0)].astype(int), None, size(terms))
        return Counts(tuple(terms), counts.reshape(-1, states))

    def size(terms: Sequence[Term]) -> int:
        return states * math.prod(levels_of(scales[node]) for node, _ in terms)

    if terms and size(terms) <= MAX_JOINT_CELLS * states:
        return (table(terms),)
    return tuple(table([term]) for term in terms)


def corrections(errors: np.ndarray, gain: float) -> np.ndarray:
    """Exponential smoothing of the errors before each row, and then of them all."""
    known = ~np.isnan(errors)
    levels = pd.Series(np.r_[0.0, errors[known]]).ewm(alpha=gain, adjust=False).mean().to_numpy()
    return levels[np.r_[0, known.cumsum()]]


def with_gain(equation: Equation, errors: np.ndarray, weights: np.ndarray) -> Equation:
    """Choose the gain on the `errors` that the equation makes where the trend's bend is unknown."""
    squares, gain = min(
        (
            float(weights @ (errors - corrections(errors - errors[0], each)[:-1] - errors[0]) ** 2),
            each,
        )
        for each in GAINS
    )
    noise = math.sqrt(squares / equation.residual_df)
    return replace(equation, gain=gain, later_noise=max(noise, equation.noise))


def checks_of(
    present: np.ndarray, left: np.ndarray, rows: np.ndarray, is_number: bool
) -> dict[str, float]:
    """R², and the p-values of the Ljung–Box, McLeod–Li and Jarque–Bera tests."""
    centred, variance = left - left.mean(), max(float(left.var()), 1e-300)
    checks = {
        "r_squared": 1 - variance / max(float(present.var()), 1e-300),
        "ljung_box_p": _portmanteau(centred, rows),
    }
    if not is_number:
        return checks
    squares = centred**2 / variance
    skew, excess = squares @ centred / math.sqrt(variance), squares @ squares - 3 * len(left)
    return checks | {
        "mcleod_li_p": _portmanteau(squares - 1, rows),
        "jarque_bera_p": float(chdtrc(2, (skew**2 + excess**2 / 4) / 6 / len(left))),
    }


def _portmanteau(centred: np.ndarray, rows: np.ndarray) -> float:
    """Only rows with none left out between them are paired, so no pair spans two trials."""
    count, statistic, degrees = len(rows), 0.0, 0
    for lag in range(1, min(PORTMANTEAU_LAGS, count // 5) + 1):
        if pairs := np.count_nonzero(near := rows[lag:] - rows[:-lag] == lag):
            correlation = (centred[lag:] * near) @ centred[:-lag] * reciprocal(centred @ centred)
            statistic, degrees = statistic + correlation**2 / pairs, degrees + 1
    return float(chdtrc(degrees, count * (count + 2) * statistic)) if degrees else math.nan
