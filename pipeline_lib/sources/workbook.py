"""Read a table from an xlsx workbook, on whichever sheet it is."""

from pathlib import Path

import fastexcel

from pipeline_lib.core.messages import UserError, some
from pipeline_lib.sources.columns import Columns, Grid


def read_workbook(path: Path, columns: Columns) -> Grid:
    """Return, as text, the sheet whose header names the most required columns. Two that name them all are refused."""
    workbook = fastexcel.read_excel(path.read_bytes())
    sheets = {
        name: workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        for name in workbook.sheet_names
    }
    matches = {name: columns.best_header(rows.iter_rows()) for name, rows in sheets.items()}
    complete_sheets = [name for name, match in matches.items() if columns.all_required_in(match)]
    if len(complete_sheets) > 1:
        raise UserError(f"{path} has this table on several sheets, {some(complete_sheets)}. Put it on one.")

    best_sheet = max(matches, key=lambda name: matches[name].required_found)
    rows = sheets[best_sheet]
    header_index = matches[best_sheet].row_index
    header = rows.row(header_index) if rows.height else ()
    return Grid.below_header(header, rows, header_index)
