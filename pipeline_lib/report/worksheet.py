"""Practice as a worksheet: a page for each student, and the answers apart."""

from itertools import groupby
from operator import itemgetter

import polars as pl

from pipeline_lib.report.pages import render


def worksheet(served: pl.DataFrame, synthetic: bool) -> str:
    """From `practice`'s rows, with their `reason`."""
    sheets = [
        (student, list(rows)) for student, rows in groupby(served.iter_rows(named=True), itemgetter("student_id"))
    ]
    return render("worksheet.html", sheets=sheets, synthetic=synthetic, generated="generated" in served["source"])
