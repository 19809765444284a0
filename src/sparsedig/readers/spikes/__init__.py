"""Spike times, from memory and from files."""

from sparsedig.readers.spikes.trains import from_spikes

__all__ = ["from_spikes"]
