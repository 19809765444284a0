"""How much plug-in information pure noise shows."""

from functools import cache

import numpy as np

# A source's width is this many times the base-2 logarithm of its number of states.
WIDTH_PER_BIT = 64


@cache
def _excess_curve() -> tuple[np.ndarray, np.ndarray]:
    """E[c ln c] − λ ln λ for a Poisson count c, against ln λ. It tends to 1/2."""
    rates, counts = np.geomspace(1e-3, 200, 400)[:, None], np.arange(1, 400)
    chances = np.exp(counts * np.log(rates) - rates - np.cumsum(np.log(counts)))
    return np.log(rates[:, 0]), chances @ (counts * np.log(counts)) - (rates * np.log(rates))[:, 0]


def excess(rates: np.ndarray) -> np.ndarray:
    """The bias of c·ln(c) in cells that expect `rates` rows, for rates above 0."""
    grid, curve = _excess_curve()
    logs = np.log(rates)
    return np.where(logs < grid[0], -rates * logs, np.interp(logs, grid, curve, right=0.5))


def noise_information(histories: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The bits per row expected of parents that are pure noise, for each total width.

    `histories` and `cells` count the rows by history, and by history and outcome. With full
    tables this is the Miller–Madow term. As they empty it rises to the target's whole entropy,
    which is what a parent with a state for every row would seem to explain.
    """
    rows = histories.sum()
    bits = np.arange(0, np.log2(rows) + 12, 0.5)
    states = 2**bits

    def total_excess(counts: np.ndarray) -> np.ndarray:
        sizes, repeats = np.unique(counts[counts > 0], return_counts=True)
        return excess(sizes / states[:, None]) @ repeats

    per_state = np.maximum(total_excess(cells) - total_excess(histories), 1e-300)
    fine = np.arange(int(bits[-1] * WIDTH_PER_BIT)) / WIDTH_PER_BIT
    nats = (2**fine - 1) * np.exp(np.interp(fine, bits, np.log(per_state)))
    return np.maximum.accumulate(nats) / (rows * np.log(2))
