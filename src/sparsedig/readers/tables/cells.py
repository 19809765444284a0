"""What the text in a column stands for: numbers, a few states, or neither."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pandas as pd

from sparsedig.errors import InputError, listed, warn
from sparsedig.keywords import option
from sparsedig.readers.options import ReadOptions, several
from sparsedig.readers.tables.units import without_suffixes

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "-nan", "NULL", "null"}
)
# Among words these could be states, so they are missing only among numbers.
MISSING_NUMBER = frozenset({"None", "none", "na", ".", "..", "...", ":"})
MAX_LABELS = 64
ENOUGH_VOTES = 50

_TRUTH = {"true": 1.0, "false": 0.0}
_DRESSING = str.maketrans("−–'’", "--  ", "$€£¥%")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
        r"|[+-]?inf(inity)?",
        re.IGNORECASE,
    )
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Table:
    """Labelled columns, before anything is known of what they mean.

    The index of `frame` counts the rows as they were read, so it survives dropping some.
    """

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    decimal: str | None = None
    labelled: bool = True
    index_columns: int = 0
    place: Callable[[int], str] = field(default="row {}".format)

    def column(self, at: int) -> pd.Series:
        """The column at a position."""
        return self.frame.iloc[:, at]

    def where(self, row: int) -> str:
        """Describe the row at a position, as the user would find it."""
        return self.place(self.frame.index[row])

    def named(self, columns: list[int]) -> str:
        """Describe some columns."""
        return f"column{'s' * (len(columns) > 1)} {listed(self.frame.columns[columns])}"

    def check_filled(self, columns: Iterable[int]) -> None:
        """Refuse an empty cell in a column that says what each row belongs to."""
        for at in columns:
            if (empty := self.column(at).isna().to_numpy()).any():
                raise InputError(
                    f"Column {self.frame.columns[at]!r} is empty in "
                    f"{self.where(int(empty.argmax()))}. Fill it in on every row."
                )


def missing_marks(options: ReadOptions) -> frozenset[str]:
    """Every spelling of a missing value."""
    return MISSING | {str(mark) for mark in several(options.missing)}


def tidy(cell: str) -> str:
    """Give one spelling to texts that look alike, whatever their spaces and Unicode form."""
    return unicodedata.normalize("NFKC", cell).strip()


def number(cell: str, decimal: str) -> float | None:
    """Read a number as a spreadsheet may show it.

    >>> number("1.234,5", ","), number("($1,200)", "."), number("1,5", ".")
    (1234.5, -1200.0, None)
    """
    text = tidy(cell).translate(_DRESSING).strip()
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if not _NUMBER[decimal].fullmatch(text):
        return _TRUTH.get(text.lower())
    group = "," if decimal == "." else "."
    return float(text.replace(group, "").replace(" ", "").replace(",", "."))


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell)) or any(number(cell, m) is not None for m in ".,")


def decimal_mark(cells: Iterable[str], doubted: str = ",") -> str | None:
    """Tell the decimal mark from the cells that allow only one.

    A cell such as 1,234 allows both. If nothing settles it and its mark is `doubted`, refuse.
    """
    votes, unsettled = {".": 0, ",": 0}, None
    for cell in cells:
        if "," in cell or "." in cell:
            marks = [mark for mark in votes if number(cell, mark) is not None]
            if len(marks) == 1:
                votes[marks[0]] += 1
                if votes[marks[0]] == ENOUGH_VOTES:
                    break
            elif marks and any(mark in cell for mark in doubted):
                unsettled = cell
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if unsettled is not None:
        raise InputError(
            f"{unsettled!r} could have a decimal mark or a thousands mark. "
            f"Name the decimal mark, '.' or ',', with {option('decimal')}."
        )
    return None


def is_numeric(column: pd.Series) -> bool:
    """Whether a column's type is one of real numbers."""
    return column.dtype.kind in "biuf"


def holds_words(column: pd.Series) -> bool:
    """Whether the first cells of a column are mostly labels, and not amounts."""
    cells = [] if is_numeric(column) else [str(cell).strip() for cell in column.iloc[:40].dropna()]
    starts = [cell.partition(" ")[0] for cell in cells]
    return 2 * sum(not (each in MISSING_NUMBER or is_number(each)) for each in starts) > len(cells)


def label_codes(column: pd.Series) -> np.ndarray:
    """Number a column's distinct labels from 0, in order of appearance."""
    if column.dtype.kind in "biufM":
        return pd.factorize(column, use_na_sentinel=False)[0]
    return pd.factorize(spellings(column)[0])[0]


