"""Checks that a question passes before it is trained on, rewarded or handed to a student."""

from collections.abc import Callable, Sequence

import polars as pl

from pipeline_lib.course.splits import masked
from pipeline_lib.generator.prompts import parse

Judge = Callable[[Sequence[str], Sequence[str]], pl.DataFrame]
"""From questions and the concept ids they are meant for, to `alignment` and the concept each `tests`."""

_THING = r"(figure|diagram|picture|image|illustration|chart|graph|drawing)s?"
_PICTURE = "|".join(
    [
        rf"\b(the|this|these|each|following) ([\w-]+ ){{0,2}}{_THING}\b",
        r"\b(figure|fig\.) ?[\d($]",
        r"\b(shown|pictured|illustrated)\b",
        r"\b(table|map|grid|shape|pattern|number line)s? (below|above)\b",
        r"\b(following|in the) (map|grid)\b",
        r"\b(below|above)\W*$",
        r"image_\d|<img|!\[",
        r"[如下上右左看]图|图中",
    ]
)


def needs_picture(text: pl.Expr) -> pl.Expr:
    """By its wording, erring toward yes."""
    return text.str.replace_all(r"(?i)picture ?(book|card|frame)", "").str.contains(f"(?i){_PICTURE}")


def examine(written: Sequence[str], concept_ids: Sequence[str], concepts: pl.DataFrame, judge: Judge) -> pl.DataFrame:
    """`concept_id, question, alignment, tests`, and `rejected`: the first fault of form, or null."""
    rows = pl.DataFrame([parse(text) for text in written], {"question": pl.String, "closed": pl.Boolean}, orient="row")
    rows = rows.with_columns(*judge(rows["question"].to_list(), concept_ids), concept_id=pl.Series(concept_ids))
    question = pl.col("question")
    name = pl.col("concept_id").replace_strict(concepts["concept_id"], concepts["name"])
    fault = (
        pl.when(~pl.col("closed") | (question.str.len_chars() < 8)).then(pl.lit("malformed"))
        .when(masked(question) == masked(name)).then(pl.lit("echo"))
        .when(needs_picture(question)).then(pl.lit("picture"))
    )  # fmt: skip
    return rows.select("concept_id", "question", "alignment", "tests", rejected=fault)


def rewards(examined: pl.DataFrame) -> list[float]:
    """Eq. 7, and 0 for a fault of form."""
    return (examined["alignment"] * examined["rejected"].is_null()).to_list()


def gate(examined: pl.DataFrame, bank_texts: pl.Series) -> pl.DataFrame:
    """Also reject a question that tests another concept, or is a bank question with other numbers."""
    known = pl.select(masked(pl.lit(bank_texts))).to_series()
    fault = (
        pl.when(pl.col("tests") != pl.col("concept_id")).then(pl.lit("off_concept"))
        .when(masked(pl.col("question")).is_in(known.implode())).then(pl.lit("copy"))
    )  # fmt: skip
    return examined.with_columns(pl.col("rejected").fill_null(fault))
