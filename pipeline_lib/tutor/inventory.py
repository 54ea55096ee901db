"""A class's questions from every source, with the teacher's verdicts applied, and which of them may be served."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from pipeline_lib.core.messages import UserError
from pipeline_lib.memory.store import NEW_QUESTIONS, VERDICTS, Memory
from pipeline_lib.questions.checks import needs_picture
from pipeline_lib.questions.identity import content_id
from pipeline_lib.questions.ranking import spread_wordings
from pipeline_lib.questions.record import Question, to_table
from pipeline_lib.questions.sources import QuestionSource, Stored

Status = Literal["ready", "draft", "rejected", "needs_picture"]

QUESTION_COLUMNS = (
    "question_id",
    "concept_id",
    "question",
    "answer",
    "solution",
    "difficulty",
    "source",
    "based_on",
    "check",
    "status",
)
_SCHEMA = pl.Schema({**dict.fromkeys((*QUESTION_COLUMNS, "content_id"), pl.String()), "alignment": pl.Float64()})
_SOURCES_IN_ORDER = ("generated", "variant", "bank")


def status_of(question: Question, approved: bool | None) -> Status:
    """Say whether a question is `ready` to be served, or why not. `approved` is the teacher's verdict, if any."""
    if approved is not None:
        return "ready" if approved else "rejected"
    if question.is_draft:
        return "draft"
    return "needs_picture" if needs_picture(question.full_text) else "ready"


@dataclass
class Inventory:
    """The questions of some sources and of a class's memory. Verdicts that another process gives show at once."""

    sources: Sequence[QuestionSource]
    memory: Memory
    traced_as: Mapping[str, str]
    """From a course's concept to the tracer's, which differs if it was merged. Questions on others are left out."""
    alignments: Mapping[str, float] = field(default_factory=dict)
    """The verifier's score of how well a question fits its concept, by `content_id`."""

    def __post_init__(self) -> None:
        self._from_sources = [question for source in self.sources for question in source.questions()]
        self._questions: dict[str, Question] = {}
        self._table = _SCHEMA.to_frame()
        self._rows_in_memory: tuple[int, int] | None = None

    def table(self) -> pl.DataFrame:
        """Return every question, the most preferred first: QUESTION_COLUMNS, `content_id` and `alignment`."""
        verdicts = self.memory.read(VERDICTS)
        stored = self.memory.read(NEW_QUESTIONS)
        rows_in_memory = (verdicts.height, stored.height)  # Both tables only ever grow.
        if rows_in_memory != self._rows_in_memory:
            self._questions = {question.question_id: question for question in self._from_sources}
            self._questions |= {question.question_id: question for question in Stored(stored).questions()}
            self._table = self._tabulate(verdicts)
            self._rows_in_memory = rows_in_memory
        return self._table

    def _tabulate(self, verdicts: pl.DataFrame) -> pl.DataFrame:
        last_given = pl.all().drop_nulls().last()
        latest = verdicts.group_by("question_id").agg(last_given).rows_by_key("question_id", named=True, unique=True)
        rows = []
        for question in self._questions.values():
            if question.concept_id not in self.traced_as:
                continue
            verdict = latest.get(question.question_id, {})
            if verdict.get("approved"):
                question = replace(
                    question,
                    answer=verdict["answer"] or question.answer,
                    solution=verdict["solution"] or question.solution,
                    check="teacher",
                )
            content = content_id(question.full_text)
            derived = {
                "concept_id": self.traced_as[question.concept_id],
                "question": question.full_text,
                "based_on": question.based_on,
                "status": status_of(question, verdict.get("approved")),
                "content_id": content,
                "alignment": self.alignments.get(content),
            }
            rows.append(vars(question) | derived)
        table = pl.DataFrame(rows, _SCHEMA)
        is_ready = pl.col("status") == "ready"
        ready = [spread_wordings(table.filter(is_ready, source=source)) for source in _SOURCES_IN_ORDER]
        return pl.concat([*ready, table.filter(~is_ready)])

    def under_every_id(self, seen: pl.DataFrame) -> pl.DataFrame:
        """From `student_id, question_id` rows, list each of those questions under every id that it has."""
        ids = self.table().select("question_id", "content_id")
        contents = seen.select("student_id", "question_id").join(ids, on="question_id").drop("question_id")
        return contents.join(ids, on="content_id").drop("content_id")

    def record_verdict(
        self, question_id: str, approved: bool, answer: str | None = None, solution: str | None = None
    ) -> None:
        """Remember a teacher's verdict, and with it a new question, which then outlives the pool that it came from."""
        listed = self.table().filter(question_id=question_id)
        if listed.is_empty():
            raise UserError(f"There is no question {question_id!r}. `questions()` lists them.")
        question = self._questions[question_id]
        if question.source == "bank" and (answer or solution):
            raise UserError(f"{question_id!r} is in the bank. Change its answer in the course's `questions` table.")
        if question.source != "bank" and approved and not (answer or listed["answer"][0]):
            raise UserError(f"{question_id!r} has no answer yet. Give one as `answer`.")

        verdict = {"question_id": question_id, "approved": approved, "answer": answer, "solution": solution}
        with self.memory.locked():
            # The question is written first, so that a kill never leaves a verdict without its question.
            if question.source != "bank" and question_id not in self.memory.read(NEW_QUESTIONS)["question_id"]:
                self.memory.append(NEW_QUESTIONS, to_table([question]))
            self.memory.append(VERDICTS, pl.DataFrame([verdict], VERDICTS.schema))
