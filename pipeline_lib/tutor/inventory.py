"""A class's questions from every source, with the teacher's verdicts applied, and which of them may be served."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from pipeline_lib.core.messages import UserError
from pipeline_lib.memory.store import NEW_QUESTIONS, VERDICTS, Memory
from pipeline_lib.memory.verdicts import Verdict, standing_verdicts
from pipeline_lib.questions.flags import ComputedKey, flag_bank
from pipeline_lib.questions.identity import content_id
from pipeline_lib.questions.ranking import spread_wordings
from pipeline_lib.questions.record import Question, to_table
from pipeline_lib.questions.sources import QuestionSource, Stored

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


@dataclass
class Inventory:
    """The questions of some sources and of a class's memory. Verdicts that another process gives show at once."""

    sources: Sequence[QuestionSource]
    memory: Memory
    traced_as: Mapping[str, str]
    """From a course's concept to the tracer's, which differs if it was merged. Questions on others are left out."""
    computed_keys: Mapping[str, ComputedKey] = field(default_factory=dict)
    """The algebra's answers to bank questions, by `question_id`."""
    alignments: Mapping[str, float] = field(default_factory=dict)
    """The verifier's score of how well a question fits its concept, by `content_id`."""

    def __post_init__(self) -> None:
        self._from_sources = [question for source in self.sources for question in source.questions()]
        self._bank = {question.question_id: question for question in self._from_sources if question.source == "bank"}
        self._flags = flag_bank(list(self._bank.values()), self.computed_keys)
        self._questions: dict[str, Question] = {}
        self._table = _SCHEMA.to_frame()
        self._rows_in_memory: tuple[int, int] | None = None

    def table(self) -> pl.DataFrame:
        """Return every question, the most preferred first: QUESTION_COLUMNS, `content_id` and `alignment`."""
        verdicts = self.memory.read(VERDICTS)
        stored = self.memory.read(NEW_QUESTIONS)
        rows_in_memory = (verdicts.height, stored.height)  # Both tables only ever grow.
        if rows_in_memory != self._rows_in_memory:
            # Of two records with one id, one that was made from today's bank question holds, and else the later.
            questions = sorted([*self._from_sources, *Stored(stored).questions()], key=self._is_up_to_date)
            self._questions = {question.question_id: question for question in questions}
            self._table = self._tabulate(verdicts)
            self._rows_in_memory = rows_in_memory
        return self._table

    def _is_up_to_date(self, question: Question) -> bool:
        """A variant is out of date once its bank question is edited or removed, as its key may have been mended."""
        if question.based_on is None:
            return True
        original = self._bank.get(question.based_on)
        return original is not None and original.digest == question.origin_digest

    def _status(self, question: Question, verdicts: Mapping[str, Verdict]) -> str:
        """Say whether a question is `ready` to be served, or why not. A variant stands or falls with its original."""
        verdict = verdicts.get(question.question_id)
        if verdict and not verdict.approved:
            return "rejected"
        if question.is_draft:
            return "draft"
        if not self._is_up_to_date(question):
            return "outdated"
        if question.based_on is not None:
            return self._status(self._bank[question.based_on], verdicts)
        flag = self._flags.get(question.question_id)
        return flag.name if flag and not verdict else "ready"

    def _as_of_today(self, question: Question, verdict: Verdict | None) -> Question:
        """Give a question the algebra's key if it has none, its bank question's concept, and the teacher's changes."""
        computed = self.computed_keys.get(question.question_id)
        if computed and question.answer is None:
            solution = question.solution or computed.solution
            question = replace(question, answer=computed.answer, solution=solution, check="formula")
        if question.based_on in self._bank:
            question = replace(question, concept_id=self._bank[question.based_on].concept_id)
        if verdict and verdict.approved:
            question = replace(
                question,
                answer=verdict.answer or question.answer,
                solution=verdict.solution or question.solution,
                check="teacher",
            )
        return question

    def _tabulate(self, verdicts: pl.DataFrame) -> pl.DataFrame:
        latest = standing_verdicts(verdicts, self._bank)
        rows = []
        for question in self._questions.values():
            question = self._as_of_today(question, latest.get(question.question_id))
            if question.concept_id not in self.traced_as:
                continue
            content = content_id(question.full_text)
            derived = {
                "concept_id": self.traced_as[question.concept_id],
                "question": question.full_text,
                "based_on": question.based_on,
                "status": self._status(question, latest),
                "content_id": content,
                "alignment": self.alignments.get(content),
            }
            rows.append(vars(question) | derived)
        table = pl.DataFrame(rows, _SCHEMA)
        # A text that the teacher has rejected doesn't come back as another question's variant.
        rejected_ids = [question_id for question_id, verdict in latest.items() if not verdict.approved]
        rejected_texts = pl.col("content_id").filter(pl.col("question_id").is_in(rejected_ids)).implode()
        is_rejected_text = (pl.col("source") == "variant") & pl.col("content_id").is_in(rejected_texts)
        table = table.with_columns(status=pl.when(is_rejected_text).then(pl.lit("rejected")).otherwise("status"))

        ready = table.filter(status="ready")
        place_in_family = pl.int_range(pl.len()).over("based_on")
        in_order = [
            spread_wordings(ready.filter(source="generated")),
            ready.filter(source="variant").sort(place_in_family, maintain_order=True),
            spread_wordings(ready.filter(source="bank")),
            table.filter(pl.col("status") != "ready"),
        ]
        return pl.concat(in_order)

    def under_every_id(self, seen: pl.DataFrame) -> pl.DataFrame:
        """From `student_id, question_id` rows, list each of those questions under every id that it has."""
        ids = self.table().select("question_id", "content_id")
        contents = seen.select("student_id", "question_id").join(ids, on="question_id").drop("question_id")
        return contents.join(ids, on="content_id").drop("content_id")

    def keep(self, question_ids: Collection[str]) -> None:
        """Store those of these questions that aren't the bank's, so that they outlive whatever made them."""
        questions = (self._questions[question_id] for question_id in dict.fromkeys(question_ids))
        self.memory.add_questions(to_table(question for question in questions if question.source != "bank"))

    def record_verdict(
        self, question_id: str, approved: bool, answer: str | None = None, solution: str | None = None
    ) -> None:
        """Remember a teacher's verdict, and with it a new question."""
        listed = self.table().filter(question_id=question_id)
        if listed.is_empty():
            raise UserError(f"There is no question {question_id!r}. `questions()` lists them.")
        question = self._questions[question_id]
        if question.source == "bank" and (answer or solution):
            raise UserError(f"{question_id!r} is in the bank. Change its answer in the course's `questions` table.")
        if question.source != "bank" and approved and not (answer or listed["answer"][0]):
            raise UserError(f"{question_id!r} has no answer yet. Give one as `answer`.")

        verdict = {"question_id": question_id, "digest": question.digest} | Verdict(
            approved, answer, solution
        )._asdict()
        self.keep([question_id])  # It is written first, so that a kill never leaves a verdict without its question.
        self.memory.append(VERDICTS, pl.DataFrame([verdict], VERDICTS.schema))
