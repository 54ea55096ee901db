"""Which files of a folder are a course's tables."""

import re
from pathlib import Path

from pipeline_lib.core.messages import UserError, some
from pipeline_lib.memory.store import MEMORY_FOLDER
from pipeline_lib.sources.files import SUFFIXES

SETTINGS_FILE = "course.yaml"
ANSWERS = "responses"
"""What the name of each file of answers starts with, or the name of a folder of such files."""
_OTHER_TABLES = ("questions", "concepts", "students")
_NOT_TABLES = (".", "~$", "thumbs.db", "desktop.ini")  # Hidden files and folders, Excel's locks and Windows' own.


def _is_readable(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def table_file(folder: Path, name: str) -> Path | None:
    """Find the one file of the table `name`. One in a format that we can't read is returned if there is no other."""
    named = sorted(path for path in folder.iterdir() if path.stem.lower() == name and path.is_file())
    readable = [path for path in named if _is_readable(path)]
    if len(readable) > 1:
        raise UserError(f"{folder} has several {name} tables, {some(path.name for path in readable)}. Keep one.")
    return next(iter(readable or named), None)


def answer_files(folder: Path) -> list[Path]:
    """Find a course's files of answers: `responses*.*`, and then all that is in `responses/`, each in order of name.

    A file that we can't read is listed too, so that it is refused and not overlooked. It is left out only if it
    stands beside a readable file of its name, as `responses.ods` or `responses.csv.bak` may beside `responses.csv`.
    """
    if not folder.is_dir():
        return []
    named = [path for path in folder.iterdir() if path.name.lower().startswith(ANSWERS)]
    inside = [path for entry in named if entry.name.lower() == ANSWERS for path in entry.rglob("*")]
    files = [
        path
        for path in sorted(named, key=_natural_order) + sorted(inside, key=_natural_order)
        if path.is_file() and not any(name.lower().startswith(_NOT_TABLES) for name in path.relative_to(folder).parts)
    ]
    readable_names = {_without_suffixes(path) for path in files if _is_readable(path)}
    return [path for path in files if _is_readable(path) or _without_suffixes(path) not in readable_names]


def _without_suffixes(path: Path) -> Path:
    return path.with_name(path.name.partition(".")[0])


def _natural_order(path: Path) -> str:
    """A key that puts `responses` before `responses-week2`, and that before `responses-week10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path.with_suffix("")).lower())


def _other_files(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.stem.lower() in _OTHER_TABLES or path.name == SETTINGS_FILE]


def is_course(folder: Path) -> bool:
    """Whether the folder has answers, questions or a memory."""
    if not folder.is_dir():
        return False
    has_questions = any(path.stem.lower() == "questions" for path in _other_files(folder))
    return has_questions or bool(answer_files(folder)) or (folder / MEMORY_FOLDER).is_dir()


def course_files(folder: Path) -> list[Path]:
    """Return the files that would be read if the folder were taken for a course."""
    return answer_files(folder) + _other_files(folder) if folder.is_dir() else []


def belongs_to_a_course(path: Path) -> bool:
    """Whether a file at `path`, which need not exist, would be read as part of a course."""
    for folder in path.parents:
        if folder.name == MEMORY_FOLDER or (folder.name.lower() == ANSWERS and is_course(folder.parent)):
            return True
    has_a_tables_name = path.name.lower().startswith(ANSWERS) or path.stem.lower() in _OTHER_TABLES
    return has_a_tables_name and is_course(path.parent)


def course_folder(answer_file: Path) -> Path:
    """Return the folder whose `course.yaml` and memory, if it has them, apply to a file of answers."""
    for folder in answer_file.resolve().parents:
        if folder.name.lower() == ANSWERS and _other_files(folder.parent):
            return folder.parent
    return answer_file.parent
