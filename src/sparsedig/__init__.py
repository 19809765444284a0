"""Find the k directed links that best explain a multivariate time series."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparsedig import simulate as simulate
    from sparsedig.analyses.compare import compare as compare
    from sparsedig.analyses.directed_information import directed_information as directed_information
    from sparsedig.analyses.edge_scores import edge_scores as edge_scores
    from sparsedig.analyses.edge_test import EdgeTest as EdgeTest
    from sparsedig.analyses.edge_test import edge_test as edge_test
    from sparsedig.analyses.fit import fit as fit
    from sparsedig.analyses.full_graph import full_graph as full_graph
    from sparsedig.analyses.graph_score import GraphScore as GraphScore
    from sparsedig.analyses.graph_score import score_graph as score_graph
    from sparsedig.analyses.optimal_edges import optimal_edges as optimal_edges
    from sparsedig.analyses.rolling import rolling as rolling
    from sparsedig.analyses.segment import segment as segment
    from sparsedig.errors import DataWarning as DataWarning
    from sparsedig.errors import InputError as InputError
    from sparsedig.estimators import Additive as Additive
    from sparsedig.estimators import Copula as Copula
    from sparsedig.estimators import Discrete as Discrete
    from sparsedig.estimators import Estimator as Estimator
    from sparsedig.estimators import Gaussian as Gaussian
    from sparsedig.estimators import Knn as Knn
    from sparsedig.estimators import Mixed as Mixed
    from sparsedig.estimators import Nonlinear as Nonlinear
    from sparsedig.estimators.spikes import Spikes as Spikes
    from sparsedig.readers import read as read
    from sparsedig.readers.spikes import from_spikes as from_spikes
    from sparsedig.recording import Recording as Recording
    from sparsedig.results import Certificate as Certificate
    from sparsedig.results import Network as Network
    from sparsedig.results import load as load
    from sparsedig.results.changes import Comparison as Comparison
    from sparsedig.results.changes import Timeline as Timeline
    from sparsedig.results.model.model import Model as Model

__version__ = "0.1.0"

# Names load on first use, so that the command line starts without NumPy, pandas or Numba.
_HOMES = {
    name: module
    for module, names in {
        "analyses.directed_information": ("directed_information",),
        "analyses.edge_scores": ("edge_scores",),
        "analyses.edge_test": ("EdgeTest", "edge_test"),
        "analyses.fit": ("fit",),
        "analyses.full_graph": ("full_graph",),
        "analyses.graph_score": ("GraphScore", "score_graph"),
        "analyses.optimal_edges": ("optimal_edges",),
        "analyses.compare": ("compare",),
        "analyses.rolling": ("rolling",),
        "analyses.segment": ("segment",),
        "results.changes": ("Comparison", "Timeline"),
        "errors": ("DataWarning", "InputError"),
        "estimators": (
            "Additive",
            "Copula",
            "Discrete",
            "Estimator",
            "Gaussian",
            "Knn",
            "Mixed",
            "Nonlinear",
        ),
        "estimators.spikes": ("Spikes",),
        "readers": ("read",),
        "readers.spikes": ("from_spikes",),
        "recording": ("Recording",),
        "results": ("Certificate", "Network", "load"),
        "results.model.model": ("Model",),
    }.items()
    for name in names
}
__all__ = sorted([*_HOMES, "simulate"])


def __getattr__(name: str) -> Any:
    if name == "simulate":
        return import_module("sparsedig.simulate")
    if name not in _HOMES:
        raise AttributeError(f"module 'sparsedig' has no attribute {name!r}")
    return getattr(import_module(f"sparsedig.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
