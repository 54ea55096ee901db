"""The canonical course: the tables that every reader makes and every later step reads."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from pipeline_lib.core.artifacts import open_folder, read_table, write_folder, write_table

DIFFICULTIES = ("easy", "medium", "hard")
FOLDS = 5
TEST_FOLD = 0

RESPONSES = pl.Schema(
    {"student_id": pl.String(), "question_id": pl.String(), "correct": pl.Int8(), "timestamp": pl.Datetime("us")}
)
ANSWERS_WITH_CONCEPTS = pl.Schema({**RESPONSES, "concept_id": pl.String()})
"""Answers as a user may log them. The concept matters only for a question that is otherwise unknown."""
QUESTIONS = pl.Schema(
    dict.fromkeys(("question_id", "concept_id", "text", "answer", "solution", "difficulty", "source"), pl.String)
)
"""`source` is "bank" for the course's own questions. Any other is listed only because it has been answered."""
CONCEPTS = pl.Schema(dict.fromkeys(("concept_id", "name", "parent_id", "description"), pl.String))
_TABLES = ("responses", "questions", "concepts", "students")


def conform(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Return exactly the schema's columns, with nulls for those that `table` lacks."""
    absent = [pl.lit(None).alias(name) for name in schema if name not in table]
    return table.with_columns(absent).select(pl.col(name).cast(kind) for name, kind in schema.items())


def codes(ids: pl.Series, known: pl.Series) -> pl.Series:
    """Return each id's position in `known`, or -1 for one that isn't there."""
    return ids.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32).fill_null(-1)


def main_rows(questions: pl.DataFrame) -> pl.DataFrame:
    """From a row per concept of each question, keep the row of its main concept, which comes first."""
    return questions.unique("question_id", keep="first", maintain_order=True)


@dataclass(frozen=True)
class Course:
    """A course's answers, questions, concepts and students. A module of a course is a `Course` too."""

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
        return main_rows(self.questions)

    @property
    def bank_questions(self) -> pl.DataFrame:
        """A row per question of the course's own bank, with its main concept."""
        return self.main_questions.filter(source="bank")

    @property
    def train(self) -> Self:
        return self.of_students(self.students.filter(pl.col("fold") != TEST_FOLD))

    @property
    def test(self) -> Self:
        return self.of_students(self.students.filter(pl.col("fold") == TEST_FOLD))

    def testing_on(self, fold: int) -> Self:
        """Renumber the folds so that `fold` is the test fold."""
        renumbered = (pl.col("fold") - fold + TEST_FOLD) % FOLDS
        return replace(self, students=self.students.with_columns(fold=renumbered))

    def of_students(self, students: pl.DataFrame) -> Self:
        """Keep only these rows of `students`, and their answers."""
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
        manifest = open_folder(path, "course")
        tables = {name: read_table(path / f"{name}.parquet") for name in _TABLES}
        if "source" not in tables["questions"]:  # Format version 1 has only bank questions, and no solutions.
            questions = tables["questions"].with_columns(source=pl.lit("bank"))
            tables["questions"] = conform(questions, pl.Schema({**QUESTIONS, "held_out": pl.Boolean()}))
        return cls(**tables, synthetic=manifest["synthetic"])
