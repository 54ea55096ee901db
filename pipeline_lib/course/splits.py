"""What is held out from training, and students' histories cut short."""

from collections.abc import Sequence
from hashlib import blake2b

import polars as pl

from pipeline_lib.core.messages import UserError
from pipeline_lib.course.tables import FOLDS
from pipeline_lib.course.text import masked

STEP = pl.int_range(1, pl.len() + 1).over("student_id").alias("step")


def digests(texts: pl.Series, seed: int) -> pl.Series:
    """A random number per text that no row order or library version changes."""
    hashes = (blake2b(f"{seed}:{text}".encode(), digest_size=7).digest() for text in texts)
    return pl.Series("draw", [int.from_bytes(digest) for digest in hashes], pl.Int64)


def student_folds(student_ids: pl.Series, seed: int) -> pl.DataFrame:
    """Five equal folds, of which the test fold is the last to be dealt a student."""
    ids = student_ids.to_frame("student_id").lazy().unique().collect(engine="streaming").to_series().sort()
    return ids.to_frame().with_columns(fold=(digests(ids, seed).rank("ordinal") % FOLDS).cast(pl.Int8))


def hold_out_questions(questions: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Add `held_out`: a fifth, rounded down, of each main concept's distinct masked texts."""
    questions = questions.with_columns(masked=masked(pl.col("text")))
    main = questions.unique("question_id", keep="first").drop_nulls("masked")
    texts = main.group_by("masked").agg(pl.col("concept_id").min())
    held = texts.with_columns(digests(texts["masked"], seed)).filter(
        pl.col("draw").rank("ordinal").over("concept_id") % FOLDS == 0
    )
    held_out = pl.col("masked").is_in(held["masked"].implode()).fill_null(False)
    return questions.with_columns(held_out=held_out).drop("masked")


def truncated_histories(responses: pl.DataFrame, lengths: Sequence[int]) -> pl.DataFrame:
    """Each student's first n answers for every n in `lengths` that they reach, as a student `n:id`."""
    return pl.concat(
        responses.filter(n >= STEP, pl.len().over("student_id") >= n).with_columns(
            student_id=f"{n}:" + pl.col("student_id")
        )
        for n in sorted(set(lengths))
    )


def exam_histories(test_responses: pl.DataFrame, lengths: Sequence[int]) -> pl.DataFrame:
    if (histories := truncated_histories(test_responses, lengths)).is_empty():
        raise UserError(
            f"No test student has {min(lengths)} answers in this module. "
            "Lower `exam.history_lengths`, or choose a larger module."
        )
    return histories
