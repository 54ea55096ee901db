"""Choose the questions that nothing is trained on."""

import polars as pl

from pipeline_lib.course.splits import digests
from pipeline_lib.questions.wording import mask_numbers

_ONE_IN = 5


def hold_out_questions(questions: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Add the column `held_out`, which is true for a fifth, rounded down, of each main concept's wordings.

    Questions that differ only in their numbers share a wording, so that no held-out question has a near-copy in
    training. A question without text is never held out.
    """
    questions = questions.with_columns(wording=pl.col("text").map_elements(mask_numbers, pl.String))
    main_rows = questions.unique("question_id", keep="first").drop_nulls("wording")
    wordings = main_rows.group_by("wording").agg(pl.col("concept_id").min())
    wordings = wordings.with_columns(draw=digests(wordings["wording"], seed))
    place_in_concept = pl.col("draw").rank("ordinal").over("concept_id")
    held_wordings = wordings.filter(place_in_concept % _ONE_IN == 0)["wording"]
    held_out = pl.col("wording").is_in(held_wordings.implode()).fill_null(False)
    return questions.with_columns(held_out=held_out).drop("wording")
