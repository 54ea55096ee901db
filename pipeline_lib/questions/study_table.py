"""The study's table of questions: everything that was written for a course, and its bank, a row each.

The audit makes it, and the exam and the judge read it. The table of what the exam served has the same columns.
"""

from enum import StrEnum
from pathlib import Path

import polars as pl

from pipeline_lib.core.artifacts import read_table
from pipeline_lib.questions.absent import needs_picture


class Kind(StrEnum):
    """How a question came to be in the study."""

    BANK = "bank"
    """It is one of the course's own questions."""
    SAMPLE = "sample"
    """It was written for a given concept in the first round of sampling, in which every concept gets as many."""
    EXTRA_SAMPLE = "extra_sample"
    """It was written in a later round, for a concept of which too few samples had passed the gates."""
    VARIANT = "variant"
    """It is a held-out bank question with other numbers."""
    OWN_CHOICE = "own_choice"
    """It was written for one student, on a concept that the writer chose."""


# The writers that every study has. The others are baselines, which `params.yaml` names.
AFTER_GRPO = "kt4eqg"
AFTER_SFT = "sft"
TRAINING_BANK = "bank"
HELD_OUT_BANK = "held_out"
VARIANTS = "variants"

SCHEMA = pl.Schema(
    {
        "kind": pl.Enum(Kind),
        "module": pl.String(),
        "writer": pl.String(),
        "concept_id": pl.String(),  # The concept that it is meant for. For an own choice, this is `predicted_concept`.
        "question": pl.String(),
        # The verifier's verdict.
        "alignment": pl.Float64(),
        "predicted_concept": pl.String(),
        # The audit's measures.
        "audited": pl.String(),  # The concept that the auditor sees in it.
        "novelty": pl.Float64(),
        # Only for bank questions and variants.
        "question_id": pl.String(),
        # Only for written questions.
        "rejected": pl.String(),  # The first gate that it failed, or null if it passed them all.
        "prefix_seeded": pl.Boolean(),  # Whether a sample was given its opening words from the bank.
        # Only for own choices.
        "history": pl.String(),
        "round": pl.Int32(),  # The round of practice, from 1.
    }
)

_KIND_IN_VERSION_1 = (
    pl.when(pl.col("question_id").is_not_null())
    .then(pl.lit(Kind.BANK))
    .when(pl.col("round").is_not_null())
    .then(pl.lit(Kind.OWN_CHOICE))
    .when(pl.col("extra"))
    .then(pl.lit(Kind.EXTRA_SAMPLE))
    .otherwise(pl.lit(Kind.SAMPLE))
)


def as_study_table(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows with exactly the schema's columns. A column that they lack is null."""
    missing = [pl.lit(None).alias(name) for name in SCHEMA if name not in rows.columns]
    return rows.with_columns(missing).select(SCHEMA.names()).cast(SCHEMA)


def read_study_table(path: Path) -> pl.DataFrame:
    """Read a study's table of any released version. In version 1, a row's kind shows only in which cells are null."""
    rows = read_table(path)
    if "kind" not in rows.columns:
        rows = rows.with_columns(kind=_KIND_IN_VERSION_1)
    return as_study_table(rows)


def bank_without_pictures(questions: pl.DataFrame) -> pl.DataFrame:
    """Return a study's bank questions, held out or not, that can be answered from their text alone."""
    bank = questions.filter(kind=Kind.BANK)
    return bank.filter(~pl.col("question").map_elements(needs_picture, pl.Boolean))


def comparable(questions: pl.DataFrame) -> pl.DataFrame:
    """Return the rows by which writers can fairly be compared.

    Extra samples are left out, as they go mostly to the concepts that fail most. So are the bank's training
    questions, which the models have seen.
    """
    return questions.filter(pl.col("kind") != Kind.EXTRA_SAMPLE, pl.col("writer") != TRAINING_BANK)
