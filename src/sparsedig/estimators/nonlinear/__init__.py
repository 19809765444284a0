"""The nonlinear estimator: a curve for each source, and products of two where they show."""

from sparsedig.estimators.nonlinear.estimator import Nonlinear

__all__ = ["Nonlinear"]
