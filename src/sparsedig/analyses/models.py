"""Give a network its model, which is fitted only when it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sparsedig.design.design import Design
from sparsedig.design.sums import Span
from sparsedig.estimators.scorer import Scorer
from sparsedig.recording import Recording
from sparsedig.results import Network
from sparsedig.results.model.estimation import Estimation
from sparsedig.selection.specification import Specification


def with_model(
    network: Network,
    recording: Recording,
    specification: Specification,
    design: Design,
    scorer: Scorer,
) -> Network:
    """`design` is what `specification` made of `recording`, on any of its rows.

    The recording is the one that was read, in the data's own units. Neither the scorer nor the
    design's values are kept. Call this last: the model reads the network's budgets and settings.
    """
    # Asking could rebuild an engine that was let go, and only curves come with products.
    estimator = specification.estimator
    products = {} if estimator.is_linear or estimator.takes_states else scorer.fits.products()
    source = Estimation(
        recording, specification, design, products, network.budgets, network.settings
    )
    return replace(network, model_source=source)


@dataclass(frozen=True)
class PartModels:
    """Gives the network of a window or a segment its model, when that is asked for."""

    whole: Estimation
    rows: np.ndarray
    spans: Sequence[Span]

    def __call__(self, place: int, network: Network) -> Network:
        rows = self.rows[slice(*self.rows.searchsorted(self.spans[place]))]
        return replace(network, model_source=self.whole.within(rows, network.budgets))

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # A stored result holds none of the recording.
        return type(None), ()
