"""Split students into folds, and cut their histories short."""

from collections.abc import Sequence
from hashlib import blake2b

import polars as pl

from pipeline_lib.core.messages import UserError
from pipeline_lib.course.tables import FOLDS

STEP = pl.int_range(1, pl.len() + 1).over("student_id").alias("step")
"""An answer's place in its student's history, from 1."""

_DIGEST_BYTES = 7  # So that a digest fits a signed 64-bit column.


def digests(texts: pl.Series, seed: int) -> pl.Series:
    """Return a random number for each text, which depends on nothing but that text and the seed."""
    hashes = (blake2b(f"{seed}:{text}".encode(), digest_size=_DIGEST_BYTES).digest() for text in texts)
    return pl.Series("draw", [int.from_bytes(digest) for digest in hashes], pl.Int64)


def student_folds(student_ids: pl.Series, seed: int) -> pl.DataFrame:
    """Return `student_id, fold` for each distinct id.

    A student's fold follows from their id and the seed alone, so nobody moves when others join or leave. The price is
    that the folds are only roughly equal, and in a small class one may be empty.
    """
    ids = student_ids.to_frame("student_id").lazy().unique().collect(engine="streaming").to_series().sort()
    folds = digests(ids, seed) % FOLDS
    return ids.to_frame().with_columns(fold=folds.cast(pl.Int8))


def truncated_histories(responses: pl.DataFrame, lengths: Sequence[int]) -> pl.DataFrame:
    """Return each student's first n answers, for every n in `lengths` that they reach, under the id `n:student_id`."""
    histories = []
    for length in sorted(set(lengths)):
        reaches_length = pl.len().over("student_id") >= length
        first_answers = responses.filter(reaches_length, length >= STEP)
        histories.append(first_answers.with_columns(student_id=f"{length}:" + pl.col("student_id")))
    return pl.concat(histories)


def exam_histories(test_responses: pl.DataFrame, lengths: Sequence[int]) -> pl.DataFrame:
    """Return the test students' truncated histories, or say what to change if there are none."""
    histories = truncated_histories(test_responses, lengths)
    if histories.is_empty():
        raise UserError(
            f"No test student has {min(lengths)} answers in this module. "
            "Lower `exam.history_lengths`, choose a larger module or, for a small class, try another `seed`."
        )
    return histories
