"""One table from a CSV, TSV, xlsx or Parquet file, as people really save them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import fastexcel
import polars as pl
from bs4 import UnicodeDammit

from pipeline_lib.core.messages import UserError, note, some
from pipeline_lib.core.spreadsheets import unescape_formulas
from pipeline_lib.course.checks import LIMITS, check_limit

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
FRAME = Path("The frame")  # Stands for a file's name in messages.
HEADER_ROWS = 50  # How far down a header may be.
_GARBLED = re.compile(r"[^\0-\x7f]{4}|Ã[^\0-\x7f]")  # Another script, read as cp1252.
OTHER_NAMES = {
    "student_id": ("student", "userid", "learnerid"),
    "question_id": ("problemid", "itemid"),
    "concept_id": ("concept", "skillid", "skill", "objectiveid"),
    "correct": ("iscorrect",),
    "timestamp": ("datetime", "date"),
    "parent_id": ("parent",),
    "text": ("questiontext",),
    "name": ("conceptname",),
}


def _plain(header: object) -> str:
    return re.sub(r"[\W_]+", "", str(header or "")).casefold()


@dataclass(frozen=True)
class Columns:
    required: Sequence[str]
    optional: Sequence[str]
    renamed: Mapping[str, str]
    """Our name to the user's."""

    def find(self, header: Sequence[object]) -> dict[str, list[int]]:
        """Where each column stands, under the first of its names that the header holds."""
        cells = [_plain(cell) for cell in header]
        found = {}
        for column in (*self.required, *self.optional):
            for name in (self.renamed.get(column, column), column, *OTHER_NAMES.get(column, ())):
                if places := [place for place, cell in enumerate(cells) if cell == _plain(name)]:
                    found[column] = places
                    break
        return found

    def fit(self, header: Sequence[object]) -> int:
        return len(self.find(header).keys() & set(self.required))

    def header_row(self, rows: Iterable[Sequence[object]]) -> tuple[int, int]:
        """How many required columns the best of the top rows names, and that row's index."""
        fits = [self.fit(row) for row in islice(rows, HEADER_ROWS)] or [0]
        return max(fits), fits.index(max(fits))


def read_file(path: Path, columns: Columns, encoding: str | None = None) -> pl.DataFrame:
    """The wanted columns as trimmed text, null where blank, with `row` as a spreadsheet would number it.

    Parquet's dates stay dates. Empty rows and repeats of the header are left out.
    """
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"{path} is not a table that kt4eqg reads. Save it as {some(SUFFIXES)}.")
    try:
        reader = {".xlsx": _xlsx, ".parquet": _parquet}.get(path.suffix.lower())
        header, cells, first_row = reader(path, columns) if reader else _delimited(path, columns, encoding)
    except (pl.exceptions.PolarsError, fastexcel.FastExcelError, csv.Error) as error:
        raise UserError(f"{path} can't be read as {path.suffix}: {error}") from None
    return _wanted((header, cells, first_row), columns, path)


