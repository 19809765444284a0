"""Makes every automatic choice, once: from a recording to a specification."""

from sparsedig.selection.selection import Selection, select
from sparsedig.selection.specification import Specification

__all__ = ["Selection", "Specification", "select"]
