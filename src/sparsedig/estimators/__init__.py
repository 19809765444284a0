"""Ways to value parent sets. Each estimator binds to data and gives a `Scorer`."""

from sparsedig.estimators.base import Estimator
from sparsedig.estimators.discrete import Additive, Discrete
from sparsedig.estimators.gaussian import Copula, Gaussian, Mixed
from sparsedig.estimators.neighbours import Knn
from sparsedig.estimators.nonlinear import Nonlinear
from sparsedig.estimators.spikes import Spikes

BY_NAME: dict[str, type[Estimator]] = {
    each.name: each
    for each in (Discrete, Additive, Gaussian, Mixed, Copula, Nonlinear, Knn, Spikes)
}

__all__ = [
    "BY_NAME",
    "Additive",
    "Copula",
    "Discrete",
    "Estimator",
    "Gaussian",
    "Knn",
    "Mixed",
    "Nonlinear",
    "Spikes",
]
