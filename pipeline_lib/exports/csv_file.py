"""Write a table as a CSV file that is safe to open in a spreadsheet."""

from pathlib import Path

import polars as pl

from pipeline_lib.core.atomic import atomic
from pipeline_lib.core.formulas import escape_formulas


def write_csv(path: Path, table: pl.DataFrame) -> None:
    escaped = table.with_columns(escape_formulas(pl.col(pl.String)))
    with atomic(path) as temporary:
        escaped.write_csv(temporary)
