"""How much of one source's coupling to a target another source accounts for."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular, toeplitz

from sparsedig.estimators.spikes.correlograms import Correlograms
from sparsedig.estimators.spikes.couplings import Couplings
from sparsedig.estimators.spikes.mixture import Mixture

# Overlaps are estimates, so no source is taken to be wholly made of others.
MAX_SHARED = 0.9
MAX_LEADERS = 64


class Overlaps(NamedTuple):
    """The correlations of a target's sources. Given the leaders, the others are uncorrelated.

    Attributes:
        leaders: The sources with a clear coupling, strongest first.
        loadings: `(sources, leaders)`. The leaders' own rows are a Cholesky factor.
    """

    leaders: np.ndarray
    loadings: np.ndarray

    def matrix(self, sources: np.ndarray | slice = slice(None)) -> np.ndarray:
        matrix = self.loadings[sources] @ self.loadings[sources].T
        np.fill_diagonal(matrix, 1.0)
        return matrix

    def split(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The sum of squares that the leaders explain, and what each source adds to it."""
        if not len(self.leaders):
            return 0.0, scores**2
        factors = solve_triangular(self.loadings[self.leaders], scores[self.leaders], lower=True)
        left = np.maximum(1 - (self.loadings**2).sum(axis=1), 1 - MAX_SHARED)
        return float(factors @ factors), (scores - self.loadings @ factors) ** 2 / left

    def least_eigenvalue(self) -> float:
        """A lower bound, from a matrix only twice as wide as there are leaders."""
        others = np.delete(self.loadings, self.leaders, axis=0)
        if not len(self.leaders):
            return 1.0
        own = 1 - (others**2).sum(axis=1).max(initial=0)
        rows = np.vstack([self.loadings[self.leaders], np.linalg.qr(others, "r")])
        small = rows @ rows.T + own * np.diag(np.arange(len(rows)) >= len(self.leaders))
        return 0.999 * min(float(np.linalg.eigvalsh(small)[0]), own)


def overlaps(
    target: int,
    scores: np.ndarray,
    clear: np.ndarray,
    couplings: Couplings,
    found: Correlograms,
    mixture: Mixture,
) -> Overlaps:
    """Pass each source's coincidences with a leader through the leader's coupling.

    That gives the coupling which the source would seem to have if it had none. The correlation
    is the one with which conditioning on the leader takes away just that much.
    """
    leaders = np.flatnonzero(clear)
    leaders = leaders[np.argsort(-np.abs(scores[leaders]), kind="stable")][:MAX_LEADERS]
    shape, scale, height, deviance, *_ = (each[:, target] for each in couplings)
    baselines, forward = mixture.baselines, mixture.shapes.forward
    contrasts = baselines.contrasts[scale, :, shape] / baselines.information[scale, shape][:, None]
    # A score never quite falls to 0 with its height, as the deviance does.
    per_height = np.minimum(np.abs(scores), np.sqrt(deviance)) / np.abs(np.where(height, height, 1))
    loadings, weaker = np.zeros((len(scores), len(leaders))), np.ones(len(scores), bool)
    nothing = np.zeros(contrasts.shape[1])
    for place, leader in enumerate(leaders):
        response = np.r_[forward[shape[leader]], nothing[: found.reach]]
        response *= height[leader] / found.energy[leader]
        between = found.excess[:, leader]
        seeming = (between - between.mean(axis=1, keepdims=True)) @ toeplitz(nothing, response)
        correlations = np.einsum("sl,sl->s", contrasts, seeming) * per_height / scores[leader]
        # Taking away more than twice a coupling would make a stronger one of the other sign.
        most = 2 * np.abs(scores / scores[leader])
        correlations = np.clip(correlations, -most, most)
        shared = (loadings**2).sum(axis=1)
        room = np.sqrt(np.maximum(MAX_SHARED - shared, 0))
        pivot, weaker[leader] = np.sqrt(1 - shared[leader]), False
        column = (correlations - loadings @ loadings[leader]) / pivot
        loadings[:, place] = np.clip(column, -room, room) * weaker
        loadings[leader, place] = pivot
    return Overlaps(leaders, loadings)
