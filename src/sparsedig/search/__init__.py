"""Fills the parent table (the paper's Algorithm 1), as far as a goal needs it."""

from sparsedig.search.fill import Search
from sparsedig.search.table import Choices, Goal, ParentTable, possible_edges

__all__ = ["Choices", "Goal", "ParentTable", "Search", "possible_edges"]
