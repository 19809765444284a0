"""Spreadsheets and Parquet files."""

import re
import zipfile
from pathlib import Path

import pandas as pd

from sparsedig.errors import InputError, import_extra, listed
from sparsedig.keywords import option
from sparsedig.readers.limits import check_shape, check_size, parsing
from sparsedig.readers.options import ReadOptions, find
from sparsedig.readers.tables.cells import Table, is_number, missing_marks
from sparsedig.readers.tables.frames import from_frame, from_table
from sparsedig.readers.tables.headers import find_heading, headed
from sparsedig.recording import Recording

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SAMPLE_ROWS = 100
CELL_BYTES = 32


def load_sheets(path: Path, sheet: str | int | None, missing: list[str]) -> dict[str, pd.DataFrame]:
    """The cells of one sheet, or of all."""
    import_extra("python_calamine", "excel")
    with parsing():
        _check_extent(path)
        with pd.ExcelFile(path, engine="calamine") as book:
            names = book.sheet_names
            if sheet is not None:
                at = sheet if sheet in range(len(names)) else find(names, sheet, "sheet")
                names = [names[at]]
            return pd.read_excel(
                book, names, header=None, dtype=object, na_values=missing, keep_default_na=False
            )


def read_workbook(path: Path, options: ReadOptions) -> Recording:
    """Read the sheet that is asked for, or the only one that holds a table of numbers."""
    sheets = load_sheets(path, options.sheet, list(missing_marks(options)))
    sheets = {name: grid.iloc[options.skip_rows :] for name, grid in sheets.items()}
    samples = {name: _sample(grid) for name, grid in sheets.items()}
    tables = [name for name, rows in samples.items() if _holds_numbers(rows)] or list(sheets)
    if len(tables) != 1:
        raise InputError(f"Pick one of the sheets {listed(tables)} with {option('sheet')}.")
    grid, sample = sheets[tables[0]], samples[tables[0]]
    if sample.empty:
        raise InputError(f"Sheet {tables[0]!r} is empty.")
    heading = find_heading(sample.to_numpy().tolist(), options)
    frame = grid.loc[sample.index[heading.start] :].infer_objects()
    notes = [f"Sheet: {tables[0]!r}.", *heading.notes]
    table = Table(frame, notes, place=lambda row: f"row {row + 1} of the sheet")
    return from_table(headed(table, heading.names), options)


def read_parquet(path: Path, options: ReadOptions) -> Recording:
    """Read a Parquet file, after checking the size that its footer states."""
    with parsing(), import_extra("pyarrow.parquet", "parquet").ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns, 8, options.any_width)
        frame = file.read().to_pandas(date_as_object=False)
    return from_frame(frame, options)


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
