"""Dates and times of day in their usual spellings."""

import re
import zoneinfo
from collections.abc import Callable
from datetime import datetime

import numpy as np
import pandas as pd

from sparsedig.errors import InputError
from sparsedig.keywords import either, option
from sparsedig.readers.options import ReadOptions
from sparsedig.readers.tables.cells import Table, missing_marks, spellings, tidy

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = re.compile(r"^(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?!\d),?")
_TIME_OF_DAY = re.compile(r"\d{1,3}:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m)?$", re.IGNORECASE)
_ZONE = re.compile(r"(:\d\d(?:\.\d+| [AP]M)?) ?([A-Z]{3,4})(?= \d{4}$|$)")
_FULL_YEAR = re.compile(r"^[^:]*\d{4}| \d{4}$")
_DATE = re.compile(
    rf"\d{{4}}([./-])\d\d?\1\d\d?|\d{{4}}[/-]\d\d?$|\d\d?[/-]\d{{4}}$|\d{{8}}[T ]\d\d"
    rf"|\d{{4}}[ :-]?([qmw]\d\d?|[sh][12])$|q[1-4][ -]\d{{4}}$|(19|20)\d\d[/-](19|20)\d\d$"
    rf"|([a-z]{{3,9}},? )?(\d\d?\.?[ /-]?{_MONTH},?[ /-]?\d\d|{_MONTH} \d\d?,? \d\d)"
    rf"|{_MONTH}[ -]\d{{4}}$|\d{{4}}[ -]{_MONTH}"
    # "marker 10" also starts like a month.
    rf"|(?=\w{{3,4}}\b|\w*(uary|march|april|august|ber)\b){_MONTH}[ -]\d\d$",
    re.IGNORECASE,
)
# Spellings that pandas reads wrongly or not at all, and what to hand it instead.
_SPELLINGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"^(\d{4})[ :-]?q([1-4])$": lambda match: f"{match[1]}-{3 * int(match[2]) - 2}-01",
    r"^q([1-4])[ -](\d{4})$": lambda match: f"{match[2]}-{3 * int(match[1]) - 2}-01",
    r"^(\d{4})[ :-]?[sh]([12])$": lambda match: f"{match[1]}-{6 * int(match[2]) - 5}-01",
    r"(\d:\d\d(?:\.\d+)? ?[+-]\d\d:?\d\d)(?: [a-z]{3,4}|\[.*\])$": r"\1",
    r"^(\d{4})[ :-]?m(\d\d?)$": r"\1-\2-01",
    r"^(\d\d?)[/-](\d{4})$": r"\2-\1-01",
    rf"^({_MONTH})[ -](\d\d)$": lambda match: f"1 {match[1]} {_full_year(match[2])}",
}


def is_date(cell: str) -> bool:
    """Whether a cell is spelled like a date or a time of day.

    >>> [is_date(cell) for cell in ("Jan 1 2000", "2020Q3", "1.2.2020", "2020", "March")]
    [True, True, True, False, False]
    """
    return bool(_DATE.match(cell) or _YEAR_LAST.match(cell) or _TIME_OF_DAY.match(cell))


def holds_dates(column: pd.Series) -> bool:
    """Whether a column is one of dates, times or durations, by its type or its first cells."""
    if column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    cells = [tidy(str(cell)) for cell in column.iloc[:1000].dropna().iloc[:20]]
    return 2 * sum(map(is_date, cells)) > len(cells)


