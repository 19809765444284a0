"""When optional work has to end: at a time limit, or at Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Stopped(Exception):
    """The deadline has passed."""


class Deadline:
    """A moment `seconds` from now, or that of the deadline which it lies `within` if sooner."""

    def __init__(self, seconds: float | None = None, within: "Deadline | None" = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._within, self.interrupted = within, False

    def __reduce__(self) -> tuple[Any, ...]:
        # Another machine has another clock.
        return Deadline, (self.seconds_left(),)

    def seconds_left(self) -> float:
        left = max(self._end - time.monotonic(), 0.0)
        return min(left, self._within.seconds_left()) if self._within else left

    @property
    def passed(self) -> bool:
        return not self.seconds_left()

    def expire(self) -> None:
        self._end = -math.inf

    @contextmanager
    def expiring_on_interrupt(self) -> Iterator[None]:
        """Let a first Ctrl-C only set `interrupted` and expire the deadline.

        Python would raise KeyboardInterrupt wherever the main thread happens to be, and inside a
        kernel's wrapper that becomes a SystemError. A second Ctrl-C raises as usual.
        """

        def note(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            self.interrupted = True
            self.expire()

        on_main_thread = threading.current_thread() is threading.main_thread()
        if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
