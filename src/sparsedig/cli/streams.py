"""Standard streams on which printing never raises, and is never cut short unnoticed."""

import errno
import io
import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO


class _Outlet(io.RawIOBase):
    """Keeps its first error and drops what follows, so that the command still writes its files."""

    def __init__(self, descriptor: int) -> None:
        self._raw = open(descriptor, "wb", buffering=0, closefd=False)  # noqa: SIM115
        self.name = descriptor
        self.failure: OSError | None = None

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._raw.fileno()

    def isatty(self) -> bool:
        return self._raw.isatty()

    def write(self, data: Any) -> int:
        while self.failure is None:
            try:
                if (written := self._raw.write(data)) is not None:
                    return written
                select.select([], [self], [])  # a full pipe that was set not to block
            except OSError as error:
                self.failure = error
        return len(data)


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Replace the process's streams, and turn output that was lost into its exit status."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            # This takes the closed descriptor, which would otherwise go to some file of ours.
            # Reading it gives nothing, and writing to it fails.
            setattr(sys, name, open(os.devnull))  # noqa: PTH123, SIM115
    originals = sys.stdout, sys.stderr  # kept alive: each may own its descriptor
    output, remarks = (_Outlet(stream.fileno()) for stream in originals)
    sys.stdout, sys.stderr = _text(output, sys.stdout), _text(remarks, sys.stderr)
    try:
        yield
    except SystemExit as end:
        sys.stdout.flush()
        if output.failure is None:
            raise
        if isinstance(output.failure, BrokenPipeError):  # the reader had enough, as `head` does
            raise SystemExit(end.code or 1) from None
        closed = output.failure.errno == errno.EBADF
        reason = "it is closed" if closed else output.failure.strerror
        print(
            f"Error: Cannot write to standard output: {reason}. What was printed is incomplete. "
            "Send it elsewhere, or save the result with -o.",
            file=sys.stderr,
        )
        raise SystemExit(2) from None


def _text(outlet: _Outlet, like: TextIO) -> TextIO:
    # A buffer repeats a short write until all is written. PYTHONUNBUFFERED would go without one.
    return io.TextIOWrapper(
        io.BufferedWriter(outlet), like.encoding, errors="backslashreplace", line_buffering=True
    )
