"""`course.yaml`, which settles what a course's tables leave open."""

from pathlib import Path
from typing import Literal, Self

import polars as pl

from pipeline_lib.core.messages import UserError
from pipeline_lib.core.settings import Settings, read_yaml
from pipeline_lib.sources.files import Columns, read_file
from pipeline_lib.sources.layout import SETTINGS_FILE

Column = Literal[
    "student_id",
    "question_id",
    "correct",
    "timestamp",
    "concept_id",
    "text",
    "answer",
    "solution",
    "difficulty",
    "name",
    "parent_id",
    "description",
]


class CourseFile(Settings):
    columns: dict[Column, str] = {}
    """Our name for a column, and the user's."""
    pass_mark: float | None = None
    day_first: bool | None = None
    encoding: str | None = None
    synthetic: bool = False

    @classmethod
    def of(cls, folder: Path) -> Self:
        path = folder / SETTINGS_FILE
        return cls.parse(read_yaml(path) if path.exists() else {}, str(path))

    def read(self, path: Path, required: tuple[str, ...], optional: tuple[str, ...]) -> pl.DataFrame:
        """Read one of the course's tables under these settings. An optional column that they name must be there."""
        renamed = {str(ours): theirs for ours, theirs in self.columns.items()}
        encoding = self.encoding.lower() if self.encoding else None
        rows = read_file(path, Columns(required, optional, renamed), encoding)
        for column in optional:
            # A name for concept_id may be meant for the questions table alone.
            if column in renamed and column not in rows and column != "concept_id":
                raise UserError(f"{path} has no column {renamed[column]!r}, which course.yaml names for {column}.")
        return rows
