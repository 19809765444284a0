"""Series in memory, and the history windows that are cut from them."""

from sparsedig.recording.clock import Clock
from sparsedig.recording.recording import Recording

__all__ = ["Clock", "Recording"]
