"""Runs chunks of work."""

from sparsedig.execution.deadline import Deadline, Stopped
from sparsedig.execution.runner import Mapper, Runner

__all__ = ["Deadline", "Mapper", "Runner", "Stopped"]
