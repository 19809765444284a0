"""Runs chunks of work."""

from sparsedig.execution.runner import Mapper, Runner, Stopped

__all__ = ["Mapper", "Runner", "Stopped"]
