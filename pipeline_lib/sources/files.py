"""Read the columns that we want from a CSV, TSV, xlsx or Parquet file, as people really save them."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import fastexcel
import polars as pl

from pipeline_lib.core.messages import UserError, note, some
from pipeline_lib.course.limits import check_limit
from pipeline_lib.sources.columns import Columns, Grid, normalise_heading
from pipeline_lib.sources.delimited import read_delimited
from pipeline_lib.sources.workbook import read_workbook

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
FRAME = Path("The frame")
"""Stands for a file's name in messages about a table that is in memory."""


def read_file(path: Path, columns: Columns, encoding: str | None = None) -> pl.DataFrame:
    """Return the wanted columns as trimmed text, null where blank, with `row` as a spreadsheet would number it.

    Parquet's dates stay dates. Empty rows and repeats of the header are left out. Where `timestamp` is optional, a
    column headed "time" may also be returned, as `time_of_day`.
    """
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UserError(f"{path} is not a table that kt4eqg reads. Save it as {some(SUFFIXES)}.")
    try:
        if suffix == ".xlsx":
            grid = read_workbook(path, columns)
        elif suffix == ".parquet":
            grid = _read_parquet(path)
        else:
            grid = read_delimited(path, columns, encoding)
    except (pl.exceptions.PolarsError, fastexcel.FastExcelError, csv.Error) as error:
        raise UserError(f"{path} can't be read as {path.suffix}: {error}") from None
    return _select_columns(grid, columns, path)


def read_frame(frame: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """Do what `read_file` does, for a table that is already in memory."""
    return _select_columns(_grid_of(frame), columns, FRAME)


def _read_parquet(path: Path) -> Grid:
    row_count = pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
    check_limit("answers", row_count, path)
    return _grid_of(pl.read_parquet(path, glob=False))


def _grid_of(frame: pl.DataFrame) -> Grid:
    """Name the columns by position, since Polars would take a heading such as `*` for a pattern."""
    cells = frame.rename({heading: f"c{position}" for position, heading in enumerate(frame.columns)})
    return Grid(header=frame.columns, cells=cells, first_row=1)


def _select_columns(grid: Grid, columns: Columns, path: Path) -> pl.DataFrame:
    """Make the table that `read_file` describes from a file's grid."""
    positions = _locate_columns(grid.header, columns, path)
    unused = [heading for position, heading in enumerate(grid.header) if heading and position not in positions.values()]
    if unused:
        note(f"{path}: not using the columns {some(unused)}.")

    _check_plain_values(grid, positions, path)
    table = grid.cells.select(
        _as_text(grid.cells.to_series(position)).alias(column) for column, position in positions.items()
    )
    check_limit("characters in a cell", _longest_cell(table), path)

    headings = {column: str(grid.header[positions[column]]).strip() for column in columns.required}
    repeats_header = pl.all_horizontal(pl.col(column).eq_missing(heading) for column, heading in headings.items())
    is_empty = pl.all_horizontal(pl.exclude("row").is_null())
    return table.with_row_index("row", grid.first_row).filter(~is_empty, ~repeats_header)


def _locate_columns(header: Sequence[object], columns: Columns, path: Path) -> dict[str, int]:
    """Map each column that will be read to its position. A missing required column, or a repeated one, is refused."""
    found = columns.find(header)
    missing = [column for column in columns.required if column not in found]
    if missing:
        raise UserError(
            f"{path} has no column {some(missing)}; its header is {some(header, 20)}. Rename the column, or "
            f"map it in course.yaml beside the file, as `columns: {{{missing[0]}: Your name}}`."
        )
    positions = {}
    for column, matches in found.items():
        if len(matches) > 1:
            raise UserError(f"{path} has {len(matches)} columns called {header[matches[0]]!r}. Keep one for {column}.")
        positions[column] = matches[0]

    if "timestamp" in columns.optional:
        time_position = _time_of_day_position(header, positions)
        if time_position is not None:
            positions["time_of_day"] = time_position
    return positions


def _time_of_day_position(header: Sequence[object], positions: Mapping[str, int]) -> int | None:
    """Find a spare column headed "time", unless the timestamp's own heading says that it is more than a date."""
    headings = [normalise_heading(cell) for cell in header]
    if "timestamp" in positions and headings[positions["timestamp"]] != "date":
        return None
    for position, heading in enumerate(headings):
        if heading == "time" and position not in positions.values():
            return position
    return None


def _check_plain_values(grid: Grid, positions: Mapping[str, int], path: Path) -> None:
    """Refuse the types that Parquet and frames can hold but that have no one spelling as text."""
    for column, position in positions.items():
        dtype = grid.cells.dtypes[position]
        if dtype.is_nested() or dtype in (pl.Duration, pl.Binary):
            heading = grid.header[position]
            raise UserError(f"{path}: the column {heading!r} holds {dtype}. Give one plain value a row for {column}.")


def _as_text(column: pl.Series) -> pl.Expr:
    """Return an expression for the column as trimmed text, null where blank. Dates are left as they are."""
    cells = pl.col(column.name)
    if column.dtype in (pl.Date, pl.Datetime):
        return cells
    if column.dtype.is_float():  # These are often whole numbers that a missing value turned into floats.
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    trimmed = cells.cast(pl.String).str.strip_chars()
    return pl.when(trimmed != "").then(trimmed)


def _longest_cell(table: pl.DataFrame) -> int:
    """Count the characters in the table's longest text cell."""
    longest_by_column = table.select(pl.col(pl.String).str.len_chars().max().fill_null(0))
    return max((column.item() for column in longest_by_column), default=0)