def parse_dates(table: Table, position: int, options: ReadOptions) -> pd.Index:
    """Read a column as dates, or as durations for times of day. NaT is missing."""
    column = table.column(position)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind in "Mm":
        return pd.Index(column)
    if re.match(r"\d{4}-\d\d-\d\d", str(column.iloc[0])):
        # The common case, without a look at each cell from Python.
        whole = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
        if whole.dtype.kind == "M" and not whole.hasnans:
            return _in_own_zone(whole.dt.tz_convert(None).to_numpy(), str(column.iloc[0]))
    codes, distinct = spellings(column, missing_marks(options))
    if not distinct:
        return pd.DatetimeIndex([None] * len(column))
    texts = pd.Series(distinct, dtype=object)
    if _ZONE.search(distinct[0]):
        offsets = _zone_offsets(set(texts.str.extract(_ZONE)[1].dropna()))
        texts = texts.str.replace(_ZONE, lambda m: f"{m[1]} {offsets.get(m[2], '?')}", regex=True)
    if _TIME_OF_DAY.match(distinct[0]):
        stamps = _times_of_day(texts)
    elif _YEAR_LAST.match(distinct[0]):
        stamps = _year_last(texts, table, options)
    elif all(map(_is_split_year, distinct)):
        stamps = pd.to_datetime(texts.str[:4], format="%Y").to_numpy()
    elif re.match(r"\d{4}-?W\d", distinct[0]):
        mondays = texts.str.replace("-", "") + "-1"
        stamps = pd.to_datetime(mondays, format="%GW%V-%u", errors="coerce").to_numpy()
    else:
        for pattern, spelling in _SPELLINGS.items():
            if re.search(pattern, distinct[0], re.IGNORECASE):
                texts = texts.str.replace(pattern, spelling, case=False, regex=True)
        stamps = _unambiguous(texts)
    if (unread := np.flatnonzero(np.isnat(stamps))).size:
        raise InputError(
            f"Column {column.name!r} holds {distinct[unread[0]]!r} among dates, in "
            f"{table.where(int(np.argmax(codes == unread[0])))}. Correct it, or read the rows "
            f"in their order with {option('time', False)}."
        )
    stamps = np.append(stamps, np.array("NaT", stamps.dtype))[codes]
    is_short = stamps.dtype.kind == "M" and not _FULL_YEAR.search(distinct[0])
    if is_short and codes.min() >= 0:
        stamps = _in_one_run_of_years(stamps)
    return _in_own_zone(stamps, texts[0])


def _is_split_year(text: str) -> bool:
    """Whether a text is like 2019/20, a financial or school year."""
    years = re.fullmatch(r"([12]\d{3})[/-](?:\d\d)?(\d\d)", text)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def _in_own_zone(stamps: np.ndarray, first: str) -> pd.Index:
    """Show stamps in UTC at the offset of the first, as the user knows them."""
    offset = re.search(r":\d\d(?:\.\d+| [AP]M)? ?([+-][01]\d):?([0-5]\d)\b", first)
    if not offset or stamps.dtype.kind != "M":
        return pd.Index(stamps)
    return pd.DatetimeIndex(stamps, tz="UTC").tz_convert(":".join(offset.groups()))


def _zone_offsets(names: set[str]) -> dict[str, str]:
    """The offsets of abbreviations such as CET and CEST, in the zones that use most of them."""
    zones = []
    for zone in map(zoneinfo.ZoneInfo, sorted(zoneinfo.available_timezones())):
        seasons = [datetime(2020, month, 1, tzinfo=zone) for month in (1, 7)]
        zones.append({f"{at:%Z}": f"{at:%z}" for at in seasons if at.tzname() in names})
    ranked = sorted(filter(None, zones), key=lambda used: (len(used), zones.count(used)))
    return {name: offset for used in ranked for name, offset in used.items()}


def _in_one_run_of_years(stamps: np.ndarray) -> np.ndarray:
    """Choose centuries for years of two digits, so that they follow on and end by 2049."""
    months = stamps.astype("M8[M]")
    years = months.astype(int) // 12
    run = np.unwrap(years, period=100)
    if len(set(np.sign(np.diff(run))) - {0}) > 1:
        # Out of order, they begin after the longest stretch that the century lacks.
        held = np.unique(years % 100)
        first = held[np.diff(held, prepend=held[-1] - 100).argmax()]
        run = first + (years - first) % 100
    run += (2049 - 1970 - run.max()) // 100 * 100
    return (months + 12 * (run - years)).astype(stamps.dtype) + (stamps - months)


