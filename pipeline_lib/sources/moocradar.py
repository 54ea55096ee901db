"""MOOCRadar, from its makers' files."""

import ast
import warnings
from pathlib import Path

import ijson
import polars as pl

from pipeline_lib.core.messages import note
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.vendor import expecting, json_lines, right_or_wrong, with_options

PROBLEMS, LOGS = "problem.json", "student-problem-fine.json"
_FIELDS = {"user_id": pl.String, "problem_id": pl.String, "is_correct": pl.Float64, "submit_time": pl.String}


def _wording(detail: str) -> tuple[str | None, str | None]:
    """The text and answer in a Python literal; neither if it doesn't parse."""
    try:
        with warnings.catch_warnings(action="ignore"):  # LaTeX makes unknown escapes.
            fields = ast.literal_eval(detail)
    except (ValueError, SyntaxError):
        return None, None
    answer = fields.get("answer")
    answer = "; ".join(map(str, answer)) if isinstance(answer, list) else answer
    return with_options(fields["content"], fields.get("option")), str(answer) if answer else None


def read_moocradar(root: Path) -> Reading:
    with expecting(root / PROBLEMS, "MOOCRadar's problems"):
        problems = pl.DataFrame(
            [(p["problem_id"], p.get("concepts") or [], *_wording(p["detail"])) for p in json_lines(root / PROBLEMS)],
            {
                "question_id": pl.String,
                "concept_id": pl.List(pl.String),
                "text": pl.String,
                "answer": pl.String,
            },
            orient="row",
        )
    if unread := problems["text"].null_count():
        note(f"{root / PROBLEMS}: the detail of {unread} problems doesn't parse, so they have no text.")
    with expecting(root / LOGS, "MOOCRadar's answers"), (root / LOGS).open("rb") as file:
        logs = (pl.DataFrame(log, _FIELDS) for log in ijson.items(file, "item.seq", use_float=True))
        rows = pl.concat(logs, rechunk=True).select(
            student_id="user_id",
            question_id="problem_id",
            correct=right_or_wrong("is_correct"),
            timestamp=pl.col("submit_time").str.to_datetime("%Y-%m-%d %H:%M:%S"),
        )
    tally = Tally(rows.height)
    rows = tally.keep(rows, pl.col("correct").is_not_null(), "not_0_or_1")
    rows = tally.keep(rows, pl.all_horizontal(pl.all().is_not_null()), "incomplete")
    questions = problems.explode("concept_id").drop_nulls("concept_id")
    return Reading(rows.sort("timestamp", "student_id", maintain_order=True), questions, tally)
