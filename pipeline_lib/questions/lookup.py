"""Find the question that an answer was logged under, whether by its id or by its text."""

import polars as pl

from pipeline_lib.core.messages import UserError, some
from pipeline_lib.questions.identity import VARIANT_SUFFIX, content_id

KNOWN_COLUMNS = ("question_id", "concept_id", "content_id")


def content_ids(texts: pl.Expr) -> pl.Expr:
    return texts.map_elements(content_id, pl.String)


def original_ids(question_ids: pl.Expr) -> pl.Expr:
    """Put the id of a variant's bank question in place of its own. Other ids stay as they are."""
    return question_ids.str.replace(VARIANT_SUFFIX, "")


def as_originals(answers: pl.DataFrame, known_ids: pl.Series) -> pl.DataFrame:
    """Log each answer to a variant of a known question under that question, which is how a tracer takes it."""
    logged = answers.select(pl.col("question_id").unique()).with_columns(original=original_ids(pl.col("question_id")))
    known = known_ids.implode()
    variants = logged.filter(pl.col("original").is_in(known), ~pl.col("question_id").is_in(known))
    if variants.is_empty():
        return answers
    return answers.with_columns(pl.col("question_id").replace(variants["question_id"], variants["original"]))


def with_question_ids(answers: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """Where an answer's `question_id` is a known question's text, put that question's id in its place.

    `known` has KNOWN_COLUMNS, and a row for each question. Where several questions have one text, the answer's
    `concept_id` chooses among them, and of those on one concept the first is taken.
    """
    is_known_id = pl.col("question_id").is_in(known["question_id"].implode())
    logged_concept = pl.col("concept_id") if "concept_id" in answers else pl.lit(None, pl.String)
    logged = answers.select("question_id", logged_concept=logged_concept)
    texts = logged.filter(~is_known_id).unique(maintain_order=True)
    texts = texts.with_columns(content_id=content_ids(pl.col("question_id")))
    matches = texts.join(known.rename({"question_id": "found"}), on="content_id", maintain_order="left_right")
    if matches.is_empty():
        return answers

    as_logged = ("question_id", "logged_concept")
    has_logged_concept = pl.col("concept_id").eq_missing(pl.col("logged_concept"))
    matches = matches.filter(has_logged_concept | ~has_logged_concept.any().over(as_logged))
    ambiguous = matches.filter(pl.col("concept_id").n_unique().over(as_logged) > 1)
    if ambiguous.height:
        text = ambiguous["question_id"][0]
        raise UserError(
            f"{text!r} is the text of the questions {some(ambiguous.filter(question_id=text)['found'])}, which are on "
            "different concepts. Log the answer under its question's id, or with its concept_id."
        )
    first_matches = matches.unique(as_logged, keep="first")
    found = logged.join(first_matches, on=as_logged, how="left", nulls_equal=True, maintain_order="left")["found"]
    return answers.with_columns(question_id=pl.coalesce(found, "question_id"))
