"""The canonical course: the tables that every reader makes and every later step reads."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from pipeline_lib.core.artifacts import read_manifest, read_table, write_folder, write_table

DIFFICULTIES = ("easy", "medium", "hard")
FOLDS = 5
TEST_FOLD = 0

RESPONSES = pl.Schema(
    {"student_id": pl.String(), "question_id": pl.String(), "correct": pl.Int8(), "timestamp": pl.Datetime("us")}
)
QUESTIONS = pl.Schema(dict.fromkeys(("question_id", "concept_id", "text", "answer", "difficulty"), pl.String))
CONCEPTS = pl.Schema(dict.fromkeys(("concept_id", "name", "parent_id", "description"), pl.String))
_TABLES = ("responses", "questions", "concepts", "students")


def conform(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Exactly the schema's columns, with nulls for those that `table` lacks."""
    absent = [pl.lit(None).alias(name) for name in schema if name not in table]
    return table.with_columns(absent).select(pl.col(name).cast(kind) for name, kind in schema.items())


def codes(ids: pl.Series, known: pl.Series) -> pl.Series:
    """Each id's position in `known`, or -1."""
    return ids.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32).fill_null(-1)


@dataclass(frozen=True)
class Course:
    responses: pl.DataFrame
    """RESPONSES: a row per answer, each student's in the order they were given."""
    questions: pl.DataFrame
    """QUESTIONS and `held_out`: a row per concept of a question, its main concept first."""
    concepts: pl.DataFrame
    """CONCEPTS: every concept that a question or another concept names."""
    students: pl.DataFrame
    """`student_id` and `fold`, from 0 to 4."""
    synthetic: bool = False

    @property
    def main_questions(self) -> pl.DataFrame:
        """A row per question, with its main concept."""
        return self.questions.unique("question_id", keep="first", maintain_order=True)

    @property
    def train(self) -> Self:
        return self.of_students(self.students.filter(pl.col("fold") != TEST_FOLD))

    @property
    def test(self) -> Self:
        return self.of_students(self.students.filter(pl.col("fold") == TEST_FOLD))

    def testing_on(self, fold: int) -> Self:
        """With the folds renumbered, so that `fold` is the test fold."""
        return replace(self, students=self.students.with_columns((pl.col("fold") - fold + TEST_FOLD) % FOLDS))

    def of_students(self, students: pl.DataFrame) -> Self:
        responses = self.responses.filter(pl.col("student_id").is_in(students["student_id"].implode()))
        return replace(self, responses=responses, students=students)

    def counts(self) -> dict[str, int]:
        return {
            "students": self.students.height,
            "answers": self.responses.height,
            "questions": self.questions["question_id"].n_unique(),
            "concepts": self.concepts.height,
        }

    def save(self, path: Path) -> None:
        with write_folder(path, "course", synthetic=self.synthetic) as folder:
            for name in _TABLES:
                write_table(folder / f"{name}.parquet", getattr(self, name))

    @classmethod
    def load(cls, path: Path) -> Self:
        synthetic = read_manifest(path, "course")["synthetic"]
        return cls(**{name: read_table(path / f"{name}.parquet") for name in _TABLES}, synthetic=synthetic)
