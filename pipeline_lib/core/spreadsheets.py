"""Tables written for people, in which their text stays text."""

from pathlib import Path

import polars as pl

from pipeline_lib.core.artifacts import atomic, write_table
from pipeline_lib.core.messages import UserError, some

SUFFIXES = (".parquet", ".csv", ".json", ".xlsx")
_XLSX_ROWS, _XLSX_CHARACTERS = 1_048_575, 32_767
# What a spreadsheet would run on opening a CSV file. `-5` and `@ann` can call nothing, and stay as they are.
_FORMULA = r"('*\s*(?:=|[-+@](?s:.*)[(|!]))"


def escape_formulas(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(f"^{_FORMULA}", "'$1")


def unescape_formulas(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(f"^'{_FORMULA}", "$1")


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"Can't tell what to write to {path}. End its name in one of {some(SUFFIXES)}.")


def export(table: pl.DataFrame, path: Path) -> None:
    check_suffix(path)
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        write_table(path, table)
        return
    with atomic(path) as draft:
        if suffix == ".csv":
            table.with_columns(escape_formulas(pl.col(pl.String))).write_csv(draft)
        elif suffix == ".json":
            table.write_json(draft)
        else:
            _write_xlsx(table, draft)


def _write_xlsx(table: pl.DataFrame, path: Path) -> None:
    import xlsxwriter

    too_long = table.select((pl.col(pl.String).str.len_chars() > _XLSX_CHARACTERS).any()).to_numpy().any()
    if table.height > _XLSX_ROWS or too_long:
        raise UserError("The table has more rows, or a longer cell, than a sheet holds. Write .csv or .parquet.")
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, table.width - 1, 18)
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        for number, row in enumerate(table.iter_rows(), 1):
            sheet.write_row(number, 0, row)
