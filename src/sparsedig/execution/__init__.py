"""Runs chunks of work."""

from sparsedig.execution.runner import Runner, Stopped

__all__ = ["Runner", "Stopped"]
