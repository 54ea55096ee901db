"""What every reader hands over, and how that becomes a course."""

from dataclasses import dataclass, field

import polars as pl

from pipeline_lib.core.messages import UserError, note
from pipeline_lib.course.limits import check_limit, inspect_hierarchy
from pipeline_lib.course.splits import student_folds
from pipeline_lib.course.tables import CONCEPTS, QUESTIONS, RESPONSES, Course, conform
from pipeline_lib.questions.held_out import hold_out_questions
from pipeline_lib.questions.lookup import as_originals


@dataclass
class Tally:
    """How many rows of answers were read, and how many were dropped for each reason."""

    rows_read: int = 0
    dropped: dict[str, int] = field(default_factory=dict)

    def count(self, reason: str, rows: int) -> None:
        self.dropped[reason] = self.dropped.get(reason, 0) + rows

    def keep(self, rows: pl.DataFrame, condition: pl.Expr, otherwise: str) -> pl.DataFrame:
        """Return the rows that meet the condition, and count the rest as dropped for the reason `otherwise`."""
        kept = rows.filter(condition)
        self.count(otherwise, rows.height - kept.height)
        return kept

    def note_dropped(self) -> None:
        for reason, rows in self.dropped.items():
            if rows:
                note(f"Dropped {rows} of {self.rows_read} rows: {reason.replace('_', ' ')}.")


@dataclass
class Reading:
    """A source's tables as a reader found them. Optional columns may be absent, and concepts may be unlisted."""

    responses: pl.DataFrame
    questions: pl.DataFrame
    tally: Tally
    concepts: pl.DataFrame = field(default_factory=CONCEPTS.to_frame)
    folds: pl.DataFrame | None = None
    """`student_id` and `fold`, where the source comes already split."""
    synthetic: bool = False

    def course(self, seed: int) -> Course:
        """Complete the tables, check them against our limits, and split the students and the questions by `seed`."""
        questions = self._sorted_questions()
        has_concept = pl.col("question_id").is_in(questions["question_id"].implode())
        responses = as_originals(conform(self.responses, RESPONSES), questions["question_id"])
        responses = self.tally.keep(responses, has_concept, "question_without_concept")
        if responses.is_empty():
            raise UserError(f"No answers are left of {self.tally.rows_read} rows. Dropped: {self.tally.dropped}.")
        concepts = self._all_concepts(questions)

        check_limit("answers", responses.height, "The course")
        check_limit("concepts", concepts.height, "The course")
        check_limit("characters in a cell", max(questions["text"].str.len_chars().fill_null(0)), "A question")
        parents = dict(concepts.select("concept_id", "parent_id").iter_rows())
        check_limit("levels in the tree", inspect_hierarchy(parents).levels, "The course")

        students = student_folds(responses["student_id"], seed)
        if self.folds is not None:
            students = students.update(self.folds.cast({"fold": pl.Int8}), on="student_id").sort("student_id")
        return Course(responses, hold_out_questions(questions, seed), concepts, students, self.synthetic)

    def answers_as_logged(self) -> pl.DataFrame:
        """Return the answers that `course` keeps, but with those to variants under the variants' own ids."""
        answers = conform(self.responses, RESPONSES)
        known_ids = self.questions["question_id"]
        return answers.filter(as_originals(answers, known_ids)["question_id"].is_in(known_ids.implode()))

    def _sorted_questions(self) -> pl.DataFrame:
        """Return a row per concept of each question, by the question's id, with its main concept still first."""
        questions = conform(self.questions, QUESTIONS).with_columns(pl.col("source").fill_null("bank"))
        questions = questions.unique(["question_id", "concept_id"], keep="first", maintain_order=True)
        return questions.sort("question_id", maintain_order=True)

    def _all_concepts(self, questions: pl.DataFrame) -> pl.DataFrame:
        """Return the listed concepts and those that only a question names. One with no name goes by its id."""
        listed = conform(self.concepts, CONCEPTS)
        named = conform(questions.select("concept_id"), CONCEPTS)
        concepts = pl.concat([listed, named]).unique("concept_id", keep="first")
        return concepts.with_columns(pl.col("name").fill_null(pl.col("concept_id"))).sort("concept_id")
