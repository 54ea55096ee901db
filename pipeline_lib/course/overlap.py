"""Put together tables of answers that may overlap, as a class's weekly exports do.

Rows of two tables are one answer if they agree on the student, the question, the mark and the time, or both have no
time. Times are compared as finely as the coarser of the two is given, since a spreadsheet that saves an export again
often drops the seconds. Repeats within one table are attempts: if one has a row twice and the next three times, the
third is new.
"""

from collections.abc import Sequence

import polars as pl

from pipeline_lib.course.tables import ANSWERS_WITH_CONCEPTS, conform

_SAME_RESULT = ("student_id", "question_id", "correct")
_COARSER_UNITS = ("1m", "1d")
_TIME = pl.col("timestamp").dt.round("1ms")  # A spreadsheet's 09:30:00 may come back as 09:29:59.999997.


def not_yet_in(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of `later` that are not already in `earlier`. Both have the columns of RESPONSES."""
    earlier = earlier.filter(pl.col("student_id").is_in(later["student_id"].unique().implode()))
    any_row = pl.lit(True)
    earlier, later = _drop_pairs(earlier, later, "1s", any_row)
    for unit in _COARSER_UNITS:
        is_given_to_unit = _TIME.dt.truncate(unit) == _TIME
        earlier, later = _drop_pairs(earlier, later, unit, is_given_to_unit)
        later, earlier = _drop_pairs(later, earlier, unit, is_given_to_unit)
    return later


def _drop_pairs(
    first: pl.DataFrame, second: pl.DataFrame, unit: str, may_pair: pl.Expr
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Pair the rows of `first` that `may_pair` with rows of `second` in the same unit of time, and return the rest."""
    candidates = first.with_row_index("row").filter(may_pair)
    if candidates.is_empty() or second.is_empty():
        return first, second
    key = [*_SAME_RESULT, "time", "attempt"]
    pairs = _with_key(candidates, unit).join(_with_key(second.with_row_index("row"), unit), on=key, nulls_equal=True)
    row = pl.int_range(pl.len(), dtype=pl.UInt32)
    return first.remove(row.is_in(pairs["row"].implode())), second.remove(row.is_in(pairs["row_right"].implode()))


def _with_key(answers: pl.DataFrame, unit: str) -> pl.DataFrame:
    answers = answers.select("row", *_SAME_RESULT, time=_TIME.dt.truncate(unit))
    return answers.with_columns(attempt=pl.int_range(pl.len()).over(*_SAME_RESULT, "time"))


def with_their_repeats(some: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """Return `some` of a table's answers, together with every row of the table that is identical to one of them."""
    return answers.join(some, on=[*_SAME_RESULT, "timestamp"], how="semi", nulls_equal=True, maintain_order="left")


def possible_copies(answers: pl.DataFrame) -> int:
    """Count the answers with no time that match one with a time in all else. They may or may not be the same answer."""
    untimed = answers.filter(pl.col("timestamp").is_null())
    return untimed.join(answers.drop_nulls("timestamp"), on=_SAME_RESULT, how="semi").height


def combine_answers(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Return the tables' answers, each once, as ANSWERS_WITH_CONCEPTS.

    If every answer has a time, they come in time order. Otherwise one table follows another.
    """
    combined, *others = [conform(table, ANSWERS_WITH_CONCEPTS) for table in tables]
    others = [table for table in others if table.height]
    if not others:
        return combined
    for table in others:
        combined = pl.concat([combined, not_yet_in(combined, table)])
    if combined.drop_nulls("question_id")["timestamp"].has_nulls():
        return combined
    return combined.sort("timestamp", "student_id", maintain_order=True)
