"""A linear model as a sparse vector autoregression: its responses to shocks, and their bands."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, repeat
from typing import Any

import numpy as np

from sparsedig.results.model.equation import Equation, Term, in_causal_order

DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Var:
    """In standard scores. Terms of nodes that have no equation here are held still.

    Attributes:
        equations: One for each node, in order, with one column for each term.
    """

    equations: Sequence[Equation]

    @property
    def nodes(self) -> int:
        return len(self.equations)

    @cached_property
    def _kept(self) -> list[np.ndarray]:
        return [np.array([n < self.nodes for n, _ in each.terms], bool) for each in self.equations]

    @cached_property
    def links(self) -> np.ndarray:
        """The targets, sources and lags of all terms."""
        found = [
            (target, node, lag)
            for target, each in enumerate(self.equations)
            for node, lag in each.terms
            if node < self.nodes
        ]
        return np.array(found, np.int64).reshape(-1, 3).T

    @cached_property
    def slopes(self) -> np.ndarray:
        pairs = zip(self.equations, self._kept, strict=True)
        return np.concatenate([each.slopes[kept, 0] for each, kept in pairs])

    @cached_property
    def _chain(self) -> int:
        """The most same-step links in a row."""
        lengths: dict[int, int] = {}
        for each in in_causal_order(self.equations):
            before = (lengths[node] + 1 for node, lag in each.terms if not lag and node in lengths)
            lengths[each.key.target] = max(before, default=0)
        return max(lengths.values())

    def responses(
        self, impact: np.ndarray, slopes: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """What follows each column of `(nodes, shocks)`, from step 0 on.

        `slopes` gives each column its own, as `(links, shocks)`.
        """
        from scipy.sparse import csr_array

        targets, sources, lags = self.links
        slopes = self.slopes[:, None] if slopes is None else slopes

        def part(at: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
            cells = np.ones(len(at)), (targets[at], np.arange(len(at)))
            return csr_array(cells, (self.nodes, len(at))), slopes[at], sources[at], lags[at]

        (add, weights, causes, delays), (add_now, instant, peers, _) = (
            part(np.flatnonzero(each)) for each in (lags > 0, lags == 0)
        )
        # Each node keeps a ring of just as many steps as its children read.
        depths = np.ones(self.nodes, np.int64)
        np.maximum.at(depths, sources, lags)
        starts, past = depths.cumsum() - depths, np.zeros((depths.sum(), impact.shape[1]))
        step, pushed = 0, impact
        while True:
            now = pushed
            for _ in range(self._chain):
                now = pushed + add_now @ (instant * now[peers])
            yield now
            past[starts + step % depths], step = now, step + 1
            pushed = add @ (weights * past[starts[causes] + (step - delays) % depths[causes]])

    def forecast_variances(self, covariance: np.ndarray, steps: int) -> np.ndarray:
        """`(steps, nodes)`, from the noise alone. A `gain` keeps part of each shock for good."""
        impact, gains = root(covariance), np.array([[each.gain] for each in self.equations])
        kept = self.responses(gains * impact) if gains.any() else repeat(0.0)
        lasting, variances = np.zeros_like(impact), []
        for passing, more in islice(zip(self.responses(impact), kept, strict=False), steps):
            variances.append(np.vecdot(passing + lasting, passing + lasting))
            lasting += more
        return np.cumsum(variances, axis=0)

    def variance_shares(self, covariance: np.ndarray, horizon: int, orthogonal: bool) -> np.ndarray:
        """`[target, source]`: the forecast-error variance decomposition, whose rows add up to 1.

        It is Pesaran and Shin's generalised one, unless shocks are `orthogonal` in node order.
        """
        spread = np.sqrt(covariance.diagonal())
        impact = cholesky(covariance) if orthogonal else covariance / spread
        shares = sum(each**2 for each in islice(self.responses(impact), horizon))
        return shares / np.sum(shares, axis=1, keepdims=True)

    def drawn_slopes(self, correlation: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """`(links, DRAWS)` from the estimates' normal distribution.

        Equations that share a term err together as their shocks do. That is exact where they
        share all their terms.
        """
        sharers: dict[Term, list[int]] = defaultdict(list)
        for equation in self.equations:
            for term in equation.terms:
                sharers[term].append(equation.key.target)
        normals = {
            (target, term): row
            for term, group in sharers.items()
            for target, row in zip(
                group,
                root(correlation[np.ix_(group, group)])
                @ random.standard_normal((len(group), DRAWS)),
                strict=True,
            )
        }
        found = []
        for each, kept in zip(self.equations, self._kept, strict=True):
            covariance = each.covariance()
            assert covariance is not None
            own = np.array([normals[each.key.target, term] for term in each.terms])
            found.append((each.slopes + root(covariance) @ own.reshape(-1, DRAWS))[kept])
        return np.vstack(found)


def root(covariance: np.ndarray) -> np.ndarray:
    """The symmetric square root, which a singular matrix has too."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


def cholesky(covariance: np.ndarray) -> np.ndarray:
    return np.linalg.cholesky(covariance + 1e-12 * np.diag(covariance.diagonal()))


def drawn_impacts(
    factor: np.ndarray, source: int, residual_df: int, random: np.random.Generator
) -> np.ndarray:
    """`(nodes, DRAWS)` of one column of a Cholesky factor, by Bartlett's decomposition."""
    column = random.standard_normal((len(factor) - source, DRAWS))
    column[0] = np.sqrt(random.chisquare(max(residual_df - source, 1), DRAWS))
    return factor[:, source:] @ column / np.sqrt(residual_df)
