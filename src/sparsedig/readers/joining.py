"""Several recordings as the trials of one, with nodes matched by name."""

from collections.abc import Hashable, Sequence

import numpy as np

from sparsedig.errors import InputError, listed
from sparsedig.readers.limits import check_size
from sparsedig.readers.options import option
from sparsedig.recording import Recording
from sparsedig.recording.clock import joined
from sparsedig.recording.transforms import ClockedRecording, skipped_steps


def join(parts: Sequence[Recording], sources: Sequence[str]) -> Recording:
    """Lay recordings end to end. `sources` name them in messages."""
    names = parts[0].names
    blocks = []
    for part, source in zip(parts, sources, strict=True):
        if unshared := set(part.names) ^ set(names):
            raise InputError(
                f"{sources[0]} and {source} are trials of one recording, but only one of them has "
                f"{listed(sorted(unshared, key=str))}. Keep shared columns with "
                f"{option('columns')}."
            )
        same_order = part.names == names
        blocks.append(part.values if same_order else part.values[:, _positions(part, names)])
    offsets = np.cumsum([0] + [len(block) for block in blocks])
    check_size(int(offsets[-1]), len(names), blocks[0].itemsize)
    values = np.concatenate(blocks)
    categories = {}
    for name in {part.names[node] for part in parts for node in part.categories}:
        node = names.index(name)
        categories[node] = _merge_labels(parts, name, np.split(values[:, node], offsets[1:-1]))
    shifted = list(zip(parts, offsets, strict=False))
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return ClockedRecording(
        values,
        names,
        np.concatenate([part.trial_starts + offset for part, offset in shifted]),
        np.concatenate([part.gaps + offset for part, offset in shifted]),
        categories,
        (f"Trials: {len(parts):,} inputs, matched by column name.", *list(notes)[:12]),
        np.concatenate([skipped_steps(part) for part in parts]),
        clock=joined([part.clock for part in parts]),
    )


def _positions(part: Recording, names: Sequence[Hashable]) -> list[int]:
    position = {name: node for node, name in enumerate(part.names)}
    return [position[name] for name in names]


def _merge_labels(
    parts: Sequence[Recording], name: Hashable, columns: list[np.ndarray]
) -> tuple[Hashable, ...]:
    """Recode a node in place, so that a label has one code in every part."""
    own = [part.categories.get(part.names.index(name), ()) for part in parts]
    labels = sorted({label for some in own for label in some}, key=str)
    for column, some in zip(columns, own, strict=True):
        known = ~np.isnan(column)
        if known.any() and not some:
            raise InputError(f"Column {name!r} holds text in one trial and numbers in another.")
        column[known] = np.array([labels.index(label) for label in some])[column[known].astype(int)]
    return tuple(labels)
