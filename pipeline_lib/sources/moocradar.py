"""Read MOOCRadar from its makers' files."""

import ast
import warnings
from pathlib import Path
from typing import NamedTuple

import ijson
import polars as pl

from pipeline_lib.core.messages import note
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.vendor import expecting, json_lines, keep_right_or_wrong, right_or_wrong, with_options

PROBLEMS = "problem.json"
LOGS = "student-problem-fine.json"

_PROBLEM_COLUMNS = pl.Schema(
    {"question_id": pl.String(), "concept_id": pl.List(pl.String), "text": pl.String(), "answer": pl.String()}
)
_LOG_FIELDS = {"user_id": pl.String, "problem_id": pl.String, "is_correct": pl.Float64, "submit_time": pl.String}


class _Detail(NamedTuple):
    """What a problem asks, with its options, and its key."""

    text: str | None
    answer: str | None


def read_moocradar(root: Path) -> Reading:
    """Read the problems and the answers. The answers are sorted by time, since the file's are partly out of order."""
    questions = _read_questions(root / PROBLEMS)
    rows = _read_answers(root / LOGS)
    tally = Tally(rows_read=rows.height)
    rows = keep_right_or_wrong(rows, tally)
    rows = tally.keep(rows, pl.all_horizontal(pl.all().is_not_null()), "incomplete")
    responses = rows.sort("timestamp", "student_id", maintain_order=True)
    return Reading(responses, questions, tally)


def _read_questions(path: Path) -> pl.DataFrame:
    """Return a row per concept of each problem, from a file that has a line per problem."""
    rows = []
    with expecting(path, "MOOCRadar's problems"):
        for problem in json_lines(path):
            question_id = problem["problem_id"]
            concept_ids = problem.get("concepts") or []
            detail = _parse_detail(problem["detail"])
            rows.append((question_id, concept_ids, detail.text, detail.answer))
        problems = pl.DataFrame(rows, _PROBLEM_COLUMNS, orient="row")
    without_text = problems["text"].null_count()
    if without_text:
        note(f"{path}: the detail of {without_text} problems doesn't parse, so they have no text.")
    return problems.explode("concept_id").drop_nulls("concept_id")


def _parse_detail(literal: str) -> _Detail:
    """Parse a problem's `detail`, which is a Python literal. One that doesn't parse has neither text nor answer."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of LaTeX's backslashes as unknown escapes.
            fields = ast.literal_eval(literal)
    except (ValueError, SyntaxError):
        return _Detail(text=None, answer=None)
    answer = fields.get("answer")
    if isinstance(answer, list):
        answer = "; ".join(map(str, answer))
    text = with_options(fields["content"], fields.get("option"))
    return _Detail(text, str(answer) if answer else None)


def _read_answers(path: Path) -> pl.DataFrame:
    """Return a row per answer. The file is one large array, so it is parsed a student at a time."""
    with expecting(path, "MOOCRadar's answers"), path.open("rb") as file:
        histories = ijson.items(file, "item.seq", use_float=True)
        rows = pl.concat((pl.DataFrame(history, _LOG_FIELDS) for history in histories), rechunk=True)
        return rows.select(
            student_id="user_id",
            question_id="problem_id",
            correct=right_or_wrong("is_correct"),
            timestamp=pl.col("submit_time").str.to_datetime("%Y-%m-%d %H:%M:%S"),
        )
