"""Which of a teacher's verdicts still stand."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from pipeline_lib.questions.record import Question


class Verdict(NamedTuple):
    approved: bool
    answer: str | None
    solution: str | None


def standing_verdicts(verdicts: pl.DataFrame, bank: Mapping[str, Question]) -> dict[str, Verdict]:
    """Return each question's latest verdict by its id, with the last answer and solution that were given for it.

    The approval of a bank question lapses when the question is edited, since the teacher approved what it was.
    """
    latest = verdicts.group_by("question_id").agg(pl.all().drop_nulls().last())
    standing = {}
    for row in latest.iter_rows(named=True):
        in_bank = bank.get(row["question_id"])
        has_lapsed = row["approved"] and in_bank is not None and in_bank.digest != row["digest"]
        if not has_lapsed:
            standing[row["question_id"]] = Verdict(row["approved"], row["answer"], row["solution"])
    return standing
