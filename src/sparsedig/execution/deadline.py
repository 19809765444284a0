"""When optional work has to end: at a time limit, or at Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

GRACE_SECONDS = 1.0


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


class Grace:
    """The short time past a deadline that one stage gets to make its work so far usable.

    It starts when the stage first finds the deadline passed. The longest wait between two looks
    is not counted, since compiling one kernel would otherwise use it all.
    """

    def __init__(self, deadline: Deadline, seconds: float | None = None) -> None:
        self.deadline, self._left = deadline, GRACE_SECONDS if seconds is None else seconds
        self._looked: float | None = None
        self._longest = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Grace, (self.deadline, self._left + self._longest)

    def is_over(self) -> bool:
        if not self.deadline.passed:
            return False
        before, now = self._looked, time.monotonic()
        self._looked, waited = now, 0.0 if before is None else now - before
        self._left, self._longest = self._left - waited, max(self._longest, waited)
        return self._left + self._longest <= 0
