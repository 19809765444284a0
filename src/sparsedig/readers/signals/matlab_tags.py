"""Check a MATLAB file before it is loaded. SciPy trusts its tags, and crashes on a wrong one."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sparsedig.errors import InputError, import_extra
from sparsedig.readers.limits import check_hdf5, check_shape, parsing

HEADER, TAG = 128, 8
MATRIX, COMPRESSED = 14, 15
PLAIN = frozenset({1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18})
# The parts of an array, by class: flags, shape, name, and then its text, indices or numbers.
PARTS = {4: 4, 5: 6} | dict.fromkeys(range(6, 16), 4)
COMPLEX = 0x800


def check_matlab(path: Path) -> bool:
    """Refuse a file that is damaged or too large. Return whether it is of version 7.3."""
    from scipy.io import matlab

    with parsing():
        if (version := matlab.matfile_version(str(path))[0]) == 2:
            with import_extra("h5py", "hdf5").File(path, "r") as file:
                check_hdf5(file)
            return True
        data = np.memmap(path, mode="r").data
        order = "<" if data[HEADER - 2 : HEADER] == b"IM" else ">"
        for kind, body in _elements(data[HEADER:], order) if version else ():
            if kind == COMPRESSED:
                kind, body = next(_elements(_inflated(body, order), order))
            _check_element(kind, body, order)
    return False


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    while len(data) >= TAG:
        kind, length = struct.unpack_from(f"{order}II", data)
        if kind >> 16:  # a short element shares the eight bytes of its tag
            yield kind & 0xFFFF, data[4:TAG]
            length = 0
        else:
            yield kind, data[TAG : TAG + length]
        data = data[TAG + length + (0 if kind == COMPRESSED else -length % TAG) :]


def _inflated(body: memoryview, order: str) -> memoryview:
    """Unpack an element. All the tags of a plain matrix are in its first bytes."""
    head = zlib.decompressobj().decompress(body[: 1 << 16], 1024)
    _, length, _, _, flags = struct.unpack_from(f"{order}5I", head)
    check_shape((length,), 1)
    is_plain = 6 <= flags & 0xFF < 16 and not flags & COMPLEX
    return memoryview(head if is_plain else zlib.decompressobj().decompress(body, TAG + length))


def _check_element(kind: int, body: memoryview, order: str) -> None:
    _require(kind in PLAIN or kind == MATRIX)
    if kind != MATRIX or not body:
        return
    parts = list(_elements(body, order))
    # SciPy steps over the flags' tag unread, so another length would put it out of step.
    _require(bool(parts) and len(parts[0][1]) == 8)
    (flags,) = struct.unpack_from(f"{order}I", parts[0][1])
    if count := PARTS.get(flags & 0xFF):
        _require(len(parts) == count + bool(flags & COMPLEX))
        _require(all(each in PLAIN for each, _ in parts))
        _require(len(parts[1][1]) >= 8)  # every array has two axes or more
    if flags & 0xFF in (1, 2, 3, 4, *range(6, 16)):  # room is made for all of its cells at once
        check_shape(np.frombuffer(parts[1][1], f"{order}u4").tolist(), 8 if count is None else 1)
    for part in parts:
        _check_element(*part, order)


def _require(holds: bool) -> None:
    if not holds:
        raise InputError("The MATLAB file is damaged. Copy or save it again.")
