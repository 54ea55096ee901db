"""Timestamps in their usual spellings."""

import re
from datetime import datetime

import polars as pl
from dateutil import parser

_CLOCK = (
    r"(?i)(?:T|\bat\s|\b)(?<h>\d{1,2}):(?<m>\d\d)(?::(?<s>\d\d(?:[.,]\d+)?))?\s*(?:(?<half>[ap])\.?m\b\.?)?"
    r"\s*(?:Z|UTC|GMT)?(?:(?<sign>[+-])(?<zh>\d\d):?(?<zm>\d\d)?)?"
)
_TIME = pl.Datetime("us")


class AmbiguousDates(ValueError):
    def __init__(self, example: str) -> None:
        super().__init__(f"dates such as {example!r} could be day first or month first")
        self.example = example


def parse_timestamps(cells: pl.Series, day_first: bool | None) -> pl.Series:
    """UTC where there is an offset, and null where a cell is no time."""
    if cells.dtype != pl.String:
        return cells.cast(_TIME)
    text = pl.first()  # Polars parses a fixed width several times as fast as one with optional fractions.
    whole = text.str.head(19).str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False)
    fraction = (text.str.slice(19).cast(pl.Float64, strict=False) * 1e6).round().fill_null(0).cast(pl.Duration("us"))
    iso = pl.when(text.str.contains(r"^[0-9]{4}-[-0-9 :]{14}(\.[0-9]+)?$")).then(whole + fraction)
    quick = cells.to_frame().lazy().select(iso).collect(engine="streaming").to_series()
    if quick.null_count() == cells.null_count():
        return quick
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.count() > cells.count() / 2:
        return _from_numbers(numbers.set(cells.str.contains("E+", literal=True), None))  # A spreadsheet's rounding.
    days = cells.str.replace(_CLOCK, " ").str.replace(r"\(.*\)|\b[A-Z]{1,3}[DES]T$", "").str.strip_chars(" ,")
    clock = cells.str.extract_groups(_CLOCK).struct.unnest()
    h, m, s, zh, zm = (
        pl.col(part).str.replace(",", ".").cast(pl.Float64).fill_null(0) for part in ("h", "m", "s", "zh", "zm")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(h).otherwise(h % 12 + 12 * (half == "p"))
    offset = (zh * 3600 + zm * 60) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = pl.when(h <= 24, m < 60, s < 61).then(hour * 3600 + m * 60 + s - offset)
    midnight = days.replace_strict(
        _calendar(days.drop_nulls().unique().sort().to_list(), day_first), default=None, return_dtype=_TIME
    )
    if days.str.contains(r"^\d\d[-/.]\d\d[-/.]\d\d$").all() and midnight.dt.year().n_unique() > 1:
        years = midnight.dt.year()  # Years that far apart are days: the dates are written year first.
        midnight = midnight.set((years - years.min() > 15).fill_null(False), None)
    return midnight + clock.select((seconds * 1e6).round().cast(pl.Duration("us"))).to_series()


def _from_numbers(numbers: pl.Series) -> pl.Series:
    """A spreadsheet's day numbers; else seconds since 1970, or their thousandths. Any count keeps its order."""
    numbers = numbers.set(~numbers.is_finite().fill_null(False), None)
    if numbers.is_between(30_000, 70_000).all():
        numbers = ((numbers - 25_569) * 86_400).round(3)
    numbers *= 1e6
    while (numbers.abs() > 1e17).any():
        numbers /= 1000
    return numbers.round().cast(pl.Int64).cast(_TIME)


def _calendar(days: list[str], day_first: bool | None) -> dict[str, datetime | None]:
    """One order of day and month for the whole column: the one that reads more of it."""
    if day_first is not None:
        return {day: _day(day, day_first) for day in days}
    dmy, mdy = ({day: _day(day, first) for day in days} for first in (True, False))
    unread_dmy, unread_mdy = (list(reading.values()).count(None) for reading in (dmy, mdy))
    if unread_dmy == unread_mdy and (differing := [day for day in days if dmy[day] != mdy[day]]):
        raise AmbiguousDates(differing[0])
    return dmy if unread_dmy < unread_mdy else mdy


def _day(text: str, day_first: bool) -> datetime | None:
    try:
        if parts := re.fullmatch(r"\D*(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(\d\d|\d{4})\D*", text):
            first, mark, second, year = parts.groups()
            day, month = (first, second) if day_first or mark == "." else (second, first)
            return datetime(int(year) + 2000 * (len(year) == 2), int(month), int(day))
        if parts := re.fullmatch(r"\D*(\d{4})\D+(\d{1,2})\D+(\d{1,2})\D*", text):
            year, month, day = parts.groups()
            return datetime(int(year), int(month), int(day))
        if re.search(r"\d[-/.]\d+[-/.]\d", text):  # dateutil would pick the order afresh for each row.
            return None
        # A date that lacks a part takes it from the default, so two defaults show that up.
        one, other = (
            parser.parse(text, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), ignoretz=True) for n in (0, 1)
        )
    except (ValueError, OverflowError):
        return None
    return one if one == other else None
