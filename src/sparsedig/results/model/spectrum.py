"""Each edge's Granger causality by frequency, given the target's other parents (Geweke, 1984).

The model gives the spectral matrix of a target and its other parents. Wilson's algorithm factorises
that, which gives the target's innovation without the source. The causality at a frequency is minus
the log of that innovation's coherence with the target's own shock.
"""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from sparsedig.errors import InputError
from sparsedig.keywords import option
from sparsedig.results.model.var import Var

MIN_POINTS, MAX_POINTS = 512, 1 << 15  # around the whole circle
FADED, SETTLED, MAX_ITERATIONS = 1e-4, 1e-9, 100
BLOCK_CELLS, MAX_WORK = 1 << 20, 1e11


class Causality(NamedTuple):
    """`bits` at even steps from frequency 0 to the highest, and the edge's whole information."""

    bits: np.ndarray
    total: float


def causalities(
    var: Var, covariance: np.ndarray, edges: Sequence[tuple[int, int]]
) -> list[Causality]:
    """For some `(source, target)`. Only they and their ancestors take part."""
    parents: list[set[int]] = [set() for _ in range(var.nodes)]
    for target, source, _ in var.links.T.tolist():
        parents[target] |= {source} - {target}
    reached = {target for _, target in edges}
    while more := set().union(*(parents[each] for each in reached)) - reached:
        reached |= more
    if not (nodes := sorted(reached)):
        return []
    points = _points(var, nodes)
    if points * len(nodes) ** 3 > MAX_WORK:
        raise InputError(
            f"The spectrum of {len(nodes):,} linked nodes at {points // 2 + 1:,} frequencies would "
            f"take too long. Name fewer edges in {option('edges')}, or fit fewer nodes."
        )
    families = {target: [target, *sorted(parents[target])] for _, target in edges}
    spectra = _family_spectra(var, covariance, nodes, families, points)
    found = []
    for source, target in edges:
        rest = [place for place, node in enumerate(families[target]) if node != source]
        density, cross = spectra[target][:, rest][:, :, rest], spectra[target][:, rest, -1]
        factor, own = minimum_phase_factor(density), math.sqrt(covariance[target, target])
        coherence = np.abs(np.linalg.solve(factor, cross[..., None] / own)[:, 0, 0])
        total = math.log2(np.fft.irfft(factor[:, 0, 0])[0] / own)
        found.append(Causality(np.maximum(-np.log2(coherence), 0), max(total, 0.0)))
    return found


def _points(var: Var, nodes: list[int]) -> int:
    """Enough frequencies that a shock fades within half as many steps."""
    impact = np.zeros((var.nodes, 1))
    impact[nodes, 0] = np.random.default_rng(0).uniform(1, 2, len(nodes))
    responses, sizes = var.responses(impact), np.zeros(0)
    points = max(MIN_POINTS, 1 << int(8 * var.links[2].max()).bit_length())
    while points <= MAX_POINTS:
        with np.errstate(all="ignore"):
            more = islice(responses, points // 2 - len(sizes))
            sizes = np.r_[sizes, [np.abs(each[nodes]).max() for each in more]]
        if sizes[-points // 8 :].max() < FADED * sizes.max():
            return points
        points *= 2
    raise InputError(
        f"A shock does not fade from this model within {MAX_POINTS // 2:,} steps, as with a random "
        f"walk, so it has no spectrum. Read the data with {option('transform', 'difference')}."
    )


def _family_spectra(
    var: Var, covariance: np.ndarray, nodes: list[int], families: dict[int, list[int]], points: int
) -> dict[int, np.ndarray]:
    """Each family's spectral matrix, and in a last column its cross-spectrum with the shock."""
    kept, size = np.isin(var.links[0], nodes), len(nodes)
    (targets, sources), lags = np.searchsorted(nodes, var.links[:2, kept]), var.links[2, kept]
    covariance, angles = covariance[np.ix_(nodes, nodes)], np.linspace(0, np.pi, points // 2 + 1)
    blocks: dict[int, list[np.ndarray]] = {target: [] for target in families}
    for some in np.array_split(angles, min(len(angles) * size**2 // BLOCK_CELLS + 1, len(angles))):
        matrix = np.tile(np.eye(size, dtype=complex), (len(some), 1, 1))
        terms = var.slopes[kept] * np.exp(-1j * np.outer(some, lags))
        np.subtract.at(matrix, (np.arange(len(some))[:, None], targets, sources), terms)
        transfer = np.linalg.inv(matrix)
        cross = transfer @ covariance
        for target, family in families.items():
            at = np.searchsorted(nodes, family)
            density = cross[:, at] @ transfer[:, at].conj().mT
            blocks[target].append(np.dstack([density, cross[:, at, at[0]]]))
    return {target: np.concatenate(each) for target, each in blocks.items()}


def minimum_phase_factor(density: np.ndarray) -> np.ndarray:
    """The causal ψ with ψψ* = `density`, whose first tap is lower triangular (Wilson, 1972)."""
    half, identity = len(density) - 1, np.eye(density.shape[1])
    density = density + 1e-12 * density * identity  # for copies of a series
    start = np.linalg.cholesky(np.fft.irfft(density, axis=0)[0])
    factor = np.broadcast_to(start, density.shape)
    for _ in range(MAX_ITERATIONS):
        inverse = np.linalg.inv(factor)
        taps = np.fft.irfft(inverse @ density @ inverse.conj().mT + identity, axis=0)
        taps[0], taps[half], taps[half + 1 :] = (
            np.tril(taps[0]) * (1 - identity / 2),
            taps[half] / 2,
            0,
        )
        change = np.fft.rfft(taps, axis=0)
        factor = factor @ change
        if np.abs(change - identity).max() < SETTLED:
            break
    return factor


def band_integral(bits: np.ndarray, low: float, high: float) -> float:
    """The bits per step between two frequencies, given as shares of the highest.

    >>> band_integral(np.array([0.0, 1.0, 2.0]), 0.5, 1)
    0.75
    """
    grid = np.linspace(0, 1, len(bits))
    points = np.r_[low, grid[(grid > low) & (grid < high)], high]
    return float(np.trapezoid(np.interp(points, grid, bits), points))
