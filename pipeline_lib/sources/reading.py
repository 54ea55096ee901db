"""What every reader hands over, and how that becomes a course."""

from dataclasses import dataclass, field

import polars as pl

from pipeline_lib.core.messages import UserError, note
from pipeline_lib.course.checks import check_limit, inspect_hierarchy
from pipeline_lib.course.splits import hold_out_questions, student_folds
from pipeline_lib.course.tables import CONCEPTS, QUESTIONS, RESPONSES, Course, conform


@dataclass
class Tally:
    """Rows of answers read, and those dropped, by reason."""

    rows_read: int = 0
    dropped: dict[str, int] = field(default_factory=dict)

    def count(self, reason: str, rows: int) -> None:
        self.dropped[reason] = self.dropped.get(reason, 0) + rows

    def keep(self, rows: pl.DataFrame, condition: pl.Expr, otherwise: str) -> pl.DataFrame:
        kept = rows.filter(condition)
        self.count(otherwise, rows.height - kept.height)
        return kept

    def note_dropped(self) -> None:
        for reason, rows in self.dropped.items():
            if rows:
                note(f"Dropped {rows} of {self.rows_read} rows: {reason.replace('_', ' ')}.")


@dataclass
class Reading:
    """A source's tables, in which optional columns may be absent."""

    responses: pl.DataFrame
    questions: pl.DataFrame
    tally: Tally
    concepts: pl.DataFrame = field(default_factory=CONCEPTS.to_frame)
    folds: pl.DataFrame | None = None
    """`student_id` and `fold`, where the source comes already split."""
    synthetic: bool = False

    def course(self, seed: int) -> Course:
        questions = conform(self.questions, QUESTIONS).unique(
            ["question_id", "concept_id"], keep="first", maintain_order=True
        )
        questions = questions.sort("question_id", maintain_order=True)
        asked = pl.col("question_id").is_in(questions["question_id"].implode())
        responses = self.tally.keep(conform(self.responses, RESPONSES), asked, "question_without_concept")
        if responses.is_empty():
            raise UserError(f"No answers are left of {self.tally.rows_read} rows. Dropped: {self.tally.dropped}.")
        concepts = (
            pl.concat([conform(self.concepts, CONCEPTS), conform(questions.select("concept_id"), CONCEPTS)])
            .unique("concept_id", keep="first")
            .with_columns(pl.col("name").fill_null(pl.col("concept_id")))
            .sort("concept_id")
        )
        check_limit("answers", responses.height, "The course")
        check_limit("concepts", concepts.height, "The course")
        check_limit("characters in a cell", max(questions["text"].str.len_chars().fill_null(0)), "A question")
        hierarchy = inspect_hierarchy(dict(concepts.select("concept_id", "parent_id").iter_rows()))
        check_limit("levels in the tree", hierarchy.levels, "The course")
        students = student_folds(responses["student_id"], seed)
        if self.folds is not None:
            students = students.update(self.folds.cast({"fold": pl.Int8}), on="student_id").sort("student_id")
        return Course(responses, hold_out_questions(questions, seed), concepts, students, self.synthetic)
