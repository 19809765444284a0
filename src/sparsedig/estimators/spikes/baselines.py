"""What correlograms look like without a feature: a Gaussian process, learnt from all pairs."""

from typing import NamedTuple, Self

import numpy as np
from scipy.fft import dct

from sparsedig.estimators.spikes.shapes import Shapes

# What is assumed of a distribution before any data is seen counts as this many cases.
PRIOR_CASES = 3
# A pair's covariance is the shared one times one of these.
SCALES = 4.0 ** np.arange(-3, 4)
# Whatever the pairs show, a slow change of this variance and time scale, in steps, is allowed for.
SLOW_VARIANCE, SLOW_STEPS = 0.02, 10
SHORTEST_PERIOD = 8  # steps. Anything sharper is a feature.


class Baselines(NamedTuple):
    """Under each scale, for noise of variance 1.

    Attributes:
        precisions: `(scales, lags, lags)`, the inverse covariance of baseline plus noise.
        contrasts: `(scales, lags, templates)`, the precision times each template.
        information: `(scales, templates)`, each template times its contrast.
    """

    precisions: np.ndarray
    log_determinants: np.ndarray
    contrasts: np.ndarray
    information: np.ndarray

    @classmethod
    def of(cls, covariance: np.ndarray, shapes: Shapes) -> Self:
        scales = SCALES if covariance.any() else SCALES[:1]
        centred = covariance - covariance.mean(axis=0)
        values, vectors = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
        variances = 1 + scales[:, None] * values
        # The level is free, so a constant has no precision.
        precisions = ((vectors / variances[:, None]) @ vectors.T - 1 / len(values)).astype(
            np.float32
        )
        contrasts = precisions @ shapes.templates.T
        information = np.einsum("slt,lt->st", contrasts, np.ascontiguousarray(shapes.templates.T))
        return cls(precisions, np.log(variances).sum(axis=1), contrasts, information)


def shared_covariance(rows: np.ndarray, weights: np.ndarray, lopsided: bool) -> np.ndarray:
    """The smooth principal components of some correlograms that noise does not explain.

    A pair could as well be listed the other way round, so each component is even or odd. Noise
    has eigenvalues up to the edge of the Marchenko-Pastur law.

    Args:
        lopsided: Whether to keep the odd ones, which needs rows that are free of synapses.
    """
    lags = np.arange(rows.shape[1])
    covariance = SLOW_VARIANCE * np.exp(-(((lags[:, None] - lags) / SLOW_STEPS) ** 2) / 2)
    cosines = dct(np.eye(len(lags)), norm="ortho")[:, : 2 * len(lags) // SHORTEST_PERIOD]
    for basis in (cosines[:, 2::2], cosines[:, 1::2])[: 1 + lopsided]:
        # The prior is a few pairs of pure noise, here spread over a row for each dimension.
        size = basis.shape[1]
        parts = np.vstack([rows @ basis, np.sqrt(size) * np.eye(size)])
        shares = np.r_[weights, np.full(size, PRIOR_CASES / size)]
        # No one pair may make a component, so none counts for more than the median one.
        energies = (parts**2).sum(axis=1)
        order = np.argsort(energies)
        median = energies[order[np.searchsorted(shares[order].cumsum(), shares.sum() / 2)]]
        shares *= max(median, size) / np.maximum(energies, max(median, size))
        shares /= shares.sum()
        values, vectors = np.linalg.eigh((parts.T * shares) @ parts)
        vectors, edge = basis @ vectors, (1 + np.sqrt(size * (shares @ shares))) ** 2
        covariance += (vectors * (values - 1) * (values > edge)) @ vectors.T
    return covariance
