"""Where questions come from. Whatever has a `questions` method can be a source of practice."""

from dataclasses import dataclass
from typing import Protocol

import polars as pl

from pipeline_lib.questions.ranking import ranked_samples
from pipeline_lib.questions.record import Question, from_table


class QuestionSource(Protocol):
    def questions(self) -> list[Question]:
        """Return the source's questions, drafts included."""


@dataclass
class Bank:
    """The course's own questions. A teacher wrote them, and so vouches for them."""

    rows: pl.DataFrame
    """A row per question, with its main concept, as in `Course.bank_questions`."""

    def questions(self) -> list[Question]:
        with_text = self.rows.drop_nulls("text")
        fields = with_text.select("question_id", "concept_id", "answer", "solution", "difficulty", full_text="text")
        return [Question.from_text(**row, source="bank", check="teacher") for row in fields.iter_rows(named=True)]


@dataclass
class LanguageModelPool:
    """A language model's samples that passed the gates. They have no answer and no check, so all are drafts."""

    pool: pl.DataFrame
    """`concept_id, question, alignment, rejected`, as the `sample` stage writes them."""
    model: str

    def questions(self) -> list[Question]:
        samples = ranked_samples(self.pool).select("concept_id", "question")
        return [
            Question.from_text(text, concept_id=concept_id, source="generated", origin=self.model)
            for concept_id, text in samples.iter_rows()
        ]


@dataclass
class Stored:
    """Variants and generated questions that were made earlier, each with the check that it was stored with."""

    records: pl.DataFrame
    """A table with the columns of RECORDS."""

    def questions(self) -> list[Question]:
        return from_table(self.records)
