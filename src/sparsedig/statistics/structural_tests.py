"""Test each parent of a target, where parents may enter with their present."""

import numpy as np

from sparsedig.design.least_squares import Regressors, reciprocal
from sparsedig.design.structural import PAST, PRESENT, StructuralDesign
from sparsedig.estimators import robust
from sparsedig.estimators.tails import chi_square_log_p, f_log_p
from sparsedig.estimators.tests import Evidence
from sparsedig.statistics.recurrence import recurrence_log_p


class StructuralTests:
    """A parent has to pass the F test, the tests of `robust`, and where asked, to recur."""

    columns = ("lag", "sign")

    def __init__(self, design: StructuralDesign) -> None:
        self.design = design
        self._single: dict[tuple[int, bytes], tuple[Evidence, np.ndarray]] = {}

    def evidence(self, target: int, modes: np.ndarray) -> Evidence:
        """For the parents in node order."""
        return self._tested(target, modes)[0]

    def gains(self, target: int, modes: np.ndarray) -> np.ndarray:
        """The log-likelihood that each parent adds to the others."""
        return self._tested(target, modes)[1]

    def _tested(self, target: int, modes: np.ndarray) -> tuple[Evidence, np.ndarray]:
        if not modes.any():
            return Evidence([], {name: [] for name in self.columns}), np.zeros(0)
        if (key := (target, modes.tobytes())) not in self._single:
            self._single[key] = self._test(target, modes)
        return self._single[key]

    def _test(self, target: int, modes: np.ndarray) -> tuple[Evidence, np.ndarray]:
        design, parents = self.design, np.flatnonzero(modes)
        columns, widths = (
            design.parent_columns(target, modes),
            design.widths[parents, target, modes[parents]],
        )
        spans = np.split(np.arange(len(columns)), widths.cumsum()[:-1])
        system = design.covariance([target, *columns], design.given[target])
        precision = np.linalg.inv(system[1:, 1:])
        slopes = precision @ system[1:, 0]
        left = max(system[0, 0] - slopes @ system[1:, 0], 1e-12)
        explained = _explained(slopes, precision, spans)
        ratios, residual_df = np.array(explained) / left, design.residual_df(target) - len(columns)

        # Each parent is reduced to the mix of its columns that the fit found.
        series = design.series[columns] * slopes[:, None]
        mixes = np.add.reduceat(series, widths.cumsum() - widths)
        model = Regressors(np.vstack([mixes, design.series[design.given[target]]]))
        blocks, views = np.arange(len(parents))[:, None], np.ones((len(parents), 1, 1))
        found = robust.directions(model, design.series[[target]], blocks, views)
        serial = robust.serial_inflation(found)
        scores, statistics = robust.robust_scores(model, found, blocks, widths)
        # A noisy parent is only partly given, and the rest leaks to its relatives (errors in
        # variables). That part of a slope is no evidence.
        noises = (np.array(columns) < design.nodes) * design.sensor_noise
        leaks = -(precision - np.diag(precision.diagonal())) @ (noises / (1 - noises) * slopes)
        kept = np.sign(slopes) * np.clip(
            np.abs(slopes) - leaks * np.sign(slopes), 0, np.abs(slopes)
        )
        shares = np.array(_explained(kept, precision, spans)) * reciprocal(np.array(explained))
        usual = [
            f_log_p(statistic, width, residual_df)
            for statistic, width in zip(
                residual_df * ratios * shares / serial, widths.tolist(), strict=True
            )
        ]
        log_p = np.maximum(usual, robust.robust_log_p(statistics / serial, widths))
        if design.design.adjusted:
            log_p = np.maximum(log_p, recurrence_log_p(scores))
        if design.is_static and design.design.adjusted and (modes == PAST).any():
            log_p = np.maximum(log_p, self._lead_log_p(target, modes))
        # A lagged edge pays for the search over its delays.
        searched = [design.design.delays.search_cost(each, target) for each in parents.tolist()]
        log_p = np.minimum(log_p + np.where(modes[parents] == PAST, searched, 0), 0)
        sizes = np.abs(slopes) / np.sqrt(precision.diagonal())
        peaks = [
            at[0 if mode & PRESENT else sizes[at].argmax()]
            for at, mode in zip(spans, modes[parents], strict=True)
        ]
        described = {
            "lag": [design.terms[columns[peak]][1] for peak in peaks],
            "sign": np.sign(slopes[peaks]).astype(int).tolist(),
        }
        return Evidence(log_p.tolist(), described), design.rows / 2 * np.log1p(ratios)

    def _lead_log_p(self, target: int, modes: np.ndarray) -> list[float]:
        """Where sensors are noisy, the past of any relative helps to predict a series.

        So a lagged edge has to show its lead, by time-reversed Granger causality.
        """
        design, lagged = self.design, np.flatnonzero(modes & PAST).tolist()
        leads = design.design.reversal.leads(target, tuple(lagged)).lead
        return [
            chi_square_log_p(leads[lagged.index(source)], design.widths[source, target, PAST])
            if modes[source] == PAST
            else -np.inf
            for source in np.flatnonzero(modes).tolist()
        ]


def _explained(slopes: np.ndarray, precision: np.ndarray, spans: list[np.ndarray]) -> list[float]:
    """The variance that each span of columns explains, given the others."""
    return [slopes[at] @ np.linalg.solve(precision[at][:, at], slopes[at]) for at in spans]
