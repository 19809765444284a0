"""Runs chunks of work."""

from sparsedig.execution.deadline import Deadline, Grace, Stopped
from sparsedig.execution.runner import Mapper, Runner

__all__ = ["Deadline", "Grace", "Mapper", "Runner", "Stopped"]
