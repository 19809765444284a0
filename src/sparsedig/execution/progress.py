"""Progress and notices on standard error. Short jobs show nothing, and load nothing for it."""

import sys
import time
from typing import Any

QUIET_SECONDS = 0.7


class Progress:
    """One bar, restarted for each stage.

    Args:
        wanted: `None` draws the bar only in a terminal or notebook. `False` is silent.
    """

    def __init__(self, wanted: bool | None) -> None:
        self._speaks = wanted is not False
        self._draws = wanted or (wanted is None and (_is_terminal() or "ipykernel" in sys.modules))
        self._started = time.monotonic()
        self._bar: Any = None
        self.stage("Working", None)

    def stage(self, label: str, total: float | None) -> None:
        self._label, self._total, self._done = label, total, 0.0
        if self._bar:
            self._bar.remove_task(self._task)
            self._task: Any = self._bar.add_task(label, total=total)

    def advance(self, work: float) -> None:
        self._done += work
        if self._draws and not self._bar and time.monotonic() > self._started + QUIET_SECONDS:
            from rich.console import Console
            from rich.progress import Progress as Bar

            self._bar = Bar(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._task = self._bar.add_task(self._label, total=self._total)
            self._bar.start()
        if self._bar:
            self._bar.update(self._task, completed=self._done)

    def say(self, message: str) -> None:
        if self._speaks:
            print(message, file=sys.stderr)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()