def combined(codes: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Number the distinct combinations of some codes, in order of appearance."""
    some = list(codes) or [np.zeros(rows, np.int64)]
    return reduce(lambda one, other: pd.factorize(one * rows + other)[0], some)


def fewest(keys: Sequence[int], enough: Callable[[list[int]], bool]) -> list[int]:
    """Drop each key that the others do without, the last first."""
    kept = list(keys)
    for key in reversed(keys):
        others = [each for each in kept if each != key]
        kept = others if enough(others) else kept
    return kept


def series_names(labels: pd.DataFrame) -> list[Hashable]:
    """Name each row by as few of its labels as tell it from the others."""
    codes, rows = [label_codes(column) for _, column in labels.items()], len(labels)

    def enough(some: list[int]) -> bool:
        return bool(some) and combined((codes[at] for at in some), rows).max() == distinct

    distinct = combined(codes, rows).max()
    labels = labels.iloc[:, fewest(range(len(codes)), enough)]
    if labels.shape[1] == 1 and is_numeric(labels.iloc[:, 0]):
        return labels.iloc[:, 0].tolist()
    texts = labels.astype(object).map(lambda cell: "" if pd.isna(cell) else tidy(str(cell)))
    for name, column in texts.items():
        check_lookalikes(list(column), name)
    # Where no label is left, it was most likely the code NA, which the parser takes for missing.
    return ["_".join(filter(None, parts)) or "NA" for parts in texts.to_numpy()]


def spellings(column: pd.Series, missing: frozenset[str] = MISSING) -> tuple[np.ndarray, list[str]]:
    """Code a column by its distinct texts, in order of appearance, with -1 where it is missing."""
    codes, distinct = pd.factorize(column)
    texts = pd.Series([tidy(str(value)) for value in distinct], dtype=object)
    merged, labels = pd.factorize(texts.mask(texts.isin(missing)))
    return np.append(merged, -1)[codes], list(labels)


def series(
    table: Table, position: int, options: ReadOptions
) -> tuple[np.ndarray, tuple[str, ...] | None] | None:
    """Read a column as numbers, or as codes with their labels. None if it is free text."""
    column = table.column(position)
    if is_numeric(column):
        return _numbers(column, options), None
    if column.dtype.kind == "c":
        raise InputError(f"Column {column.name!r} holds complex values. They must be real.")
    if table.decimal == "," and column.dtype == object:  # the parser has read some cells already
        column = column.map(lambda c: repr(c).replace(".", ",") if type(c) is float else c)
    codes, texts = spellings(column, missing_marks(options))
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _states(codes, texts, column.name)
    bare, scales = without_suffixes(texts, column.name, table.notes)
    decimal = options.decimal or table.decimal or decimal_mark(bare) or "."
    numbers = _read_numbers(bare, decimal)
    # A column that was pasted in keeps its own mark. A few such cells would only be slips.
    if options.decimal is None and 2 * numbers.count(None) > len(numbers):
        others = _read_numbers(bare, "," if decimal == "." else ".")
        numbers = numbers if None in others else others
    is_word = np.array([value is None for value in numbers] + [False])[codes]
    values = np.append(np.array(numbers, float) * scales, np.nan)[codes]
    if not is_word.any():
        return values, None
    few = len(texts) <= min(MAX_LABELS, max(2, len(column) // 2))
    numeric_cells = np.count_nonzero(~np.isnan(values))
    if numeric_cells and (numeric_cells >= is_word.sum() or not few):
        row = int(is_word.argmax())
        raise InputError(
            f"Column {column.name!r} holds {texts[codes[row]]!r} among numbers, in "
            f"{table.where(row)}. Correct it, declare it a missing value with "
            f"{option('missing')}, or leave the column out with {option('exclude')}."
        )
    return _states(codes, texts, column.name) if few else None


def _read_numbers(texts: list[str], decimal: str) -> list[float | None]:
    return [np.nan if text in MISSING_NUMBER else number(text, decimal) for text in texts]


def _states(
    codes: np.ndarray, texts: list[str], column: object
) -> tuple[np.ndarray, tuple[str, ...]]:
    check_lookalikes(texts, column)
    # Sorted labels give the same codes whatever the order of the rows.
    ranks = np.argsort(np.argsort(np.array(texts, dtype=object)))
    return np.append(ranks, np.nan)[codes], tuple(sorted(texts))


def check_lookalikes(labels: list[str], column: object) -> None:
    """Point out labels that are probably one label typed in two ways."""
    seen: dict[str, str] = {}
    for label in labels:
        first = seen.setdefault(label.casefold().rstrip("."), label)
        # Single letters often differ by case on purpose, as alleles do.
        if first != label and len(label) > 2:
            warn(f"Column {column!r} has both {listed([first, label])}, and they are kept apart.")
            return


def _numbers(column: pd.Series, options: ReadOptions) -> np.ndarray:
    if isinstance(column.dtype, np.dtype):
        values = column.to_numpy()
    else:
        values = column.to_numpy(dtype=float, na_value=np.nan)
    marks = [number(str(mark), ".") for mark in several(options.missing)]
    if marks := [mark for mark in marks if mark is not None]:
        return np.where(np.isin(values, marks), np.nan, values)
    return values
