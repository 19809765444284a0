"""The columns of a structural VAR, in which a source may also enter with its present."""

import math
from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from sparsedig.design.design import Design, Parents, Term
from sparsedig.design.least_squares import reciprocal
from sparsedig.errors import InputError

# How a source enters a target's model. These are bits, and `BOTH` still counts as one edge.
PAST, PRESENT, BOTH = 1, 2, 3
RIDGE = 1e-10  # keeps copies and exact fits finite
MAX_COLUMNS, MAX_CELLS = 6000, 250_000_000


class StructuralDesign:
    """Every column that some target's model may hold, weighted and less the nuisance terms.

    A target's parents are given as `modes`: for each node, 0 or how it enters. A source's block of
    columns is its present and then its past terms, filled up with a column of zeros.

    Attributes:
        series: `(columns, rows)`, each of length 1.
        levels: The presents as recorded, which `series` begins with unless links are static.
        blocks: `[source, target]`, the places of a block among the series.
        widths: `[source, target, mode]`, how many columns enter.
    """

    def __init__(self, design: Design, sources: Sequence[Parents]) -> None:
        self.design, self.nodes, self.rows = design, design.nodes, len(design.rows)
        places: dict[Term, int] = {(node, 0): node for node in range(self.nodes)}

        def placed(terms: list[Term]) -> list[int]:
            return [places.setdefault(term, len(places)) for term in terms]

        presents = [(node, 0) for node in design.covariates]
        self.given = [placed(design.given_terms(each) + presents) for each in range(self.nodes)]
        pasts = {
            (source, target): placed(design.edge_terms(target, (source,)))
            for target, each in enumerate(sources)
            for source in each
        }
        if len(places) > MAX_COLUMNS or len(places) * self.rows > MAX_CELLS:
            raise InputError(
                f"Same-step edges among {self.nodes} nodes need {len(places):,} columns of "
                f"{self.rows:,} rows, which is too many. Use fewer nodes or a shorter lag."
            )
        self.terms, self.void = list(places), len(places)
        self.block = 1 + max(map(len, pasts.values()), default=1)
        self.blocks = np.full((self.nodes, self.nodes, self.block), self.void)
        self.blocks[:, :, 0] = np.arange(self.nodes)[:, None]
        for (source, target), past in pasts.items():
            self.blocks[source, target, 1 : 1 + len(past)] = past
        lagged = (self.blocks[:, :, 1:] != self.void).sum(axis=2)
        self.widths = np.stack([0 * lagged, lagged, 0 * lagged + 1, lagged + 1], axis=2)
        self.series = np.zeros((self.void + 1, self.rows))
        self.series[:-1] = design.samples(self.terms).T
        self.series[:-1] = design.partial_out(self.series[:-1])
        self.series *= reciprocal(np.sqrt(np.vecdot(self.series, self.series)))[:, None]
        self._gram = self.series @ self.series.T
        self.levels, self.is_static, self.sensor_noise = self.series[: self.nodes], False, 0.0

    def innovations(self) -> np.ndarray:
        """What its own past leaves of each present. Covariates stay as they are."""
        left = self.levels.copy()
        for node in sorted({*range(self.nodes)} - {*self.design.covariates}):
            left[node] = self.residuals([node], self.given[node])
        return left

    def static(self, sensor_noise: float) -> Self:
        """With presents that enter as their innovations, as where errors are autocorrelated.

        Nothing changes for a node as a target, since its own past is given anyway.
        """
        new, left, nodes = copy(self), self.innovations(), self.nodes
        new.is_static, new.sensor_noise = True, sensor_noise
        left *= reciprocal(np.sqrt(np.vecdot(left, left)))[:, None]
        new.series, new._gram = np.vstack([left, self.series[nodes:]]), self._gram.copy()
        new._gram[:nodes] = products = left @ new.series.T
        new._gram[:, :nodes] = products.T
        return new

    def residual_df(self, target: int) -> int:
        """The degrees of freedom that a target's model leaves before it has parents."""
        design = self.design
        fixed = len(design.nuisance_basis) + design.fitted_terms + len(self.given[target])
        return self.rows - fixed

    def capacity(self, target: int) -> int:
        """The most parents that leave half of those."""
        return max(self.residual_df(target), 0) // 2 // self.block

    def columns(self, source: int, target: int, mode: int) -> list[int]:
        present, *past = (each for each in self.blocks[source, target].tolist() if each < self.void)
        return [present] * bool(mode & PRESENT) + past * bool(mode & PAST)

    def parent_columns(self, target: int, modes: np.ndarray) -> list[int]:
        sources = np.flatnonzero(modes).tolist()
        return [place for each in sources for place in self.columns(each, target, modes.item(each))]

    def covariance(self, columns: Sequence[int] | np.ndarray, given: list[int]) -> np.ndarray:
        """The partial covariance of some columns."""
        slopes, cross = self.slopes(columns, given), self._gram[given][:, columns]
        matrix = self._gram[columns][:, columns] - cross.T @ slopes
        # A column of zeros becomes one that is unrelated to all others.
        np.einsum("cc->c", matrix)[:] += np.where(self._gram.diagonal()[columns] > 0, RIDGE, 1)
        return np.ascontiguousarray(matrix)

    def slopes(self, columns: Sequence[int] | np.ndarray, given: list[int]) -> np.ndarray:
        """`(given, columns)`, by least squares."""
        rows = self._gram[given]
        return np.linalg.solve(rows[:, given] + RIDGE * np.eye(len(given)), rows[:, columns])

    def residuals(self, columns: list[int], given: list[int]) -> np.ndarray:
        return self.series[columns] - self.slopes(columns, given).T @ self.series[given]

    def system(self, target: int, sources: np.ndarray, also: Sequence[int] = ()) -> np.ndarray:
        """The covariance of a target's present and of the blocks of some sources, given its own
        past and `also` those columns."""
        columns = np.append(target, self.blocks[sources, target])
        return self.covariance(columns, [*self.given[target], *also])

    def gain(self, target: int, modes: np.ndarray) -> float:
        """The Gaussian log-likelihood that parents add, in nats over all rows."""
        given = self.given[target]
        before, after = (
            max(self.covariance([target], each).item(), RIDGE)
            for each in (given, given + self.parent_columns(target, modes))
        )
        return self.rows / 2 * math.log(before / after)
