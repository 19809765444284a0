"""The result of an analysis, and its JSON format."""

from sparsedig.results.loading import load
from sparsedig.results.network import Budget, Certificate, Family, Network

__all__ = ["Budget", "Certificate", "Family", "Network", "load"]
