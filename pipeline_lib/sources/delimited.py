"""Read a table from a text file whose cells are separated by commas, semicolons, tabs or bars."""

import csv
import io
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl
from bs4 import UnicodeDammit

from pipeline_lib.core.formulas import unescape_formulas
from pipeline_lib.core.messages import UserError
from pipeline_lib.course.limits import LIMITS, check_limit
from pipeline_lib.sources.columns import MAX_HEADER_ROW, Columns, Grid, HeaderMatch

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_CHARACTERS = 1_000_000
_BATCH_ROWS = 100_000
_GARBLED = re.compile(r"[^\0-\x7f]{4}|Ã[^\0-\x7f]")  # What another script, or UTF-8, looks like when read as cp1252.


class _Layout(NamedTuple):
    """A separator, and the header that the file has if its lines are split on that separator."""

    separator: str
    header: list[str]
    match: HeaderMatch


def read_delimited(path: Path, columns: Columns, encoding: str | None) -> Grid:
    """Return the file's cells as text. If no row names every required column, only the nearest header is returned."""
    text = _decode(path, encoding).replace("\r\n", "\n").replace("\r", "\n")
    # The csv module's own limit is raised far above ours, so that a long cell gets our message.
    csv.field_size_limit(100 * LIMITS["characters in a cell"])

    layouts = [_layout(text, separator, columns) for separator in _SEPARATORS]
    separator, header, match = max(layouts, key=lambda layout: (layout.match.required_found, len(layout.header)))
    if not columns.all_required_in(match):
        return Grid(header, pl.DataFrame(), first_row=0)

    # A row with a stray separator spills into the one column that is read beyond the header's.
    schema = pl.Schema({f"c{position}": pl.String for position in range(len(header) + 1)})
    rows = _parse_quoted(text, separator, schema, path) if '"' in text else _parse_unquoted(text, separator, schema)
    grid = Grid.below_header(header, rows, match.row_index)
    spare_column = grid.cells.to_series(-1)
    overfull_rows = (spare_column.str.strip_chars() != "").arg_true()
    if len(overfull_rows):
        raise UserError(
            f"{path}, row {grid.first_row + overfull_rows[0]} has more cells than the header. "
            f"Put double quotes around a cell that holds {separator!r}."
        )
    if "'" in text:
        return grid._replace(cells=grid.cells.select(unescape_formulas(pl.all())))
    return grid


def _decode(path: Path, encoding: str | None) -> str:
    """Return the text of a file in Unicode, or else in `encoding`, which is cp1252 unless the user named one.

    Any other encoding would be a guess, and a wrong guess garbles names without an error, so the file is refused.
    """
    content = path.read_bytes()
    lines_below_header = content.count(b"\n") - 1
    check_limit("answers", lines_below_header, path)

    decoded = UnicodeDammit(content or b"\n", user_encodings=["utf-8", encoding or "cp1252"])
    text = decoded.unicode_markup or ""
    used = decoded.original_encoding or "utf-8"
    is_western = used == "cp1252" and not _GARBLED.search(text)
    is_trusted = used.startswith("utf") or used == encoding or is_western
    if not is_trusted or decoded.contains_replacement_characters or "\0" in text:
        raise UserError(
            f"{path} is not in UTF-8 or a Western encoding. Save it as UTF-8, or name its encoding in course.yaml, "
            "as `encoding: gbk`."
        )
    return text


def _layout(text: str, separator: str, columns: Columns) -> _Layout:
    """Split the top of the text on one separator, and find the best header in it."""
    reader = csv.reader(io.StringIO(text[:_HEADER_SEARCH_CHARACTERS]), delimiter=separator, skipinitialspace=True)
    top_rows = list(islice(reader, MAX_HEADER_ROW))
    match = columns.best_header(top_rows)
    header = top_rows[match.row_index] if top_rows else []
    return _Layout(separator, header, match)


def _parse_unquoted(text: str, separator: str, schema: pl.Schema) -> pl.DataFrame:
    """Split text that has no double quote into rows, each cut or padded to the schema's width."""
    # Polars takes the width from the first line, which may be a short title, so a line of full width goes before it.
    full_width_line = separator.join(schema)
    return pl.read_csv(
        f"{full_width_line}\n{text}".encode(),
        has_header=True,
        separator=separator,
        schema=schema,
        quote_char=None,
        truncate_ragged_lines=True,
    )


def _parse_quoted(text: str, separator: str, schema: pl.Schema, path: Path) -> pl.DataFrame:
    """Split text that has double quotes into rows, each cut or padded to the schema's width.

    The csv module is slower than Polars, but right about an inch mark inside a cell and a quote that never closes.
    """
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    width = len(schema)
    padding = [""] * width
    padded_rows = ((row + padding)[:width] for row in reader)
    batches = []
    try:
        while batch := list(islice(padded_rows, _BATCH_ROWS)):
            batches.append(pl.DataFrame(batch, schema, orient="row"))
    except csv.Error as error:
        raise UserError(
            f"{path} has a misplaced or unclosed double quote, at or before line {reader.line_num} ({error})."
        ) from None
    return pl.concat(batches)
