"""The order in which a concept's questions are offered. Both practice and the paper's exam follow it."""

import polars as pl

from pipeline_lib.questions.wording import mask_numbers

_MASKED = pl.col("question").map_elements(mask_numbers, pl.String)


def _best_aligned_first(questions: pl.DataFrame) -> pl.DataFrame:
    return questions.sort("alignment", descending=True, nulls_last=True, maintain_order=True)


def ranked_samples(pool: pl.DataFrame) -> pl.DataFrame:
    """Return a pool's samples that passed the gates, best aligned first, without those too like a better one.

    A sample is too like another if it has the same wording, or the same concept and the same two or more numbers.
    """
    passed = _best_aligned_first(pool.filter(pl.col("rejected").is_null()))
    numbers = pl.col("question").str.extract_all(r"\d+")
    has_own_numbers = pl.struct("concept_id", numbers.list.join(" ")).is_first_distinct()
    return passed.filter((numbers.list.len() < 2) | has_own_numbers).filter(_MASKED.is_first_distinct())


def spread_wordings(questions: pl.DataFrame) -> pl.DataFrame:
    """Order rows of `question` and `alignment` best first, but with every wording before any comes with new numbers."""
    ranked = _best_aligned_first(questions).with_columns(wording=_MASKED)
    earlier_uses = pl.int_range(pl.len()).over("wording")
    return ranked.sort(earlier_uses, maintain_order=True).drop("wording")
