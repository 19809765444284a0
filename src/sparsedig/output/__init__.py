"""Show, store and export a fitted network. Plotting and networkx load only when used."""

from sparsedig.output.formats import check_destination
from sparsedig.output.network import Network, load

__all__ = ["Network", "check_destination", "load"]
