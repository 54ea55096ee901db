"""Read the fold files of the knowledge-tracing literature, which have three or four lines per student.

A student's first line is a header: either the number of answers, or two ids. Comma-separated lists follow, with an item
per answer: problem ids if there are four lines, then skill ids, then scores. Without problem ids, a skill is also the
question.
"""

import re
from pathlib import Path

import polars as pl

from pipeline_lib.core.messages import UserError
from pipeline_lib.course.tables import FOLDS
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.vendor import keep_right_or_wrong, load_json, right_or_wrong

_LIST_COLUMNS = ["question_id", "concept_id", "correct"]
_IDS_IN_HEADER = 2
_LONG_HISTORY = 50  # Two students may well have the same history if it is shorter than this.


def read_folds(folder: Path, files: str) -> Reading:
    """Read the files that match the pattern `files`. If there are five, they are taken as the five folds."""
    paths = sorted(folder.glob(files))
    students = pl.concat(_read_students(path).with_columns(fold=pl.lit(fold)) for fold, path in enumerate(paths))
    if _files_share_students(students):
        raise UserError(
            f"The files {files!r} in {folder} share students, who would be both trained and tested on. "
            "Set `files` to a pattern that matches each student once, such as '*test*.csv'."
        )
    rows = students.explode(_LIST_COLUMNS).with_columns(correct=right_or_wrong("correct"))
    tally = Tally(rows_read=rows.height)
    rows = keep_right_or_wrong(rows, tally)
    questions = rows.select("question_id", "concept_id").unique(keep="first", maintain_order=True)
    responses = _one_row_per_answer(rows, tally)
    concepts = _named_skills(folder).filter(pl.col("concept_id").is_in(questions["concept_id"].implode()))
    folds = students.select("student_id", "fold").unique() if len(paths) == FOLDS else None
    return Reading(responses, questions, tally, concepts, folds)


def _read_students(path: Path) -> pl.DataFrame:
    """Return a row per student, with `student_id` and a list each of `question_id`, `concept_id` and `correct`."""
    lines = _read_lines(path)
    if _has_blocks_of(4, lines):
        headers, question_ids, concept_ids, scores = _deal_lines(4, lines)
    elif _has_blocks_of(3, lines):
        headers, concept_ids, scores = _deal_lines(3, lines)
        question_ids = concept_ids
    else:
        raise UserError(
            f"{path} is not a fold file, or is cut short. Each student needs a header line, then two or three "
            "lists of equal length."
        )

    if (headers.list.len() == _IDS_IN_HEADER).all():
        student_ids = headers.list.last()  # The first id is a renumbering, and the second is the original.
    else:
        student_ids = f"{path.stem}-" + pl.int_range(1, len(headers) + 1, eager=True).cast(pl.String)
    return pl.DataFrame(
        {"student_id": student_ids, "question_id": question_ids, "concept_id": concept_ids, "correct": scores}
    )


def _read_lines(path: Path) -> pl.Series:
    """Return each line that isn't blank as a list of its items."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    stray_character = re.search(r"[^0-9, \n-]", text)
    if stray_character:
        raise UserError(
            f"{path} holds {stray_character.group()!r}, and a fold file has only whole numbers and commas. "
            "Use it as it was published, and set `files` if the folder holds other files too."
        )
    lines = pl.Series(text.replace(" ", "").split(), dtype=pl.String)
    return lines.str.strip_chars_end(",").str.split(",")


def _deal_lines(block_size: int, lines: pl.Series) -> list[pl.Series]:
    """Return the first line of every block, then the second line of every block, and so on."""
    return [lines.gather_every(block_size, offset) for offset in range(block_size)]


def _has_blocks_of(block_size: int, lines: pl.Series) -> bool:
    """Whether the lines divide into blocks of this size, each a short header and then lists of one length."""
    if lines.is_empty() or len(lines) % block_size != 0:
        return False
    header_lengths, first_lengths, *other_lengths = _deal_lines(block_size, lines.list.len())
    headers_are_short = (header_lengths <= _IDS_IN_HEADER).all()
    return headers_are_short and all(lengths.equals(first_lengths) for lengths in other_lengths)


def _files_share_students(students: pl.DataFrame) -> bool:
    """Whether an id is in several files or, since files may have no ids, over a tenth of the long histories are."""
    file_count = pl.col("fold").n_unique()
    files_per_id = students.group_by("student_id").agg(file_count)["fold"]
    long_histories = students.filter(pl.col("correct").list.len() >= _LONG_HISTORY)
    shared_histories = long_histories.filter(file_count.over(_LIST_COLUMNS) > 1)
    return (files_per_id > 1).any() or shared_histories.height > long_histories.height / 10


def _one_row_per_answer(rows: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """Drop a problem's further rows if the files have a row per skill, and keep them if they are further attempts.

    ASSISTments 2009 repeats a problem once per skill, and 2017 once per attempt. Only an attempt keeps its skill.
    """

    def same_as_previous(column: str) -> pl.Expr:
        return pl.col(column).eq_missing(pl.col(column).shift())

    is_repeat = same_as_previous("student_id") & same_as_previous("question_id")
    skill_changes = rows.select((~same_as_previous("concept_id")).filter(is_repeat)).to_series()
    if skill_changes.sum() > len(skill_changes) / 2:
        return tally.keep(rows, ~is_repeat, "row_per_concept")
    return rows


def _named_skills(folder: Path) -> pl.DataFrame:
    """Return the `name` and `concept_id` of each skill in `skill.json`, an optional map from names to ids."""
    path = folder / "skill.json"
    ids_by_name = load_json(path) if path.exists() else {}
    skill_ids = [str(skill_id) for skill_id in ids_by_name.values()]
    return pl.DataFrame({"name": list(ids_by_name), "concept_id": skill_ids}).cast(pl.String)
