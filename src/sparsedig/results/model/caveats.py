"""What to know when reading a model."""

from collections.abc import Iterator

from sparsedig.errors import listed
from sparsedig.results.model.graph_model import GraphModel

SELECTION = (
    "Intervals take the edges and lags as given, and do not allow for their selection. They are "
    "too narrow, and estimates too large, for an edge that only just passed."
)
_SCALES = {
    "logarithm": "These are modelled by their logarithms, so slopes hold at their "
    "geometric means: {}.",
    "normal scores": "These are modelled by their normal scores, so slopes hold at their "
    "medians: {}.",
    "bins": "These are modelled, and predicted, by the numbers of their bins: {}.",
}


def notes_of(model: GraphModel) -> Iterator[str]:
    shared, settings = model.shared, model.network.settings
    yield SELECTION
    if shared.form == "spikes":
        yield "A coupling filter does not allow for the target's own past or its other parents."
        return
    if shared.is_robust and shared.form != "table":
        yield "Standard errors allow for a variance that changes (HC2)."
    for kind, sentence in _SCALES.items():
        pairs = zip(model.names, model.scales, strict=True)
        if names := [name for name, scale in pairs if scale.name == kind]:
            yield sentence.format(listed(names))
    if shared.form == "curve":
        yield "Each term is a quadratic spline, which runs straight on past the values seen."
    if products := [model.names[each.key.target] for each in model.equations if each.products]:
        yield f"These also depend on a product, which no curve shows: {listed(products)}."
    if shared.form == "table" and settings.get("adjusted_for"):
        yield "Probabilities are averaged over any trends, seasons and hidden factors."
    if shared.pieces or shared.trial_terms:
        yield "Coefficients and curves are of the series less their trends and seasons."
    if shared.bends:
        yield (
            "Past the fitted rows the trend goes on at its average slope, and earlier errors "
            "correct each prediction."
        )
    if shared.trial_terms:
        yield "Each new trial's own level, trend and cycles are fitted to the whole of that trial."
    if "uneven steps" in settings.get("adjusted_for", ()):
        yield "The clock is uneven. Slopes and predictions are for a step of the usual length."
    if shared.factors:
        yield "Predictions use the hidden factors. Responses to shocks hold them still."
    if "targets" in settings or "covariates" in settings:
        yield "Nodes that could have no parents are explained by their own past and any covariates."
