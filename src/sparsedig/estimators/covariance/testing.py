"""P-values, delays and signs for the parents of a target, from covariances.

A parent is tested as a whole block and, if it has several lags, at each single lag and each change
from one lag to the next. The best of these views counts, and pays for the others. The F test stands
alone where the noise looks Gaussian. Elsewhere a parent must also pass the tests of `robust`.
"""

import math
from collections import deque
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.design.least_squares import Regressors, reciprocal
from sparsedig.estimators import robust
from sparsedig.estimators.covariance import sweeps
from sparsedig.estimators.covariance.diagnostics import SLOW, Diagnostics
from sparsedig.estimators.covariance.inverse import invert, pseudo_inverse
from sparsedig.estimators.covariance.sweeps import UNEXPLAINED
from sparsedig.estimators.tails import f_log_p
from sparsedig.estimators.tests import Evidence, Scores, Tests, TooFewRows

if TYPE_CHECKING:
    from sparsedig.estimators.covariance.engine import CovarianceScorer

BEYOND_DOUBT = 300  # a statistic that no residual autocorrelation explains, given one own lag
RECENT_SETS, RECENT_CELLS = 8, 1 << 18  # whose scores are kept, and the most that each may have


class Classical(NamedTuple):
    """The F test of each parent in its best view."""

    nodes: np.ndarray
    statistics: np.ndarray  # Wald's, which is F times `degrees`
    degrees: np.ndarray
    residual_df: int
    multiplicity: np.ndarray  # the log of the number of views that it stands for
    views: np.ndarray  # (parents, block, block), as rows in the whitened columns
    wandering: np.ndarray  # the share of a statistic that is left after `Diagnostics.discount`
    lags: np.ndarray
    signs: np.ndarray


