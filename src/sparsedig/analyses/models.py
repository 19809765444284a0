"""Give a network its model, which is fitted only when it is asked for."""

from dataclasses import replace

from sparsedig.design.design import Design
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
