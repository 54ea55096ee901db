"""A class's memory: the tables that kt4eqg keeps beside a course's own files.

Each table is one versioned Parquet file, which is replaced whole, so a reader needs no lock and a kill loses at most
the write in progress. Writers take turns through a lock file, which the system releases if its holder dies.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from pipeline_lib.core.artifacts import read_table, write_table
from pipeline_lib.core.atomic import write_text
from pipeline_lib.core.messages import UserError
from pipeline_lib.course.tables import ANSWERS_WITH_CONCEPTS, CONCEPTS, conform
from pipeline_lib.questions.record import RECORDS
from pipeline_lib.questions.variants.varied_bank import KEYS

MEMORY_FOLDER = "kt4eqg-memory"


class Table(NamedTuple):
    name: str
    schema: pl.Schema


NEW_QUESTIONS = Table("questions", RECORDS)
"""Questions that are not the bank's. They are kept here so that they outlive whatever made them."""

EXAMINED = Table("examined", KEYS)
"""The bank questions whose variants have been made, with any answer that the algebra found."""

VERDICTS = Table(
    "verdicts",
    pl.Schema(
        {"approved": pl.Boolean(), **dict.fromkeys(("question_id", "digest", "answer", "solution"), pl.String())}
    ),
)
"""A teacher's decisions on questions, oldest first, each with the `digest` that its question then had."""

SETS = Table(
    "sets",
    pl.Schema(dict.fromkeys(("set_name", "student_id", "question_id", "reason"), pl.String)),
)
"""A row for each question handed to each student, in order. `set_name` is null for one served outside any set."""

ANSWERS = Table("answers", ANSWERS_WITH_CONCEPTS)
"""The answers that `Tutor.open` was told of. A row with no question only enrols its student."""

TREES = Table("trees", pl.Schema({"seed": pl.Int64(), "naming_model": pl.String(), **CONCEPTS}))
"""The tree that was built for the course, for each seed and naming model that has been used."""


class Memory:
    """The memory in one folder, which is made at the first write. Any number of processes may share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._holds_lock = False

    @classmethod
    def of(cls, course_folder: Path) -> Self:
        return cls(course_folder / MEMORY_FOLDER)

    @property
    def is_writable(self) -> bool:
        nearest_existing = next(folder for folder in (self.folder, *self.folder.parents) if folder.exists())
        return os.access(nearest_existing, os.W_OK)

    def read(self, table: Table) -> pl.DataFrame:
        path = self._path(table)
        return conform(read_table(path), table.schema) if path.exists() else table.schema.to_frame()

    def append(self, table: Table, rows: pl.DataFrame) -> None:
        if rows.height:
            with self.locked():
                self.replace(table, pl.concat([self.read(table), conform(rows, table.schema)]))

    def known_questions(self) -> pl.DataFrame:
        """Return `question_id, concept_id, content_id, source` of NEW_QUESTIONS, to look answers up in."""
        content_in_id = pl.col("question_id").str.split(".").list.last()
        known = self.read(NEW_QUESTIONS).select(
            "question_id", "concept_id", content_in_id.alias("content_id"), "source"
        )
        return known.unique("question_id", keep="last", maintain_order=True)

    def add_questions(self, records: pl.DataFrame) -> None:
        """Append those of these RECORDS that NEW_QUESTIONS doesn't have yet."""
        if records.height:
            with self.locked():
                stored = self.read(NEW_QUESTIONS)
                key = ["question_id", "origin_digest"]
                self.append(NEW_QUESTIONS, records.join(stored, key, "anti", nulls_equal=True, maintain_order="left"))

    def replace(self, table: Table, rows: pl.DataFrame) -> None:
        with self.locked():
            write_table(self._path(table), conform(rows, table.schema))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers waiting, so that what is read in the block still holds when the block writes."""
        if self._holds_lock:
            yield
            return
        if not self.is_writable:
            raise UserError(
                f"{self.folder} can't be written, so nothing can be remembered. Work on a copy of the course."
            )
        from filelock import FileLock  # Most commands only read, and needn't wait for this import.

        ignore_file = self.folder / ".gitignore"
        if not ignore_file.exists():
            write_text(ignore_file, "# This folder names students.\n*\n")
        with FileLock(self.folder / "lock"):
            self._holds_lock = True
            try:
                yield
            finally:
                self._holds_lock = False

    def _path(self, table: Table) -> Path:
        return self.folder / f"{table.name}.parquet"