def dates_from_numbers(numbers: np.ndarray, name: str) -> np.ndarray:
    """Recognise 20240131, 202401, spreadsheet days and Unix time. Other numbers stay as they are.

    Without this, the end of every month and every weekend would look like a gap.
    """
    low, high = numbers.min(), numbers.max()
    named_date = "date" in name or "month" in name
    for first, last, layout in ((1500_01_01, 2200_00_00, "%Y%m%d"), (1500_01, 2200_00, "%Y%m")):
        # A count of samples passes through these ranges too, so six digits need the name.
        if first <= low and high < last and (named_date or layout == "%Y%m%d"):
            digits = numbers.astype(np.int64)
            dates = pd.to_datetime(digits.astype(str), format=layout, errors="coerce")
            if (digits == numbers).all() and not dates.hasnans:
                return dates.to_numpy()
    if named_date and low > 10_000 and high < 80_000:
        return np.datetime64("1899-12-30") + np.rint(numbers * 864e5).astype("m8[ms]")
    for per_second in (1, 1000):
        if low > 3e8 * per_second and high < 4e9 * per_second:
            return np.rint(numbers * (1e6 / per_second)).astype(np.int64).astype("M8[us]")
    return numbers


def _full_year(digits: str) -> str:
    return digits if len(digits) == 4 else ("19" if digits >= "69" else "20") + digits


def _unambiguous(texts: pd.Series) -> np.ndarray:
    """Parse dates that start with the year or name the month."""
    stamps = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    if stamps.hasnans:
        dated = texts.where(texts.map(lambda text: bool(_DATE.match(text))))
        # The lenient parser would turn the impossible 2020-13-01 into 13 January.
        possible = dated.mask(texts.str.match(r"\d{4}[./-](1[3-9]|[2-9]\d)"))
        stamps = pd.to_datetime(possible, format="mixed", errors="coerce", utc=True)
    return stamps.dt.tz_convert(None).to_numpy()


def _times_of_day(texts: pd.Series) -> np.ndarray:
    texts = texts.str.replace(",", ".")
    if texts[0].lower().endswith("m"):
        return _unambiguous("1970-01-01 " + texts) - np.datetime64("1970-01-01")
    # 14:30 lacks its seconds, and 14:30.5 its hours.
    texts = texts.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
    texts = texts.str.replace(r"^(\d+:\d\d\.\d+)$", r"0:\1", regex=True)
    return pd.to_timedelta(texts, errors="coerce").to_numpy()


def _year_last(texts: pd.Series, table: Table, options: ReadOptions) -> np.ndarray:
    """Parse dates such as 01/02/2020, in the one order of day and month that the column allows."""

    def reading(day_first: bool) -> np.ndarray:
        day, month = (1, 3) if day_first else (3, 1)

        def year_first(match: re.Match[str]) -> str:
            return f"{_full_year(match[4])}-{match[month]:0>2}-{match[day]:0>2}"

        return _unambiguous(texts.str.replace(_YEAR_LAST, year_first, regex=True))

    def gaps(stamps: np.ndarray) -> int:
        steps = np.sort(np.diff(np.sort(stamps)))
        return int(np.sum(steps > 1.5 * steps[(len(steps) - 1) // 2])) if len(steps) else 0

    if options.day_first is not None:
        return reading(options.day_first)
    parts = texts.str.extract(_YEAR_LAST).dropna()
    days, months = (int((parts[group].astype(int) > 12).sum()) for group in (0, 2))
    # Nobody writes the month first with dots.
    if days or months or parts[1].iloc[0] == ".":
        day_first = days >= months
    else:
        by_day, by_month = reading(True), reading(False)
        # Read the wrong way round, a monthly series jumps at the end of every year.
        fewer, more = sorted([gaps(by_day), gaps(by_month)])
        day_first = gaps(by_day) == fewer
        if more <= 3 * fewer and (by_day != by_month).any():
            raise InputError(
                f"In dates such as {texts[int(np.argmax(by_day != by_month))]!r}, either the day "
                f"or the month could come first. Say which with {either('day_first')}."
            )
    table.notes.append(f"Dates are read with the {'day' if day_first else 'month'} first.")
    return reading(day_first)
