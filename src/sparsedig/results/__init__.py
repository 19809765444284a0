"""The result of an analysis, and its JSON format."""

from sparsedig.results.budget import Budget, Certificate, Family, Pair
from sparsedig.results.loading import load
from sparsedig.results.network import Network

__all__ = ["Budget", "Certificate", "Family", "Network", "Pair", "load"]
