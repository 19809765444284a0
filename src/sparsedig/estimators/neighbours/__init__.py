"""The nearest-neighbour estimator of Kraskov, Stögbauer and Grassberger."""

from sparsedig.estimators.neighbours.estimator import Knn

__all__ = ["Knn"]
