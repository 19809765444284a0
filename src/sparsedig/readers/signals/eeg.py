"""MNE's objects, and the EDF, BDF, FIF, BrainVision and EEGLAB files that it reads."""

import gzip
import re
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sparsedig.errors import InputError, import_extra
from sparsedig.readers.limits import check_size, parsing
from sparsedig.readers.options import SAMPLED, ReadOptions, chosen_or_usable
from sparsedig.readers.signals.arrays import from_array
from sparsedig.readers.signals.matlab_tags import check_matlab
from sparsedig.readers.signals.sampled import merged, sampled
from sparsedig.recording import Recording

# How MNE, EEGLAB and BrainVision mark the place where two stretches were joined.
_BOUNDARY = re.compile("(bad )?boundary|edge|new segment", re.IGNORECASE)
_TRIGGER = re.compile(r"(trig(ger)?|status|sti|markers?|events?)[ _]?\d*", re.IGNORECASE)


def from_mne(data: Any, options: ReadOptions) -> Recording:
    """Read continuous, epoched or averaged data. Bad spans are missing."""
    options.allow(SAMPLED, "MNE data")
    return _channels(data, *_picks(data, options), options)


def read_eeg(path: Path, options: ReadOptions) -> Recording:
    """Read a file through MNE, which loads no samples until their number is checked."""
    mne, name = import_extra("mne", "eeg"), path.name.lower()
    if name.endswith(".set"):
        check_matlab(path)
    if name.endswith((".fif", ".gz")):
        _check_fif(path)
    with parsing(), mne.use_log_level("error"):
        if re.search(r"[-_]epo\.fif", name):
            data = mne.read_epochs(path, preload=False)
        elif name.endswith(("df", "hdr", ".fif", ".gz")):
            data = mne.io.read_raw(path)
        else:
            try:
                data = mne.io.read_raw_eeglab(path)
            except TypeError:  # MNE's way to say that the file holds epochs
                data = mne.read_epochs_eeglab(path)
    return _from_edf(mne, data, path, options) if name.endswith("df") else from_mne(data, options)


def _check_fif(path: Path) -> None:
    """Follow the chain of tags. MNE would go round a loop, and read a file that breaks off."""
    place, seen = 0, set()
    with parsing(), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        while place >= 0:
            seen.add(file.seek(place))
            tag = file.read(16)
            _, _, size, link = struct.unpack(">4i", tag.ljust(16, b"\xff"))
            place = link or place + 16 + size
            if len(tag) < 16 or size < 0 or place in seen:
                raise InputError("The file breaks off, or is damaged. Copy or save it again.")


def _picks(data: Any, options: ReadOptions) -> tuple[list[int], list[str]]:
    names = data.ch_names
    kinds = zip(names, data.get_channel_types(), strict=True)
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
            raise InputError("The file is shorter than its header says, so it is damaged.")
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
