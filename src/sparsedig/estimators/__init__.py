"""Ways to value parent sets. Each estimator binds to data and gives a `Scorer`."""

from sparsedig.estimators.discrete import Discrete
from sparsedig.estimators.estimator import Estimator
from sparsedig.estimators.gaussian import Gaussian

BY_NAME: dict[str, type[Estimator]] = {each.name: each for each in (Discrete, Gaussian)}

__all__ = ["BY_NAME", "Discrete", "Estimator", "Gaussian"]
