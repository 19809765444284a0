"""The lines of a text file: compressed or not, without comments, and within the limits."""

import bz2
import csv
import gzip
import io
import lzma
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from sparsedig.errors import InputError
from sparsedig.readers import limits

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# "#N/A" is a cell, and "#" or "%" alone before a separator is the name of a column.
_COMMENT = re.compile(r"^[ ]*(?:#(?!N/?A|[A-Z/0]+[!?]|[,;\t])|%(?![,;\t])|//).*", re.MULTILINE)


@dataclass(frozen=True)
class TextFile:
    """A file of text, of which the first `skip` lines are not data."""

    path: Path
    encoding: str
    skip: int = 0
    blank: str = " \t\n"

    def open_bytes(self) -> IO[bytes]:
        return OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb")

    def open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.open_bytes(), self.encoding)

    def lines(self, comments: bool = False) -> Iterator[tuple[int, str]]:
        """Yield the lines that hold anything, with their numbers."""
        with self.open() as stream:
            bounded = iter(lambda: stream.readline(limits.LONGEST_LINE), "")
            for number, line in enumerate(bounded, 1):
                if len(line) == limits.LONGEST_LINE:
                    raise InputError(
                        f"Line {number} is over the limit of {limits.LONGEST_LINE:,} characters."
                    )
                if (
                    number > self.skip
                    and line.strip(self.blank)
                    and (comments or not _COMMENT.match(line))
                ):
                    yield number, line.rstrip("\n")


class DataLines(io.TextIOBase):
    """A stream with the heading and the comments blanked, so that lines keep their numbers."""

    def __init__(self, stream: IO[str], skip: int) -> None:
        self.stream = stream
        self.pending = "".join("\n" for _ in range(skip) if stream.readline())

    def read(self, size: int | None = -1) -> str:
        block = self.stream.read(size or -1) + self.stream.readline()
        if "#" in block or "%" in block or ("/" in block and "//" in block):
            block = _COMMENT.sub("", block)
        block, self.pending = self.pending + block, ""
        return block


def split(line: str, separator: str) -> list[str]:
    """Cut one line into cells, as the parser will."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def check_length(file: TextFile, width: int) -> None:
    """Count the lines before parsing them, wherever the file's size leaves room for too many."""
    limits.check_size(1, width)
    # A cell takes at least two bytes on disk, and eight in memory.
    roomy = min(2 * limits.MOST_ROWS, limits.MEMORY_SHARE * limits.memory() / 4)
    if file.path.suffix.lower() not in OPENERS and file.path.stat().st_size < roomy:
        return
    lines = 0
    with file.open_bytes() as stream:
        while block := stream.read(4 * limits.LONGEST_LINE):
            ends = block.count(b"\n") or block.count(b"\r")
            if not ends and len(block) > limits.LONGEST_LINE:
                raise InputError(f"A line is over the limit of {limits.LONGEST_LINE:,} characters.")
            lines += ends
            limits.check_size(lines - 1, width, 8)
