"""MNE's objects, and the EDF, BDF, FIF, BrainVision and EEGLAB files that it reads."""

import gzip
import re
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sparsedig.errors import InputError, import_extra
from sparsedig.readers.limits import check_shape, check_size, parsing
from sparsedig.readers.options import SAMPLED, ReadOptions, chosen_or_usable
from sparsedig.readers.signals.arrays import from_array
from sparsedig.readers.signals.matlab_tags import check_matlab
from sparsedig.readers.signals.sampled import merged, sampled
from sparsedig.recording import Recording
from sparsedig.recording.joining import join

# How MNE, EEGLAB and BrainVision mark the place where two stretches were joined.
_BOUNDARY = re.compile("(bad )?boundary|edge|new segment", re.IGNORECASE)
_TRIGGER = re.compile(
    r"(trig(ger)?|status|sti|markers?|events?)[ _]?(\d*|marker|channel)", re.IGNORECASE
)
_BROKEN = "The file breaks off, or is damaged. Copy or save it again."
FIF_BLOCK_START = 104
EDF_SAMPLE_BYTES = {".edf": 2, ".bdf": 3}


def from_mne(data: Any, options: ReadOptions) -> Recording:
    """Read continuous, epoched or averaged data. Bad spans are missing."""
    options.allow(SAMPLED, "MNE data")
    return _channels(data, *_picks(data, options), options)


def read_eeg(path: Path, options: ReadOptions) -> Recording:
    """Read a file through MNE, which loads no samples until their number is checked."""
    mne, suffix = import_extra("mne", "eeg"), path.suffix.lower()
    fiff, blocks = mne.io.constants.FIFF, _fif_blocks(path) if suffix in (".fif", ".gz") else ()
    if suffix == ".set":
        check_matlab(path)
    if suffix in EDF_SAMPLE_BYTES and options.columns is None and options.exclude is None:
        # MNE goes through the whole file for its annotations before it tells the size.
        check_shape([path.stat().st_size // EDF_SAMPLE_BYTES[suffix]], 8)
    with parsing(), mne.use_log_level("error"):
        if fiff.FIFFB_MNE_EPOCHS in blocks:
            parts = [mne.read_epochs(path, preload=False)]
        elif fiff.FIFFB_EVOKED in blocks:
            parts = mne.read_evokeds(path)
        else:
            try:
                parts = [mne.io.read_raw(path)]
            except TypeError:  # MNE's way to say that an EEGLAB file holds epochs
                parts = [mne.read_epochs_eeglab(path)]
    if suffix in EDF_SAMPLE_BYTES:
        return _from_edf(mne, parts[0], path, options)
    # BrainVision's header need not state a length, and MNE drops a last sample that is not whole.
    is_packed = suffix == ".vhdr" and isinstance(parts[0]._raw_extras[0]["fmt"], str)
    if is_packed and Path(parts[0].filenames[0]).stat().st_size % parts[0].n_times:
        raise InputError(_BROKEN)
    return join([from_mne(part, options) for part in parts])


def _fif_blocks(path: Path) -> set[int]:
    """The kinds of block in a file. MNE would go round a loop of tags, or read a broken chain."""
    place, seen, blocks = 0, set(), set()
    with parsing(), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        while place >= 0:
            seen.add(file.seek(place))
            tag = file.read(20)
            kind, _, size, link, first = struct.unpack(">5i", tag.ljust(20, b"\xff"))
            place = link or place + 16 + size
            if len(tag) < 16 or size < 0 or place in seen:
                raise InputError(_BROKEN)
            if kind == FIF_BLOCK_START:
                blocks.add(first)
    return blocks


def _picks(data: Any, options: ReadOptions) -> tuple[list[int], list[str]]:
    with parsing():
        names, types = data.ch_names, data.get_channel_types()
    kinds = zip(names, types, strict=True)
    triggers = [name for name, kind in kinds if kind == "stim" or _TRIGGER.fullmatch(name)]
    aside = {"marked bad": data.info["bads"], "triggers": triggers}
    return chosen_or_usable(names, aside, options)


def _channels(
    data: Any, picks: list[int], notes: list[str], options: ReadOptions, cuts: Any = ()
) -> Recording:
    is_raw = hasattr(data, "n_times")
    length = data.n_times if is_raw else len(data.times) * len(getattr(data, "events", [0]))
    check_size(int(length), len(picks), 8)
    with parsing(), import_extra("mne", "eeg").use_log_level("error"):
        array = data.get_data(picks, **({"reject_by_annotation": "NaN"} if is_raw else {}))
    series = from_array(array.swapaxes(-1, -2), ReadOptions(), [data.ch_names[at] for at in picks])
    if is_raw:
        marks = data.annotations
        onsets = marks.onset[[bool(_BOUNDARY.match(mark)) for mark in marks.description]]
        # EEGLAB puts a boundary halfway between two samples, and the others on the later one.
        cuts = np.append(cuts, np.ceil((onsets - data.first_time) * data.info["sfreq"] - 0.25))
        starts = np.union1d(0, cuts[(cuts > 0) & (cuts < length)]).astype(np.int64)
        series = replace(series, trial_starts=starts)
        bad = sum(mark.lower().startswith("bad") for mark in marks.description[marks.duration > 0])
        notes = notes + [f"Spans annotated as bad, read as missing: {bad:,}."] * (bad > 0)
        notes += [f"Trials: {len(starts):,}, parted at boundaries."] * (len(starts) > 1)
    trials = series.trial_of_rows() if len(series.trial_starts) > 1 else None
    seconds = np.resize(data.times, len(series.values))
    return sampled(replace(series, notes=tuple(notes)), seconds, trials, options)


def _from_edf(mne: Any, raw: Any, path: Path, options: ReadOptions) -> Recording:
    """MNE closes up pauses and fills in slower channels from later samples, so we do neither."""
    layout, (picks, notes) = raw._raw_extras[0], _picks(raw, options)
    with path.open("rb") as file:
        header, begins = file.read(256), np.zeros(0)
        if int(header[236:244].strip(b"\0")) > layout["n_records"]:
            raise InputError(_BROKEN)
        if header[192:197] in (b"EDF+D", b"BDF+D") and len(layout["tal_idx"]):
            sizes = layout["n_samps"].astype(np.int64) * layout["dtype_byte"]
            first = layout["data_offset"] + sizes[: layout["tal_idx"][0]].sum()
            places = (file.seek(first + at * sizes.sum()) for at in range(layout["n_records"]))
            with parsing():
                begins = np.array([float(file.read(32).partition(b"\x14")[0]) for _ in places])
    paused = np.flatnonzero(np.diff(begins) > 1.001 * layout["record_length"][0]) + 1
    sizes, parts = layout["n_samps"][layout["sel"]], []
    for size in dict.fromkeys(sizes[picks]):
        data, some = raw, [at for at in picks if sizes[at] == size]
        if (sizes != size).any():
            with parsing(), mne.use_log_level("error"):
                names = [raw.ch_names[at] for at in some]
                data = mne.io.read_raw(path, include=names, exclude_after_unique=True)
            some = list(range(len(some)))
        parts.append(_channels(data, some, notes, options, paused * size))
    return merged(parts, [raw.ch_names[at] for at in picks], options)
