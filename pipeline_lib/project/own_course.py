"""Work out the settings that put a user's course in place of a preset's courses."""

import re
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from pipeline_lib.core.messages import UserError, note
from pipeline_lib.course.splits import student_folds
from pipeline_lib.course.tables import FOLDS, Course
from pipeline_lib.sources.folder import read_folder

_RESERVED_NAMES = ("evaluation", "null", "true", "false")  # A folder of the pipeline's, and words that YAML reads.
_BYTES_PER_TOKEN = 3.5
_SHARE_THAT_SHOULD_FIT = 0.9
_MOST_TOKENS = 256
_SHORTEST_USUAL_HISTORY = 10


class OwnCourse(NamedTuple):
    folder: Path
    path_in_project: str
    changes: dict[str, Any]
    """What differs from the preset."""


def plan_own_course(folder: Path, audience: str, preset: Any) -> OwnCourse:
    """Read the course, and fit the `preset` settings to its name, its size and the length of its questions."""
    reading = read_folder(folder)
    course = reading.course(preset["seed"])
    if course.students.height < FOLDS:
        raise UserError(f"The pipeline tests on a fifth of the students, so it needs {FOLDS}. Try `kt4eqg fit`.")
    has_text = course.main_questions["text"].count() > 0
    if not has_text:
        note("The questions have no `text`, so this project will trace knowledge and write no questions.")

    name = _name_in_project(folder)
    path = f"data/raw/{name}"
    changes: dict[str, Any] = {
        "courses": {name: {"source": {"format": "course", "path": path}}},
        "tutored": {name: {"audience": audience}} if has_text else {},
        "evaluate": {"courses": {name: None}, "ablations": {}},
        "compare_verifier": {},
        **_room_for_questions(course, preset),
    }
    seed = _seed_that_fills_every_fold(course, preset["seed"])
    if seed != preset["seed"]:
        changes["seed"] = seed
        course = reading.course(seed)
    longest_history = max(course.test.responses["student_id"].unique_counts())
    if longest_history < _SHORTEST_USUAL_HISTORY:
        changes["exam"] = {"history_lengths": [longest_history]}
    return OwnCourse(folder, path, changes)


def _name_in_project(folder: Path) -> str:
    """Turn the folder's name into one that is safe as a path, a YAML key and part of a DVC stage's name."""
    name = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower()).strip("-")
    return name if name[:1].isalpha() and name not in _RESERVED_NAMES else "course"


def _room_for_questions(course: Course, preset: Any) -> dict[str, Any]:
    """Raise the limits on tokens, if nine in ten of the course's questions wouldn't fit within the preset's."""
    long_question_bytes = course.main_questions["text"].str.len_bytes().quantile(_SHARE_THAT_SHOULD_FIT) or 0
    tokens = min(int(long_question_bytes / _BYTES_PER_TOKEN), _MOST_TOKENS)
    extra_tokens = tokens - preset["sample"]["max_new_tokens"]
    if extra_tokens <= 0:
        return {}
    return {
        "sft": {"max_length": preset["sft"]["max_length"] + extra_tokens},
        "grpo": {"max_completion_length": tokens},
        "sample": {"max_new_tokens": tokens},
    }


def _seed_that_fills_every_fold(course: Course, first: int) -> int:
    """Folds are drawn for each student apart, so under some seeds a small class has no test student."""
    ids = course.students["student_id"]
    return next(seed for seed in count(first) if student_folds(ids, seed)["fold"].n_unique() == FOLDS)
