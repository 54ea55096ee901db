"""Parse a column of timestamps in any of their usual spellings.

What one cell leaves open, such as the order of day and month, is settled once for the whole column.
"""

import re
from collections.abc import Sequence
from datetime import datetime

import polars as pl
from dateutil import parser

_DATETIME = pl.Datetime("us")
_MICROSECONDS_PER_SECOND = 1e6
_SECONDS_PER_DAY = 86_400

_ISO = r"^[0-9]{4}-[-0-9 :]{14}(\.[0-9]+)?$"
_ISO_WIDTH = len("2024-01-31 09:30:00")
_TIME_OF_DAY = (
    r"(?i)(?:T|\bat\s|\b)"
    r"(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?:(?<am_or_pm>[ap])\.?m\b\.?)?"
    r"\s*(?:Z|UTC|GMT)?"
    r"(?:(?<offset_sign>[+-])(?<offset_hours>\d\d):?(?<offset_minutes>\d\d)?)?"
)
_ZONE_NAME = r"\(.*\)|\b[A-Z]{1,3}[DES]T$"  # As in "(Greenwich Mean Time)" and "CET".

_YEAR_LAST = re.compile(r"\D*(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(\d\d|\d{4})\D*")
_YEAR_FIRST = re.compile(r"\D*(\d{4})\D+(\d{1,2})\D+(\d{1,2})\D*")
_THREE_NUMBERS = re.compile(r"\d[-/.]\d+[-/.]\d")
_THREE_PAIRS_OF_DIGITS = r"^\d\d[-/.]\d\d[-/.]\d\d$"
_MAX_YEARS_SPANNED = 15

_SPREADSHEET_DAYS = (30_000, 70_000)  # From 1982 to 2091.
_SPREADSHEET_DAY_OF_1970 = 25_569
_MAX_MICROSECONDS = 1e17  # About the year 5100.


class AmbiguousDates(ValueError):
    """A column's dates read as well day first as month first, and `example` is one whose meaning differs."""

    def __init__(self, example: str) -> None:
        super().__init__(f"dates such as {example!r} could be day first or month first")
        self.example = example


def parse_timestamps(cells: pl.Series, day_first: bool | None) -> pl.Series:
    """Return each cell's time: in UTC where it has an offset, and null where it is no time.

    If `day_first` is None, the order is worked out from the column, and `AmbiguousDates` is raised if it can't be.
    """
    if cells.dtype != pl.String:
        return cells.cast(_DATETIME)

    iso_times = _parse_iso(cells)
    if iso_times.null_count() == cells.null_count():
        return iso_times

    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.count() > cells.count() / 2:
        rounded_by_spreadsheet = cells.str.contains("E+", literal=True)
        return _parse_numbers(numbers.set(rounded_by_spreadsheet, None))

    dates = cells.str.replace(_TIME_OF_DAY, " ").str.replace(_ZONE_NAME, "").str.strip_chars(" ,")
    return _parse_dates(dates, day_first) + _time_since_midnight(cells)


def _parse_iso(cells: pl.Series) -> pl.Series:
    """Parse the cells that are written as `2024-01-31 09:30:00`, with or without a fraction of a second.

    The fraction is parsed apart, since Polars parses a fixed width several times as fast as a varying one.
    """
    text = pl.first()
    whole_seconds = text.str.head(_ISO_WIDTH).str.to_datetime(
        "%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False
    )
    fraction = text.str.slice(_ISO_WIDTH).cast(pl.Float64, strict=False).fill_null(0)
    times = pl.when(text.str.contains(_ISO)).then(whole_seconds + _as_duration(fraction))
    return cells.to_frame().lazy().select(times).collect(engine="streaming").to_series()


def _as_duration(seconds: pl.Expr) -> pl.Expr:
    return (seconds * _MICROSECONDS_PER_SECOND).round().cast(pl.Duration("us"))


def _parse_numbers(numbers: pl.Series) -> pl.Series:
    """Read numbers as a spreadsheet's days if they all could be, and else as seconds or a finer unit since 1970.

    Any other count, such as a serial number, gives meaningless times that are still in the right order.
    """
    is_finite = numbers.is_finite().fill_null(False)
    numbers = numbers.set(~is_finite, None)
    if numbers.is_between(*_SPREADSHEET_DAYS).all():
        seconds = ((numbers - _SPREADSHEET_DAY_OF_1970) * _SECONDS_PER_DAY).round(3)
    else:
        seconds = numbers
    microseconds = seconds * _MICROSECONDS_PER_SECOND
    while (microseconds.abs() > _MAX_MICROSECONDS).any():  # The unit was a thousand times finer than supposed.
        microseconds /= 1000
    return microseconds.round().cast(pl.Int64).cast(_DATETIME)


