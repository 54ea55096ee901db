"""Read and check a user's `questions` and `concepts` tables. Each row keeps its `row` number, for messages."""

from pathlib import Path

import polars as pl

from pipeline_lib.course.limits import inspect_hierarchy
from pipeline_lib.course.tables import CONCEPTS, DIFFICULTIES, QUESTIONS, conform
from pipeline_lib.sources.course_file import CourseFile
from pipeline_lib.sources.problems import Problems

_QUESTION_DETAILS = ("text", "answer", "solution", "difficulty")


def read_questions(path: Path, settings: CourseFile, problems: Problems) -> pl.DataFrame:
    """Return a row per concept of each question. A detail that is given in one of a question's rows fills them all."""
    rows = settings.read(path, ("question_id", "concept_id"), _QUESTION_DETAILS)
    rows = _with_ids(rows, QUESTIONS, "question_id", path, problems)
    rows = rows.with_columns(pl.col("difficulty").str.to_lowercase())
    problems.add(
        path,
        rows.filter(~pl.col("difficulty").is_in(DIFFICULTIES)),
        "difficulty is {difficulty!r}. Use easy, medium or hard, or leave it blank.",
    )
    for column in _QUESTION_DETAILS:
        first_given = pl.col(column).drop_nulls().first().over("question_id")
        message = f"question {{question_id!r}} has another {column} in an earlier row. Give each question its own id."
        problems.add(path, rows.filter(pl.col(column) != first_given), message)
        rows = rows.with_columns(first_given)
    return rows


def read_concepts(path: Path, settings: CourseFile, problems: Problems) -> pl.DataFrame:
    """Return a row per concept, and report whatever keeps the parents from forming a tree."""
    rows = settings.read(path, ("concept_id",), ("name", "parent_id", "description"))
    rows = _with_ids(rows, CONCEPTS, "concept_id", path, problems)
    rows = rows.unique(CONCEPTS.names(), keep="first", maintain_order=True)

    is_first = pl.col("concept_id").is_first_distinct()
    problems.add(path, rows.filter(~is_first), "concept {concept_id!r} is listed twice. Keep one row, with one parent.")
    rows = rows.filter(is_first)

    orphans = rows.drop_nulls("parent_id").filter(~pl.col("parent_id").is_in(rows["concept_id"].implode()))
    problems.add(path, orphans, "unknown parent {parent_id!r}. Add that concept, or leave parent_id blank.")

    parents = dict(rows.select("concept_id", "parent_id").iter_rows())
    cycles = pl.DataFrame(
        [(cycle[0], " → ".join([*cycle, cycle[0]])) for cycle in inspect_hierarchy(parents).cycles],
        {"concept_id": pl.String, "cycle": pl.String},
        orient="row",
    )
    problems.add(path, rows.join(cycles, on="concept_id"), "the parents form a cycle, {cycle}. Change one parent_id.")
    return rows


def _with_ids(rows: pl.DataFrame, schema: pl.Schema, key: str, path: Path, problems: Problems) -> pl.DataFrame:
    """Give the rows the schema's columns, and report and drop those whose `key` is blank."""
    problems.add(path, rows.filter(pl.col(key).is_null()), f"{key} is blank. Fill it in, or remove the row.")
    return conform(rows, pl.Schema({"row": pl.UInt32(), **schema})).drop_nulls(key)
