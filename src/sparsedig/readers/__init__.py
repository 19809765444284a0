"""Files, arrays and frames, read into a `Recording`."""

from sparsedig.readers.sources import read

__all__ = ["read"]