def _time_since_midnight(cells: pl.Series) -> pl.Series:
    """Return each cell's time of day less its offset from UTC: zero if it has none, and null if it is impossible."""

    def number(part: str) -> pl.Expr:
        return pl.col(part).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    hour = number("hour")
    minute = number("minute")
    second = number("second")
    is_possible = (hour <= 24) & (minute < 60) & (second < 61)

    am_or_pm = pl.col("am_or_pm").str.to_lowercase()
    hour_of_day = pl.when(am_or_pm == "a").then(hour % 12).when(am_or_pm == "p").then(hour % 12 + 12).otherwise(hour)
    offset_size = number("offset_hours") * 3600 + number("offset_minutes") * 60
    offset = pl.when(pl.col("offset_sign") == "-").then(-offset_size).otherwise(offset_size)
    seconds = pl.when(is_possible).then(hour_of_day * 3600 + minute * 60 + second - offset)

    parts = cells.str.extract_groups(_TIME_OF_DAY).struct.unnest()
    return parts.select(_as_duration(seconds)).to_series()


def _parse_dates(dates: pl.Series, day_first: bool | None) -> pl.Series:
    """Return the midnight that starts each date, or null. Each distinct date is parsed only once."""
    distinct = dates.drop_nulls().unique().sort().to_list()
    parsed = _parse_in_likelier_order(distinct) if day_first is None else _parse_in_order(distinct, day_first)
    midnights = dates.replace_strict(parsed, default=None, return_dtype=_DATETIME)

    if dates.str.contains(_THREE_PAIRS_OF_DIGITS).all():
        # If the years lie too far apart they are really days, of dates that are written year first, as 24/01/31.
        years = midnights.dt.year()
        if years.n_unique() > 1:
            is_too_late = (years - years.min() > _MAX_YEARS_SPANNED).fill_null(False)
            midnights = midnights.set(is_too_late, None)
    return midnights


def _parse_in_order(dates: Sequence[str], day_first: bool) -> dict[str, datetime | None]:
    return {date: _parse_date(date, day_first) for date in dates}


def _parse_in_likelier_order(dates: Sequence[str]) -> dict[str, datetime | None]:
    """Parse all the dates in one order of day and month: the one that reads more of them."""
    as_day_first = _parse_in_order(dates, day_first=True)
    as_month_first = _parse_in_order(dates, day_first=False)
    unread_day_first = list(as_day_first.values()).count(None)
    unread_month_first = list(as_month_first.values()).count(None)
    if unread_day_first < unread_month_first:
        return as_day_first
    if unread_day_first == unread_month_first:
        differing = [date for date in dates if as_day_first[date] != as_month_first[date]]
        if differing:
            raise AmbiguousDates(differing[0])
    return as_month_first


def _parse_date(text: str, day_first: bool) -> datetime | None:
    """Parse one date, or return None. A date with dots, as 01.02.2024, is always taken day first."""
    try:
        if match := _YEAR_LAST.fullmatch(text):
            first, separator, second, year = match.groups()
            century = 2000 if len(year) == 2 else 0
            if day_first or separator == ".":
                return datetime(century + int(year), month=int(second), day=int(first))
            return datetime(century + int(year), month=int(first), day=int(second))
        if match := _YEAR_FIRST.fullmatch(text):
            year, month, day = match.groups()
            return datetime(int(year), int(month), int(day))
        if _THREE_NUMBERS.search(text):  # dateutil would pick their order afresh for each row.
            return None
        return _parse_worded_date(text)
    except (ValueError, OverflowError):
        return None


def _parse_worded_date(text: str) -> datetime | None:
    """Parse a date such as "3 March 2024", or return None if it lacks its day, month or year.

    dateutil takes a missing part from its default, so two different defaults show that one is missing.
    """
    with_one_default = parser.parse(text, default=datetime(2000, 1, 1), ignoretz=True)
    with_another_default = parser.parse(text, default=datetime(2004, 3, 2), ignoretz=True)
    return with_one_default if with_one_default == with_another_default else None
