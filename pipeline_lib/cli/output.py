"""Show a command's result on the terminal, or write it to the file that `--out` names."""

import shutil
from pathlib import Path

import polars as pl

from pipeline_lib.core.atomic import write_text
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.exports.tables import check_suffix, export
from pipeline_lib.project.destinations import check_destination, check_untracked, keep_out_of_git
from pipeline_lib.sources.layout import table_file

_MOST_ROWS = 200
_SIZE_WITHOUT_A_TERMINAL = (160, 24)
_CONTROL_CHARACTER = r"[\p{Cc}&&[^\n]]"  # In users' text, one could move the cursor or clear the screen.


def check_students_out(out: Path, *inputs: Path) -> None:
    """Refuse, before any work, a place where a file that names students can't or mustn't be written."""
    if out.is_dir():
        raise UserError(f"{out} is a folder. Choose another name for the file.")
    check_destination(out, *inputs)
    check_untracked(out)


def check_table_out(out: Path | None, *inputs: Path) -> None:
    """Refuse the same for a table that names students, and also a format that we don't write."""
    if out is not None:
        check_suffix(out)
        check_students_out(out, *inputs)


def check_questions_out(out: Path | None, course: Path) -> None:
    """Refuse a place or a format for a table that is made from a course and names no student."""
    if out is not None:
        check_suffix(out)
        check_destination(out, course)


def check_tree_out(out: Path | None, course: Path) -> None:
    """Refuse the same for a tree's table, but let it become the `concepts` table of a course that has none."""
    if out and out.stem.lower() == "concepts" and out.parent.is_dir() and not table_file(out.parent, "concepts"):
        check_suffix(out)
    else:
        check_questions_out(out, course)


def show(table: pl.DataFrame, out: Path | None = None) -> None:
    """Write the table to `out` or, with none, print its first rows."""
    if out:
        export(table, out)
        note(f"Wrote {table.height} rows to {out}.")
        if "student_id" in table:
            keep_out_of_git(out)
        return
    printable = table.with_columns(pl.col(pl.String).str.replace_all(_CONTROL_CHARACTER, " ").fill_null(""))
    with pl.Config(
        tbl_rows=_MOST_ROWS,
        tbl_cols=-1,
        tbl_width_chars=shutil.get_terminal_size(_SIZE_WITHOUT_A_TERMINAL).columns,
        fmt_str_lengths=10_000,
        float_precision=4,
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    ):
        print(printable)
    if table.height > _MOST_ROWS:
        note(f"Showing {_MOST_ROWS} of {table.height} rows. Pass --out FILE for all of them.")


def write_worksheet(served: pl.DataFrame, synthetic: bool, out: Path) -> None:
    from pipeline_lib.exports.worksheet import worksheet

    write_text(out, worksheet(served, synthetic))
    note(f"Wrote a worksheet for {served['student_id'].n_unique()} students to {out}. Print it from a browser.")
    keep_out_of_git(out)