class CovarianceTests(Tests):
    columns = ("lag", "sign")

    def __init__(self, scorer: "CovarianceScorer") -> None:
        self._scorer, self._columns, self._design = scorer, scorer.columns, scorer.design
        self._latest: dict[int, tuple[Parents, Classical]] = {}  # whose scores are wanted next
        self._recent: deque[tuple[tuple[int, Parents], Scores]] = deque(maxlen=RECENT_SETS)
        self.must_recur = scorer.design.adjusted
        self.must_show_alone = scorer.design.nuisance is not None

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return Diagnostics(self._design, self._columns.features[:, 0], self._columns.responses)

    def evidence(self, target: int, parents: Parents) -> Evidence:
        tests, noise = self._classical(target, parents), self.diagnostics
        self._latest[target] = parents, tests
        serial, log_p = np.ones(len(parents)), np.full(len(parents), -np.inf)
        doubtful = tests.statistics.min() < BEYOND_DOUBT or not self._design.own_lags[target]
        if not noise.gaussian[target] or (doubtful and noise.may_be_serial(target, tests.nodes)):
            scores, serial = self._scores(target, parents, tests)
            log_p = scores.log_p
        usual = [
            f_log_p(*test, tests.residual_df)
            for test in zip(
                (tests.statistics / serial).tolist(), tests.degrees.tolist(), strict=True
            )
        ]
        log_p = np.minimum(np.maximum(usual + tests.multiplicity, log_p), 0.0)
        return Evidence(log_p.tolist(), {"lag": tests.lags.tolist(), "sign": tests.signs.tolist()})

    def scores(self, target: int, parents: Parents) -> Scores:
        if (known := dict(self._recent.copy()).get((target, parents))) is not None:
            return known
        tested, tests = self._latest.get(target, (None, None))
        if tests is None or tested != parents:
            tests = self._classical(target, parents)
        return self._scores(target, parents, tests, False)[0]

    def _scores(
        self, target: int, parents: Parents, tests: Classical, with_serial: bool = True
    ) -> tuple[Scores, np.ndarray]:
        """The scores, and how far serial correlation inflates each statistic."""
        columns = self._columns
        samples, blocks = columns.compact_samples(target, parents)
        model = Regressors(samples)
        found = robust.directions(model, columns.present_samples(target), blocks, tests.views)
        serial = robust.serial_inflation(found) if with_serial else np.ones(len(parents))
        if self.diagnostics.gaussian[target]:
            scores = as_if_white = robust.plain_scores(found, tests.degrees)
        else:
            scores, statistics = robust.robust_scores(model, found, blocks, tests.degrees)

            def tested(inflation: np.ndarray | float) -> Scores:
                log_p = robust.robust_log_p(statistics * tests.wandering / inflation, tests.degrees)
                return scores._replace(log_p=np.minimum(log_p + tests.multiplicity, 0.0))

            scores, as_if_white = tested(serial), tested(1.0)
        if with_serial and scores.products.size <= RECENT_CELLS:
            self._recent.append(((target, parents), as_if_white))
        return scores, serial

    def _classical(self, target: int, parents: Parents) -> Classical:
        scorer, design, width = self._scorer, self._design, self._columns.block
        (system, given, _), each = scorer.conditioning(target), np.arange(len(parents))
        partial = sweeps.partial_covariances(
            system, given, np.array(parents, np.int64), width, scorer.stride
        )
        own, cross = partial[:, None, :width, :width], partial[:, None, :width, width:]
        variance, responses = partial[:, None, width:, width:], self._columns.ranks.item(target)
        nodes, lags = self._columns.nodes[list(parents)], design.width
        shares, ranks = _explained(own, cross, variance)
        views, place, slopes = (
            np.tile(np.eye(width), (len(each), 1, 1)),
            0 * each,
            cross[:, 0, 0, 0],
        )
        multiplicities = np.zeros((len(each), 1))
        if lags > 1:
            narrow, multiplicities = self._narrow_views(parents, nodes)
            narrow_cross = narrow @ cross
            found = _explained(narrow @ own @ narrow.mT, narrow_cross, variance)
            shares, ranks = np.hstack([shares, found[0]]), np.hstack([ranks, found[1]])
            place = found[0].argmax(axis=1)
            slopes = narrow_cross[each, place, 0, 0]
        residual_df = scorer.residual_df(len(given) + scorer.width(parents))
        # A narrow view leaves the other columns' degrees of freedom to the noise.
        left = np.maximum(residual_df + ranks[:, :1] - ranks, 0)
        wald = left * shares / np.maximum(1 - shares / max(responses, 1), UNEXPLAINED)
        statistics = self.diagnostics.discount(target, nodes, wald)
        statistics[:, lags + 1 :] = wald[:, lags + 1 :]  # changes do not wander
        best = 0 * each
        if lags > 1:
            rivals = np.column_stack([best, 1 + statistics[:, 1:].argmax(axis=1)])
            log_p = [
                [
                    f_log_p(
                        statistics.item(at, view),
                        ranks.item(at, view) * responses,
                        residual_df * responses,
                    )
                    for view in pair
                ]
                for at, pair in enumerate(rivals.tolist())
            ]
            best = rivals[each, (log_p + multiplicities[each[:, None], rivals]).argmin(axis=1)]
            narrowed = np.flatnonzero(best)
            views[narrowed] = 0
            views[narrowed, : width // lags] = narrow[narrowed, best[narrowed] - 1]
        signs = np.sign(slopes).astype(np.int64) * (shares[:, 0] > 1e-13)
        if width > lags:  # the link need not be a rise or a fall at all
            signs *= slopes**2 / np.maximum(variance[:, 0, 0, 0], UNEXPLAINED) * residual_df > 9
        if categories := design.recording.categories:
            signs *= ~np.isin(nodes, list(categories)) & (target not in categories)
        # A change from one lag to the next in the window acts halfway between them.
        ends = self._columns.lags[[place % lags, place % lags + (place >= lags)], list(parents)]
        return Classical(
            nodes,
            statistics[each, best],
            ranks[each, best] * responses,
            residual_df * responses,
            multiplicities[each, best],
            views,
            statistics[each, best] * reciprocal(wald[each, best]),
            ends.sum(axis=0) // 2,
            signs,
        )

    def _narrow_views(self, parents: Parents, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each lag and change as `(parents, views, features, block)`, and all multiplicities.

        The whole block gets half of the error rate. Only slow series are tested by their changes.
        """
        by_lag = self._lag_views[list(parents)]
        filled = self._columns.lags[: self._design.width, list(parents)].T > 0
        slow, lags = self.diagnostics.autocorrelation[nodes] > SLOW, filled.sum(axis=1)
        changes = (by_lag[:, :-1] - by_lag[:, 1:]) * (filled[:, 1:] & slow[:, None])[
            ..., None, None
        ]
        views = np.concatenate([by_lag, changes], axis=1) if slow.any() else by_lag
        views = views * reciprocal(np.linalg.norm(views, axis=3, keepdims=True))
        multiplicities = np.log(2 * (lags + slow * (lags - 1)))[:, None].repeat(
            1 + views.shape[1], axis=1
        )
        multiplicities[:, 0] = math.log(2) * (lags > 1)
        return views, multiplicities

    @cached_property
    def _lag_views(self) -> np.ndarray:
        """Each source's original columns as mixes of its whitened ones, lag by lag."""
        width = self._columns.block
        basis = self._columns.basis[:width, :width].transpose(2, 0, 1)
        # The basis is triangular, but for the rows of void columns, which are 0.
        void = np.einsum("saa->sa", basis) == 0
        original = np.linalg.inv(basis + void[:, None] * np.eye(width)) * ~void[:, None]
        return original.reshape(len(basis), self._design.width, -1, width)

    def given_all(self, target: int, sources: Parents) -> list[float]:
        """Granger's F tests, from one inverse."""
        scorer, moments = self._scorer, self._scorer.moments
        (system, given, _), blocks = scorer.conditioning(target), self._columns.of_sources(sources)
        kept = np.union1d(given, blocks[moments.live[blocks]])
        shortage = f"{scorer.rows:,} rows are too few for {len(sources):,} sources at this lag"
        if (residual_df := scorer.residual_df(len(kept))) < max(len(kept) // 4, 5):
            raise TooFewRows(shortage)
        if len(kept) == moments.live.sum():
            kept, inverse = np.arange(len(moments.live)), moments.inverse
        else:
            inverse = invert(moments.matrix[np.ix_(kept, kept)], scorer.rows)
        if inverse.slack >= 1:
            raise TooFewRows(f"{shortage}, or some series are nearly mixes of others")
        places = np.minimum(np.searchsorted(kept, blocks), len(kept) - 1)
        used = (kept[places] == blocks) & (moments.live[kept] & ~inverse.dependent)[places]
        cross, precision = system.cross[:, kept], inverse.matrix
        slopes = cross @ precision
        variance = system.variance - slopes @ cross.T + UNEXPLAINED * np.eye(len(cross))
        own = precision[places[:, :, None], places[:, None, :]] * used[:, :, None] * used[:, None]
        own += np.eye(blocks.shape[1]) * ~used[:, :, None]
        chosen = slopes.T[places] * used[:, :, None]
        wald = (np.linalg.solve(own, chosen) * (chosen @ np.linalg.inv(variance))).sum(axis=(1, 2))
        wald = self.diagnostics.discount(
            target, self._columns.nodes[list(sources)], residual_df * wald
        )
        responses = self._columns.ranks.item(target)
        return [
            f_log_p(statistic, width * responses, residual_df * responses)
            for statistic, width in zip(wald.tolist(), used.sum(axis=1).tolist(), strict=True)
        ]


def _explained(
    own: np.ndarray, cross: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For stacks of blocks: the sum of squared canonical correlations, and each block's rank."""
    inverse, ranks = pseudo_inverse(own)
    explained = (inverse @ cross) * (cross @ pseudo_inverse(variance)[0])
    return explained.sum(axis=(-2, -1)), ranks
