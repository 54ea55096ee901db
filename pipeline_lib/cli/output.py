"""Show a table on the terminal, or write it to a file."""

import shutil
from pathlib import Path

import polars as pl

from pipeline_lib.core.artifacts import write_text
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.core.spreadsheets import check_suffix, export

MOST_ROWS = 200


def check_out(out: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work, a file that can't be written or that would replace the command's input."""
    if out:
        check_suffix(out)
        for source in filter(None, inputs):
            if out.exists() and out.resolve().is_relative_to(source.resolve()):
                raise UserError(f"Writing {out} would replace this command's own input. Choose another file.")


def note_synthetic(synthetic: bool) -> None:
    if synthetic:
        note("This course is synthetic: its students are simulated.")


def show(table: pl.DataFrame, out: Path | None = None) -> None:
    if out:
        export(table, out)
        note(f"Wrote {table.height} rows to {out}.")
        return
    printable = table.with_columns(pl.col(pl.String).str.replace_all(r"[\p{Cc}&&[^\n]]", " ").fill_null(""))
    with pl.Config(
        tbl_rows=MOST_ROWS,
        tbl_cols=-1,
        tbl_width_chars=shutil.get_terminal_size((160, 24)).columns,
        fmt_str_lengths=10_000,
        float_precision=4,
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    ):
        print(printable)
    if table.height > MOST_ROWS:
        note(f"Showing {MOST_ROWS} of {table.height} rows. Pass --out FILE for all of them.")


def write_worksheet(served: pl.DataFrame, synthetic: bool, out: Path) -> None:
    from pipeline_lib.report.worksheet import worksheet

    write_text(out, worksheet(served, synthetic))
    note(f"Wrote a worksheet for {served['student_id'].n_unique()} students to {out}. Print it from a browser.")
