"""A target's mean state in each cell of its table."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.errors import listed, warn
from sparsedig.estimators.counting.bias import WIDTH_PER_BIT
from sparsedig.estimators.counting.tables import contexts_of
from sparsedig.estimators.fits import Fits

if TYPE_CHECKING:
    from sparsedig.estimators.counting.engine import CountingScorer


class TableFits(Fits):
    has_residuals = True

    def __init__(self, scorer: "CountingScorer") -> None:
        self._scorer, self.design = scorer, scorer.design

    def residuals(self, target: int, parents: Parents, places: np.ndarray) -> np.ndarray:
        scorer, design = self._scorer, self.design
        cells = contexts_of(scorer.sources, scorer.target(target), np.array(parents, np.int64))[0]
        cells, present = cells[places], design.recording.values[design.rows[places], target]
        means = np.bincount(cells, present)[cells] / np.bincount(cells)[cells]
        return present - means

    def warn(self, parents: Sequence[Parents]) -> None:
        """Name the targets whose table has more states than there are rows."""
        scorer, design = self._scorer, self.design
        bits = scorer.widths / WIDTH_PER_BIT
        own = bits[: design.nodes] * (design.own_lags + 1) / design.lag
        thin = [
            design.recording.names[target]
            for target, sources in enumerate(parents)
            if bits[list(sources)].sum() + own[target] > math.log2(scorer.rows)
        ]
        if thin:
            warn(
                f"States outnumber the {scorer.rows:,} rows for {listed(thin)}, so those values "
                "are unreliable. Use fewer bins, a shorter lag or fewer parents."
            )
