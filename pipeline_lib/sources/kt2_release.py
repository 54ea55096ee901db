"""Read the KT² authors' release of XES3G5M and MOOCRadar, with the published trees of its six modules."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from pipeline_lib.course.tables import CONCEPTS
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.vendor import expecting, json_lines, keep_right_or_wrong, load_json, right_or_wrong

RECORDINGS = "dataset/{dataset}/recordings.jsonl"
QUESTIONS = "dataset/{dataset}/question_info.json"
MERGED_CONCEPTS = "KC_tree/{dataset}/merged_mapping.json"
TREES = "KC_tree/{dataset}/subtree/*_subtree.json"

_ANSWERS = pl.Schema({"student_id": pl.String(), "question_id": pl.String(), "correct": pl.Float64()})


def read_release(root: Path, dataset: str, published_difficulty: bool) -> Reading:
    """Read the questions and answers of one data set that lie within its published modules.

    The release's difficulty labels were made from all students, test students too, so they are read only on request.
    """
    concepts = _read_trees(root, dataset)
    merged_into = load_json(root / MERGED_CONCEPTS.format(dataset=dataset))
    questions = _read_questions(root / QUESTIONS.format(dataset=dataset), merged_into)
    questions = questions.filter(pl.col("concept_id").is_in(concepts["concept_id"].implode()))
    if not published_difficulty:
        questions = questions.drop("difficulty")

    rows = _read_answers(root / RECORDINGS.format(dataset=dataset))
    tally = Tally(rows_read=rows.height)
    rows = keep_right_or_wrong(rows, tally)
    rows = tally.keep(rows, pl.col("question_id").is_in(questions["question_id"].implode()), "outside_the_modules")
    return Reading(rows, questions, tally, concepts)


def _read_trees(root: Path, dataset: str) -> pl.DataFrame:
    """Return the CONCEPTS of every published module. A module's root is named after its file.

    Within these modules a name has one parent, so names serve as ids.
    """
    concepts = []
    for path in sorted(root.glob(TREES.format(dataset=dataset))):
        module_name = path.name.removesuffix("_subtree.json").replace("_", " ")
        with expecting(path, "a published tree"):
            nodes = load_json(path)
            for concept_id, node in nodes.items():
                parents_in_module = (parent for parent in node["parents"] if parent in nodes)
                parent_id = next(parents_in_module, None)
                name = concept_id if parent_id else module_name
                concepts.append({"concept_id": concept_id, "name": name, "parent_id": parent_id})
    return pl.DataFrame(concepts, CONCEPTS)


def _read_questions(path: Path, merged_into: Mapping[str, str]) -> pl.DataFrame:
    """Return a row per question. A concept that the authors merged into another is replaced by that one."""
    rows = []
    with expecting(path, "the release's questions"):
        for question_id, question in load_json(path).items():
            concept_id = merged_into.get(question["kc"], question["kc"])
            rows.append((question_id, concept_id, question["content"], question["difficulty"]))
        return pl.DataFrame(rows, ["question_id", "concept_id", "text", "difficulty"], orient="row")


def _read_answers(path: Path) -> pl.DataFrame:
    """Return a row per answer from a file that has a line per student."""
    with expecting(path, "the release's answers"):
        rows = pl.concat(_answers_of(recording) for recording in json_lines(path))
    return rows.with_columns(correct=right_or_wrong("correct"))


def _answers_of(recording: Mapping[str, Any]) -> pl.DataFrame:
    """Return one student's answers. The release writes ids and scores sometimes as numbers and sometimes as text."""
    student_id = str(recording["student_id"])
    question_ids = list(map(str, recording["exercises_logs"]))
    scores = list(map(float, recording["is_corrects"]))
    student_ids = [student_id] * len(question_ids)
    return pl.DataFrame({"student_id": student_ids, "question_id": question_ids, "correct": scores}, _ANSWERS)
