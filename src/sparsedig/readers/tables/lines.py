"""The lines of a text file: compressed or not, without comments, and within the limits."""

import bz2
import csv
import gzip
import io
import lzma
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from sparsedig.errors import InputError
from sparsedig.readers import limits
from sparsedig.readers.tables.cells import is_number
from sparsedig.readers.tables.dates import is_date

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_STREAM_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)
BLOCK = 1 << 18
MARKS = "#%/!`"
# "#N/A" is a cell, and "#" or "%" alone before a separator is the name of a column.
_COMMENT = re.compile(r"^ *(#(?!N/?A|[A-Z/0]+[!?]|[,;\t])|%(?![,;\t])|//|![A-Za-z]|```).*", re.M)
_MARKED_LINE = re.compile(rf"\n *[{MARKS}]".encode())
_BINARY = f"The file is damaged, or is binary: {limits.NOT_READ}"
_CONTROL = re.compile("[\x01-\x08\x0e-\x19\ufffd]|\0{4}")


@dataclass(frozen=True)
class TextFile:
    """A file of text, of which the first `skip` lines are not data."""

    path: Path
    encoding: str | None = None
    skip: int = 0
    blank: str = " \t\n"
    advice: str = "Save it as UTF-8."

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        opener = OPENERS.get(self.path.suffix.lower(), open)
        with limits.parsing(_STREAM_ERRORS), opener(self.path, "rb") as raw:
            head = raw.read(BLOCK)
            if self.encoding is None and _is_binary(head):
                raise InputError(_BINARY)
            raw.seek(0)
            try:
                yield io.TextIOWrapper(raw, self.encoding or "utf-8-sig")
            except UnicodeError as error:
                is_text = re.search(b"[\r\n]", head) and not _is_binary(head)
                refusal = f"The file is not {self.encoding or 'UTF-8'} text. {self.advice}"
                raise InputError(refusal if is_text else _BINARY) from error

    def lines(self, comments: bool = False) -> Iterator[tuple[int, str]]:
        """Yield the lines that hold anything, with their numbers."""
        with self.open() as stream:
            for number, line in enumerate(iter(lambda: _line(stream), ""), 1):
                is_data = line.strip(self.blank) and (comments or not _COMMENT.match(line))
                if is_data and number > self.skip:
                    yield number, line.rstrip("\n")

    @contextmanager
    def plain(self, width: int) -> Iterator[Path]:
        """The file itself if pandas can take it as it is, which is quickest, or else a copy.

        The copy is UTF-8, with the heading and the comments blanked so that lines keep their
        numbers. Either way the lines are counted first, so a vast file is never parsed.
        """
        with self.open() as stream, tempfile.TemporaryDirectory() as folder:
            if self._is_plain(width):
                yield self.path
                return
            path, rows = Path(folder, "table"), 0
            with path.open("w", encoding="utf-8", newline="") as copy:
                copy.writelines("\n" for _ in islice(stream, self.skip))
                while block := stream.read(BLOCK) + _line(stream):
                    limits.check_size(rows := rows + block.count("\n"), width, 8, any_width=True)
                    marked = any(mark in block for mark in MARKS)
                    copy.write(_COMMENT.sub("", block) if marked else block)
            yield path

    def _is_plain(self, width: int) -> bool:
        if self.encoding or self.path.suffix.lower() in OPENERS:
            return False
        # A cell takes at least two bytes on disk, and eight in memory.
        room = min(2 * limits.MAX_ROWS, limits.MEMORY_SHARE * limits.memory() / 4)
        is_large = self.path.stat().st_size > room
        with self.path.open("rb") as raw:
            line, rows = partial(raw.readline, limits.MAX_LINE_LENGTH), 0
            # pandas skips rows, not lines, so an open quote in a title would swallow data.
            heading = islice(iter(line, b""), self.skip + 1)
            if any(each.count(b'"') % 2 or b"\r" in each[:-2] for each in heading):
                return False
            while block := raw.read(BLOCK) + line():
                if is_large:
                    rows += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                    limits.check_size(rows, width, 8, any_width=True)
                marked = any(mark in block for mark in MARKS.encode())
                is_endless = len(block) == BLOCK + limits.MAX_LINE_LENGTH
                if is_endless or (marked and _MARKED_LINE.search(b"\n" + block)):
                    return False
        return True


def _is_binary(head: bytes) -> bool:
    """Text has next to no control characters, and even in UTF-16 no run of zeros."""
    text = head.decode("utf-16" if head[:2] in (b"\xff\xfe", b"\xfe\xff") else "latin-1", "replace")
    return len(_CONTROL.findall(text)) > 1 + len(text) / 200


def _line(stream: IO[str]) -> str:
    if len(line := stream.readline(limits.MAX_LINE_LENGTH)) == limits.MAX_LINE_LENGTH:
        raise InputError(f"A line is over the limit of {limits.MAX_LINE_LENGTH:,} characters.")
    return line


def split(line: str, separator: str) -> list[str]:
    """Cut one line into cells, as the parser will."""
    line = line.replace("\t", " ").strip() if separator == " " else line
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"The file is not a table: {error}.") from error
    return [cell.strip() for cell in cells]


def guess_separator(lines: list[str]) -> str:
    """Pick the separator that most lines hold. Commas come late, as numbers hold them too."""
    later = lines[len(lines) // 2 :][:20]
    for separator in "\t;|":
        if sum(len(split(line, separator)) > 1 for line in later) > len(later) / 2:
            return separator
    spaced = [split(line, " ") for line in later]
    if all(len(row) > 1 for row in spaced) and all(
        not cell.endswith(",") and (is_number(cell) or ("," not in cell and is_date(cell)))
        for row in spaced
        for cell in row[:200]
    ):
        return " "
    return "," if sum("," in line for line in later) > len(later) / 2 else " "
