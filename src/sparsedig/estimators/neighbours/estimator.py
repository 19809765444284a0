"""The settings of the knn estimator, and the scorer that knows what it costs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparsedig.design.design import Design
from sparsedig.errors import InputError
from sparsedig.estimators.base import Estimator, check_whole
from sparsedig.estimators.encoding import frequency_ranks
from sparsedig.estimators.fits import Fits, LeastSquaresFits
from sparsedig.estimators.neighbours.ksg import ksg
from sparsedig.estimators.nonlinear import Nonlinear
from sparsedig.estimators.samples import SampleScorer, SurrogateTests
from sparsedig.estimators.scorer import Branch, Scorer
from sparsedig.estimators.surrogates import SURROGATES
from sparsedig.estimators.tests import Tests
from sparsedig.execution import Runner

MAX_NEIGHBOURS = 1000
MAX_ROWS, MAX_PAIR_ROWS = 100_000, 2_000_000
CATEGORY_DISTANCE = 100.0  # in standard deviations: no neighbour is of another category


@dataclass(frozen=True)
class Knn(Estimator):
    """The KSG estimator (algorithm 1), on standardised columns and with no added noise.

    It assumes no form of link, but is slow and needs strong effects: for small problems, and for
    checking a result.

    Args:
        neighbours: More of them lower the variance, and raise the bias of large values.
    """

    name = "knn"
    neighbours: int = 4

    def __post_init__(self) -> None:
        check_whole("neighbours", self.neighbours, 1, MAX_NEIGHBOURS)

    def information(self, present: np.ndarray, history: np.ndarray, sources: np.ndarray) -> float:
        blocks = (_standardised(each) for each in (present[:, None], history, sources))
        return ksg(*blocks, neighbours=self.neighbours)

    def engine(self, design: Design, correction: bool, runner: Runner) -> Scorer:
        design = replace(design, rows=_without_repeats(design))
        rows, nodes = len(design.rows), design.nodes
        if rows <= 2 * self.neighbours:
            raise InputError(
                f"Too few rows: {self.neighbours} neighbours need more than {2 * self.neighbours} "
                f"windows, and there are {rows}."
            )
        if rows > MAX_ROWS or rows * nodes * (nodes - 1) > MAX_PAIR_ROWS:
            raise InputError(
                f"{nodes} nodes of {rows:,} rows are too much for the knn estimator. Its limits "
                f"are {MAX_ROWS:,} rows, and {MAX_PAIR_ROWS:,} for rows × ordered pairs of "
                "nodes. Use the nonlinear estimator, and check its edges with "
                "directed_information."
            )
        return KnnScorer(self, design)

    def pilot(self) -> Estimator:
        return Nonlinear()

    def settings(self) -> dict[str, object]:
        return super().settings() | {"neighbours": int(self.neighbours)}


def _standardised(columns: np.ndarray) -> np.ndarray:
    centred = columns - np.nanmean(columns, axis=0, dtype=np.float64)
    spread = np.nanstd(centred, axis=0)
    return centred / np.where(spread > 0, spread, 1)


def _without_repeats(design: Design) -> np.ndarray:
    """One row for each distinct window, where a continuous node shows that repeats are no chance.

    A resample's repeats would be each other's nearest neighbours, and seem to be information.
    """
    rows, values = design.rows, design.recording.values
    counts = (np.unique(column, return_counts=True)[1] for column in values[rows].T)
    if not any(
        len(each) > len(rows) / 5 and each.max() <= max(len(rows) / 50, 8) for each in counts
    ):
        return rows
    whole = np.hstack([values[rows - lag] for lag in range(design.depth + 1)])
    return rows[np.sort(np.unique(whole, axis=0, return_index=True)[1])]


class KnnScorer(SampleScorer):
    """KSG values have no bias to correct, and need not grow with a set, so nothing is pruned."""

    stored_as = "KnnScorer"

    def __init__(self, estimator: Knn, design: Design) -> None:
        recording, series = design.recording, _standardised(design.recording.values)
        for node in recording.categories:
            series[:, node] = CATEGORY_DISTANCE * frequency_ranks(recording.values[:, node])
        nuisance = design.nuisance if design.nuisance is None else _standardised(design.nuisance)
        design = replace(design, recording=replace(recording, values=series), nuisance=nuisance)
        super().__init__(self._ksg, design)
        self.neighbours = estimator.neighbours

    @cached_property
    def tests(self) -> Tests:
        return SurrogateTests(self, 2 * SURROGATES * self._work(0, 2))

    @cached_property
    def fits(self) -> Fits:
        """Neighbours give no fitted values, so they come from splines."""
        return LeastSquaresFits(self.design, Nonlinear().features(self.design)[0])

    def _ksg(self, present: np.ndarray, history: np.ndarray, sources: np.ndarray) -> float:
        return ksg(present[:, None], history, sources, neighbours=self.neighbours)

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        # Noise has a spread near 1 / √(neighbours × rows) nats, whatever the number of columns.
        # A chi-square threshold at these degrees, over twice the rows, is two to four times that.
        return width * 4 * math.sqrt(self.rows / self.neighbours)

    def cost(self, branch: Branch) -> float:
        return branch.sets * self._work(branch.target, len(branch.chosen) + branch.slots)

    def _work(self, target: int, parents: int) -> float:
        given = len(self.design.given_terms(target))
        columns = 1 + given + parents * self.design.width
        side = min(2 * (self.neighbours / self.rows) ** (1 / columns), 1)
        box = side * (side if given else 1) * self.rows * (1 if given > 1 else 2)
        return 1e5 + self.rows * (800 + box * (0.4 + 0.15 * columns))
