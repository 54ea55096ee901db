"""Write a table for people, in the format that the file's name asks for. Users' text stays text in each."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from pipeline_lib.core.artifacts import write_table
from pipeline_lib.core.atomic import write_text
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.exports.csv_file import write_csv
from pipeline_lib.exports.xlsx_file import write_xlsx


def _write_json(path: Path, table: pl.DataFrame) -> None:
    write_text(path, table.write_json())


_WRITERS: dict[str, Callable[[Path, pl.DataFrame], None]] = {
    ".parquet": write_table,
    ".csv": write_csv,
    ".json": _write_json,
    ".xlsx": write_xlsx,
}


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise UserError(f"Can't tell what to write to {path}. End its name in one of {some(_WRITERS)}.")


def export(table: pl.DataFrame, path: Path) -> None:
    """Write the table to `path`, whole or not at all."""
    check_suffix(path)
    _WRITERS[path.suffix.lower()](path, table)
