"""Write a table as an Excel workbook of one sheet."""

from pathlib import Path
from typing import Any

import polars as pl

from pipeline_lib.core.atomic import atomic
from pipeline_lib.core.messages import UserError

_MOST_ROWS = 1_048_575  # Excel's limit, less the header.
_MOST_CHARACTERS_IN_A_CELL = 32_767
_COLUMN_WIDTH = 18


def write_xlsx(path: Path, table: pl.DataFrame) -> None:
    import xlsxwriter

    is_too_long = pl.col(pl.String).str.len_chars() > _MOST_CHARACTERS_IN_A_CELL
    if table.height > _MOST_ROWS or table.select(is_too_long.any()).to_numpy().any():
        raise UserError("The table has more rows, or a longer cell, than a sheet holds. Write .csv or .parquet.")
    with atomic(path) as temporary, xlsxwriter.Workbook(temporary, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, _write_as_text)
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, table.width - 1, _COLUMN_WIDTH)
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        for number, row in enumerate(table.iter_rows(), 1):
            sheet.write_row(number, 0, row)


def _write_as_text(sheet: Any, *cell: Any) -> Any:
    """Left to itself, XlsxWriter would turn some strings into formulas or links."""
    return sheet.write_string(*cell)
