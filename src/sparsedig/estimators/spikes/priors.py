"""Empirical-Bayes priors on the shapes of couplings and baselines. They choose the window."""

from typing import NamedTuple, Self

import numpy as np

from sparsedig.estimators.spikes.shapes import Shapes

# What is assumed before any data is seen counts as this many couplings, or pairs.
PRIOR_COUPLINGS, PRIOR_PAIRS = 3, 5
# However many couplings agree, this share of the probability is kept for the unusual.
KEPT = 0.05


class Priors(NamedTuple):
    """Probabilities that each sum to 1 along their last axis. Excitation is the first sign.

    Attributes:
        shapes: `(sign, shapes)`.
        signs: `(source, target, sign)`.
    """

    shapes: np.ndarray
    signs: np.ndarray
    baselines: np.ndarray

    @classmethod
    def assumed(cls, shapes: Shapes, nodes: int) -> Self:
        """Short delays are likelier than long ones, and a third of the baselines are flat."""
        baselines = np.full(len(shapes.precisions), 2 / len(shapes.precisions))
        baselines[0] = 1
        signs = np.broadcast_to(0.5, (nodes, nodes, 2))
        return cls(np.tile(shapes.prior, (2, 1)), signs, baselines / baselines.sum())

    def learnt(
        self, shapes: Shapes, shape: np.ndarray, seen: np.ndarray, misfits: np.ndarray
    ) -> "Priors":
        """Update on a first fit. `seen[source, target, sign]` marks its clear couplings.

        Independent trains have none, so their tests keep the prior that was assumed.
        """
        directions = shapes.forward / np.linalg.norm(shapes.forward, axis=1, keepdims=True)
        alike = (directions @ directions.T) ** 12
        alike /= alike.sum(axis=1, keepdims=True)
        votes = np.array([alike[shape[seen[..., sign]]].sum(axis=0) for sign in (0, 1)])
        # A neuron mostly has one sign, which its other couplings show.
        overall = _updated(np.full(2, 0.5), seen.sum(axis=(0, 1)), 2 * PRIOR_COUPLINGS)
        signs = _updated(overall, seen.sum(axis=1, keepdims=True) - seen, 1)
        return Priors(
            _updated(self.shapes, votes, PRIOR_COUPLINGS), signs, self._baselines(misfits)
        )

    def _baselines(self, misfits: np.ndarray) -> np.ndarray:
        """The share of pairs with each baseline, by expectation maximisation."""
        likelihoods = np.exp((misfits.min(axis=1, keepdims=True) - misfits) / 2)
        shares = self.baselines
        for _ in range(30):
            pairs = shares * (1 / (likelihoods @ shares) @ likelihoods)
            shares = _updated(self.baselines, pairs, PRIOR_PAIRS)
        return shares


def _updated(prior: np.ndarray, votes: np.ndarray, strength: float) -> np.ndarray:
    total = votes.sum(axis=-1, keepdims=True)
    weight = strength + KEPT * total
    return (votes + weight * prior) / (total + weight)
