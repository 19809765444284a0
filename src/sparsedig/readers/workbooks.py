"""Spreadsheets and Parquet files."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sparsedig.errors import InputError, import_extra, listed
from sparsedig.readers.cells import Table, is_number, missing_marks
from sparsedig.readers.headers import find_heading, headed
from sparsedig.readers.limits import check_shape, check_size
from sparsedig.readers.options import ReadOptions, find, option
from sparsedig.readers.tables import from_frame, from_table
from sparsedig.recording import Recording

SAMPLE_ROWS = 100
CELL_BYTES = 32


@dataclass(frozen=True)
class Sheet(Table):
    """A table whose rows are numbered as a spreadsheet shows them."""

    def where(self, row: int) -> str:
        return f"row {self.frame.index[row] + 1} of the sheet"


def read_workbook(path: Path, options: ReadOptions) -> Recording:
    """Read the sheet that is asked for, or the only one that holds a table of numbers."""
    import_extra("python_calamine", "excel")
    _check_extent(path)
    with pd.ExcelFile(path, engine="calamine") as book:
        names = book.sheet_names
        if isinstance(options.sheet, int) and 0 <= options.sheet < len(names):
            names = [names[options.sheet]]
        elif options.sheet is not None:
            names = [names[find(names, options.sheet, "sheet")]]
        missing = list(missing_marks(options))
        sheets = pd.read_excel(
            book, names, header=None, dtype=object, na_values=missing, keep_default_na=False
        )
    sheets = {name: grid.iloc[options.skip_rows :] for name, grid in sheets.items()}
    samples = {name: _sample(grid) for name, grid in sheets.items()}
    tables = [name for name, rows in samples.items() if _holds_numbers(rows)] or names
    if len(tables) > 1:
        raise InputError(f"Pick one of the sheets {listed(tables)} with {option('sheet')}.")
    grid, sample = sheets[tables[0]], samples[tables[0]]
    if sample.empty:
        raise InputError(f"Sheet {tables[0]!r} is empty.")
    heading = find_heading(sample.to_numpy().tolist(), options)
    if heading.start == len(sample):
        raise InputError(f"Sheet {tables[0]!r} has a header, but no rows of data.")
    frame = grid.loc[sample.index[heading.start] :].infer_objects()
    table = Sheet(frame, [f"Sheet: {tables[0]!r}.", *heading.notes])
    return from_table(headed(table, heading.names), options)


def read_parquet(path: Path, options: ReadOptions) -> Recording:
    """Read a Parquet file, after checking the size that its footer states."""
    with import_extra("pyarrow.parquet", "parquet").ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns, 8)
        return from_frame(file.read().to_pandas(date_as_object=False), options)


def _check_extent(path: Path) -> None:
    """The parser makes room for a sheet's whole rectangle, which one stray cell can make vast."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/sheet"):
                with archive.open(name) as sheet:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                if corner:
                    letters = enumerate(reversed(corner[1]))
                    columns = sum((letter - 64) * 26**place for place, letter in letters)
                    check_shape((int(corner[2]), columns), CELL_BYTES)


def _sample(grid: pd.DataFrame) -> pd.DataFrame:
    """The first rows that hold anything, as text."""
    rows = grid.dropna(how="all").iloc[:SAMPLE_ROWS]
    return rows.map(lambda cell: "" if pd.isna(cell) else str(cell).strip())


def _holds_numbers(sample: pd.DataFrame) -> bool:
    return sum(any(map(is_number, row)) for row in sample.to_numpy()) >= max(3, len(sample) / 2)
