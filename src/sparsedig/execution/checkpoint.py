"""A file of finished work: one line of JSON that describes it, then one that holds the records."""

import hashlib
import json
import os
import time
from pathlib import Path
from typing import Any

from sparsedig.errors import InputError, UrgentWarning, listed, warn
from sparsedig.files import atomic_path, check_writable

FORMAT, FORMAT_VERSION = "sparsedig checkpoint", 1
MIN_PAUSE = 2.0  # seconds between saves
PAUSES_PER_SAVE = 200  # a slow save is followed by this many times as long without one
MAX_HEADER_BYTES = 1 << 16


class Checkpoint:
    """Records by key, read from `path` if it exists, and written back whole from time to time.

    Args:
        fingerprint: The data and settings that an existing file must have been made with.
    """

    def __init__(self, path: str | os.PathLike[str], fingerprint: dict[str, str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be the path of a file, not {path!r}.")
        check_writable(path)
        self.path, self.fingerprint = path, fingerprint
        self._records: dict[str, Any] = self._read() if Path(path).exists() else {}
        self._changed, self._due = False, time.monotonic() + MIN_PAUSE

    def get(self, key: str) -> Any:
        return self._records.get(key)

    def put(self, key: str, record: Any) -> None:
        """Keep a record made of numbers, lists and arrays. Arrays come back as lists."""
        self._records[key], self._changed = record, True

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        """Write the file if it can be written. The search's result never depends on that."""
        if not self._changed:
            return
        started = time.monotonic()
        try:
            self._write()
            self._changed = False
        except InputError as error:
            warn(
                f"{error} The search goes on, and the last checkpoint that was saved is kept. "
                "Until this is put right, a rerun would have to repeat the work since then.",
                UrgentWarning,
            )
        now = time.monotonic()
        self._due = now + max(MIN_PAUSE, PAUSES_PER_SAVE * (now - started))

    def _write(self) -> None:
        body = json.dumps(self._records, separators=(",", ":"), default=_plain).encode() + b"\n"
        header = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "fingerprint": self.fingerprint,
            "sha256": _checksum(self.fingerprint, body),
        }
        with atomic_path(self.path) as scratch, scratch.open("wb") as file:
            file.writelines([json.dumps(header).encode(), b"\n", body])
            file.flush()
            os.fsync(file.fileno())

    def _read(self) -> dict[str, Any]:
        try:
            with Path(self.path).open("rb") as file:
                header = json.loads(file.readline(MAX_HEADER_BYTES))
                body = file.read() if header["format"] == FORMAT else None
            version = header["format_version"]
        except OSError as error:
            raise self._refusal(f"it cannot be read ({error.strerror})") from error
        except (ValueError, LookupError, TypeError, RecursionError):
            body = None
        if body is None:
            raise self._refusal("it is damaged, or is not a checkpoint")
        if version != FORMAT_VERSION:
            raise self._refusal(f"it has format version {version}, and this reads {FORMAT_VERSION}")
        stored = header.get("fingerprint")
        if header.get("sha256") != _checksum(stored, body):
            raise self._refusal("it is damaged")
        if other := [name for name, value in self.fingerprint.items() if stored.get(name) != value]:
            raise self._refusal(f"it is from a run that differs in {listed(other)}")
        return json.loads(body)

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"Cannot resume from {self.path}: {reason}. It has been left as it is. "
            "Name another checkpoint file, or delete this one to start afresh."
        )


def _checksum(fingerprint: object, body: bytes) -> str:
    return hashlib.sha256(json.dumps(fingerprint).encode() + body).hexdigest()


def _plain(value: Any) -> Any:
    return value.tolist()
