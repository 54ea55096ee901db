"""The fold files of the knowledge-tracing literature: three or four lines per student."""

import re
from pathlib import Path

import polars as pl

from pipeline_lib.core.messages import UserError
from pipeline_lib.course.tables import FOLDS
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.vendor import load_json, right_or_wrong

_LISTS = ["question_id", "concept_id", "correct"]


def _students(path: Path) -> pl.DataFrame:
    """A header (a length, or two ids), problem ids if there are four lines, skill ids, and answers."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if odd := re.search(r"[^0-9, \n-]", text):
        raise UserError(
            f"{path} holds {odd[0]!r}, and a fold file has only whole numbers and commas. Use it as it was "
            "published, and set `files` if the folder holds other files too."
        )
    lines = text.replace(" ", "").split()
    cells = pl.Series(lines, dtype=pl.String).str.strip_chars_end(",").str.split(",")
    sizes = cells.list.len()
    for step in (4, 3):
        head, *body = (cells.gather_every(step, offset) for offset in range(step))
        lengths = [sizes.gather_every(step, offset) for offset in range(1, step)]
        if (
            lines
            and len(lines) % step == 0
            and (head.list.len() <= 2).all()
            and all(n.equals(lengths[0]) for n in lengths)
        ):
            break
    else:
        raise UserError(
            f"{path} is not a fold file, or is cut short. Each student needs a header line, then two or three "
            "lists of equal length."
        )
    numbered = f"{path.stem}-" + pl.int_range(1, len(head) + 1, eager=True).cast(pl.String)
    students = head.list.last() if (head.list.len() == 2).all() else numbered
    return pl.DataFrame({"student_id": students, **dict(zip(_LISTS, (body[0], body[-2], body[-1]), strict=True))})


def read_folds(folder: Path, files: str) -> Reading:
    """Five files are taken as the five folds. `skill.json` beside them may give names to skill ids."""
    paths = sorted(folder.glob(files))
    students = pl.concat(_students(path).with_columns(fold=pl.lit(fold)) for fold, path in enumerate(paths))
    long = students.filter(pl.col("correct").list.len() >= 50)
    shared = long.filter(pl.col("fold").n_unique().over(_LISTS) > 1)
    if (
        shared.height > long.height / 10
        or (students.group_by("student_id").agg(pl.col("fold").n_unique())["fold"] > 1).any()
    ):
        raise UserError(
            f"The files {files!r} in {folder} share students, who would be both trained and tested on. "
            "Set `files` to a pattern that matches each student once, such as '*test*.csv'."
        )
    rows = students.explode(_LISTS).with_columns(correct=right_or_wrong("correct"))
    tally = Tally(rows.height)
    rows = tally.keep(rows, pl.col("correct").is_not_null(), "not_0_or_1")
    questions = rows.select("question_id", "concept_id").unique(keep="first", maintain_order=True)
    # A problem repeats either once per skill (2009) or once per attempt (2017). Only attempts keep their skill.
    again = pl.all_horizontal(
        pl.col(column).eq_missing(pl.col(column).shift()) for column in ("student_id", "question_id")
    )
    new_skill = rows.select((pl.col("concept_id") != pl.col("concept_id").shift()).filter(again)).to_series()
    if new_skill.sum() > len(new_skill) / 2:
        rows = tally.keep(rows, ~again, "row_per_concept")
    names = load_json(folder / "skill.json") if (folder / "skill.json").exists() else {}
    concepts = pl.DataFrame({"name": list(names), "concept_id": list(map(str, names.values()))}).cast(pl.String)
    concepts = concepts.filter(pl.col("concept_id").is_in(questions["concept_id"].implode()))
    folds = students.select("student_id", "fold").unique() if len(paths) == FOLDS else None
    return Reading(rows, questions, tally, concepts, folds)
