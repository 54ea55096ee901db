"""Our own course format: a folder with `responses`, `questions` and `concepts` tables."""

from pathlib import Path

import polars as pl

from pipeline_lib.core.messages import UserError, some
from pipeline_lib.course.checks import inspect_hierarchy
from pipeline_lib.course.tables import CONCEPTS, DIFFICULTIES, QUESTIONS, conform
from pipeline_lib.sources.answers import CourseFile, one_row_per_answer, read_answers
from pipeline_lib.sources.files import SUFFIXES
from pipeline_lib.sources.problems import Problems
from pipeline_lib.sources.reading import Reading, Tally


def _table(folder: Path, name: str) -> Path | None:
    named = sorted(path for path in folder.iterdir() if path.stem.lower() == name and path.is_file())
    readable = [path for path in named if path.suffix.lower() in SUFFIXES]
    if len(readable) > 1:
        raise UserError(f"{folder} has several {name} tables, {some(p.name for p in readable)}. Keep one.")
    return next(iter(readable or named), None)


def read_folder(folder: Path, most_rows: int | None = 5) -> Reading:
    if not folder.is_dir() or not (responses_path := _table(folder, "responses")):
        raise UserError(f"{folder} is not a course: a folder with a `responses` table, as {some(SUFFIXES)}.")
    settings, tally, problems = CourseFile.of(folder), Tally(), Problems(most_rows)
    rows = read_answers(responses_path, settings, tally, problems)
    if questions_path := _table(folder, "questions"):
        questions = _questions(questions_path, settings, problems)
        unknown = rows.filter(~pl.col("question_id").is_in(questions["question_id"].implode()))
        problems.add(
            responses_path,
            unknown.sort("row").unique("question_id", keep="first", maintain_order=True),
            "unknown question {question_id!r}. Add it to the questions table, or remove its answers.",
        )
    elif "concept_id" in rows:
        questions_path = responses_path
        questions = (
            rows.select("row", "question_id", "concept_id")
            .sort("row")
            .unique(pl.exclude("row"), keep="first", maintain_order=True)
        )
    else:
        raise UserError(f"{folder} needs a `questions` table, or a concept_id column in {responses_path.name}.")
    questions = questions.drop_nulls("concept_id")
    concepts = CONCEPTS.to_frame()
    if concepts_path := _table(folder, "concepts"):
        concepts = _concepts(concepts_path, settings, problems)
    if concepts["parent_id"].count():
        problems.add(
            questions_path,
            questions.filter(~pl.col("concept_id").is_in(concepts["concept_id"].implode())),
            "unknown concept {concept_id!r}. Give it a place in the concepts table.",
        )
    problems.stop_if_any()
    return Reading(
        one_row_per_answer(rows, responses_path, tally), questions, tally, concepts, synthetic=settings.synthetic
    )


def _keyed(rows: pl.DataFrame, schema: pl.Schema, key: str, path: Path, problems: Problems) -> pl.DataFrame:
    problems.add(path, rows.filter(pl.col(key).is_null()), f"{key} is blank. Fill it in, or remove the row.")
    return conform(rows, pl.Schema({"row": pl.UInt32(), **schema})).drop_nulls(key)


def _questions(path: Path, settings: CourseFile, problems: Problems) -> pl.DataFrame:
    details = ("text", "answer", "difficulty")
    rows = _keyed(settings.read(path, ("question_id", "concept_id"), details), QUESTIONS, "question_id", path, problems)
    rows = rows.with_columns(pl.col("difficulty").str.to_lowercase())
    problems.add(
        path,
        rows.filter(~pl.col("difficulty").is_in(DIFFICULTIES)),
        "difficulty is {difficulty!r}. Use easy, medium or hard, or leave it blank.",
    )
    for column in details:
        first = pl.col(column).drop_nulls().first().over("question_id")
        message = f"question {{question_id!r}} has another {column} in an earlier row. Give each question its own id."
        problems.add(path, rows.filter(pl.col(column) != first), message)
        rows = rows.with_columns(first)
    return rows


def _concepts(path: Path, settings: CourseFile, problems: Problems) -> pl.DataFrame:
    rows = settings.read(path, ("concept_id",), ("name", "parent_id", "description"))
    rows = _keyed(rows, CONCEPTS, "concept_id", path, problems).unique(
        list(CONCEPTS), keep="first", maintain_order=True
    )
    repeated = ~pl.col("concept_id").is_first_distinct()
    problems.add(path, rows.filter(repeated), "concept {concept_id!r} is listed twice. Keep one row, with one parent.")
    rows = rows.filter(~repeated)
    problems.add(
        path,
        rows.filter(~pl.col("parent_id").is_in(rows["concept_id"].implode()), pl.col("parent_id").is_not_null()),
        "unknown parent {parent_id!r}. Add that concept, or leave parent_id blank.",
    )
    cycles = inspect_hierarchy(dict(rows.select("concept_id", "parent_id").iter_rows())).cycles
    loops = pl.DataFrame(
        [(cycle[0], " → ".join([*cycle, cycle[0]])) for cycle in cycles],
        {"concept_id": pl.String, "loop": pl.String},
        orient="row",
    )
    problems.add(path, rows.join(loops, on="concept_id"), "the parents form a cycle, {loop}. Change one parent_id.")
    return rows
