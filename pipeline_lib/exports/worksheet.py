"""Practice as a worksheet: a page for each student, and the answers apart."""

from itertools import groupby
from operator import itemgetter

import polars as pl

from pipeline_lib.exports.pages import render


def worksheet(served: pl.DataFrame, synthetic: bool) -> str:
    """Return the HTML for rows of `Tutor.practice`, which must have their `reason` and be sorted by student."""
    by_student = groupby(served.iter_rows(named=True), itemgetter("student_id"))
    sheets = [(student, list(rows)) for student, rows in by_student]
    return render("worksheet.html", sheets=sheets, synthetic=synthetic)