def read_frame(frame: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """The same for a table that is already in memory."""
    return _wanted(_grid(frame), columns, FRAME)


def _wanted(grid: "Grid", columns: Columns, path: Path) -> pl.DataFrame:
    header, cells, first_row = grid
    found = columns.find(header)
    if missing := [column for column in columns.required if column not in found]:
        raise UserError(
            f"{path} has no column {some(missing)}; its header is {some(header, 20)}. Rename the column, or "
            f"map it in course.yaml beside the file, as `columns: {{{missing[0]}: Your name}}`."
        )
    for column, places in found.items():
        if len(places) > 1:
            raise UserError(f"{path} has {len(places)} columns called {header[places[0]]!r}. Keep one for {column}.")
    used = {column: place for column, (place,) in found.items()}
    others = {place: name for place, name in enumerate(header) if name and place not in used.values()}
    stamp = used.get("timestamp")
    clock = next((place for place, name in others.items() if _plain(name) == "time"), None)
    if clock is not None and "timestamp" in columns.optional and (stamp is None or _plain(header[stamp]) == "date"):
        used["time_of_day"] = clock
        del others[clock]
    if others:
        note(f"{path}: not using the columns {some(others.values())}.")

    for column, place in used.items():
        if (kind := cells.dtypes[place]).is_nested() or kind in (pl.Duration, pl.Binary):
            raise UserError(
                f"{path}: the column {header[place]!r} holds {kind}. Give one plain value a row for {column}."
            )
    table = cells.select(_text(cells.to_series(place)).alias(column) for column, place in used.items())
    texts = [column for column in table.columns if table[column].dtype == pl.String]
    longest = max((table[column].str.len_chars().max() or 0 for column in texts), default=0)
    check_limit("characters in a cell", int(str(longest)), path)
    repeat = pl.all_horizontal(
        pl.col(column).eq_missing(str(header[used[column]]).strip()) for column in columns.required
    )
    blank = pl.all_horizontal(pl.exclude("row").is_null())
    return table.with_row_index("row", first_row).filter(~blank, ~repeat)


def _text(column: pl.Series) -> pl.Expr:
    cells = pl.col(column.name)
    if column.dtype in (pl.Date, pl.Datetime):
        return cells
    if column.dtype.is_float():  # Whole numbers that a missing value turned into floats.
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    cells = cells.cast(pl.String).str.strip_chars()
    return pl.when(cells != "").then(cells)


Grid = tuple[Sequence[object], pl.DataFrame, int]
"""The header, the cells below it, and the number of their first row."""


def _parquet(path: Path, columns: Columns) -> Grid:
    check_limit("answers", pl.scan_parquet(path, glob=False).select(pl.len()).collect().item(), path)
    return _grid(pl.read_parquet(path, glob=False))


def _grid(cells: pl.DataFrame) -> Grid:
    return cells.columns, cells.rename({name: f"c{place}" for place, name in enumerate(cells.columns)}), 1


def _xlsx(path: Path, columns: Columns) -> Grid:
    book = fastexcel.read_excel(path.read_bytes())
    sheets = {
        name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        for name in book.sheet_names
    }
    fits = {name: columns.header_row(cells.iter_rows()) for name, cells in sheets.items()}
    if len(full := [name for name, (fit, _) in fits.items() if fit == len(columns.required)]) > 1:
        raise UserError(f"{path} has this table on several sheets, {some(full)}. Put it on one.")
    name = max(fits, key=lambda name: fits[name][0])
    cells, (_, index) = sheets[name], fits[name]
    return cells.row(index) if cells.height else (), cells[index + 1 :], index + 2


def _decode(path: Path, encoding: str | None) -> str:
    content = path.read_bytes()
    check_limit("answers", content.count(b"\n") - 1, path)
    decoded = UnicodeDammit(content or b"\n", user_encodings=["utf-8", encoding or "cp1252"])
    text, used = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    sound = used.startswith("utf") or used == encoding or (used == "cp1252" and not _GARBLED.search(text))
    if not sound or decoded.contains_replacement_characters or "\0" in text:
        raise UserError(
            f"{path} is not in UTF-8 or a Western encoding. Save it as UTF-8, or name its encoding in course.yaml, "
            "as `encoding: gbk`."
        )
    return text


def _delimited(path: Path, columns: Columns, encoding: str | None) -> Grid:
    text = _decode(path, encoding).replace("\r\n", "\n").replace("\r", "\n")
    csv.field_size_limit(100 * LIMITS["characters in a cell"])

    def top(separator: str) -> list[list[str]]:
        rows = csv.reader(io.StringIO(text[:1_000_000]), delimiter=separator, skipinitialspace=True)
        return list(islice(rows, HEADER_ROWS)) or [[]]

    tops = {separator: top(separator) for separator in ",;\t|"}
    fits = {separator: columns.header_row(rows) for separator, rows in tops.items()}
    separator = max(fits, key=lambda s: (fits[s][0], len(tops[s][fits[s][1]])))
    fit, index = fits[separator]
    header = tops[separator][index]
    if fit < len(columns.required):
        return header, pl.DataFrame(), 0
    # One column more than the header's shows up a row with a stray separator.
    schema = pl.Schema({f"c{place}": pl.String for place in range(len(header) + 1)})
    if '"' in text:
        cells = _quoted(path, text, separator, schema)[index + 1 :]
    else:
        body = (separator.join(schema) + "\n" + text).encode()
        cells = pl.read_csv(
            body,
            has_header=True,
            separator=separator,
            schema=schema,
            quote_char=None,
            truncate_ragged_lines=True,
        )[index + 1 :]
    if len(overfull := (cells.to_series(-1).str.strip_chars() != "").arg_true()):
        raise UserError(
            f"{path}, row {overfull[0] + index + 2} has more cells than the header. "
            f"Put double quotes around a cell that holds {separator!r}."
        )
    return header, cells.select(unescape_formulas(pl.all())) if "'" in text else cells, index + 2


def _quoted(path: Path, text: str, separator: str, schema: pl.Schema) -> pl.DataFrame:
    """Slower than Polars, but right about an inch mark inside a cell and a quote that never closes."""
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    width, blanks = len(schema), [""] * len(schema)
    batches = []
    try:
        while batch := [(row + blanks)[:width] for row in islice(rows, 100_000)]:
            batches.append(pl.DataFrame(batch, schema, orient="row"))
    except csv.Error as error:
        raise UserError(
            f"{path} has a misplaced or unclosed double quote, at or before line {rows.line_num} ({error})."
        ) from None
    return pl.concat(batches)
