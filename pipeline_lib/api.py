"""The Python API: what the commands do, on Polars frames. docs/python.md is its manual."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

import polars as pl

from pipeline_lib.core.messages import UserError, note, some
from pipeline_lib.course.overlap import combine_answers
from pipeline_lib.course.tables import ANSWERS_WITH_CONCEPTS, DIFFICULTIES, conform, main_rows
from pipeline_lib.memory.store import ANSWERS, Memory
from pipeline_lib.project.classes import class_in_folder, class_in_project
from pipeline_lib.project.destinations import check_destination
from pipeline_lib.project.fitting import fit_course, note_if_synthetic, read_course
from pipeline_lib.project.paths import PARAMS
from pipeline_lib.questions.lookup import KNOWN_COLUMNS, as_originals, with_question_ids
from pipeline_lib.sources.answers import note_possible_copies, note_untimed_repeats, read_responses
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tracers.registry import load_tracer, save_tracer, tracer_kind
from pipeline_lib.tracers.scoring import predictions
from pipeline_lib.tutor import advice
from pipeline_lib.tutor.answer_log import AnswerLog, RememberedAnswerLog
from pipeline_lib.tutor.inventory import QUESTION_COLUMNS, Inventory
from pipeline_lib.tutor.policies import DEFAULT, POLICIES
from pipeline_lib.tutor.practice import choose_questions
from pipeline_lib.tutor.sets import Handouts, Request

__all__ = ["Tutor", "UserError", "make_questions"]

_DEFAULT_TRACER = "kt2"
_NO_QUESTIONS = "A tracer alone has no questions. Use Tutor.open or Tutor.from_project."
_SERVED_BY_SOURCE = {
    None: ("generated", "variant", "bank"),
    "generated": ("generated", "bank"),  # The bank stands in where a concept has no checked generated question.
    "variant": ("variant",),
    "bank": ("bank",),
}
_PRACTICE_COLUMNS = (
    "student_id",
    "round",
    "concept_id",
    "name",
    "question",
    "answer",
    "source",
    "alignment",
    "question_id",
    "solution",
    "difficulty",
    "check",
)


def make_questions(
    course: str | Path,
    per_question: int = 3,
    concept: str | None = None,
    difficulty: str | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Make variants of the bank in a course's folder, which needs only a `questions` table, or in a project."""
    from pipeline_lib.project.new_questions import new_questions

    return new_questions(Path(course), per_question, None if concept is None else str(concept), difficulty, seed)


class Tutor:
    """A fitted tracer, the answers that it knows of and, for a class, the questions that it may hand out.

    Answers change what it believes of a student, and never the tracer's parameters.
    """

    def __init__(self, tracer: Tracer, inventory: Inventory | None = None, remembers: bool = False) -> None:
        """Use one of the class methods below, which load these arguments."""
        note_if_synthetic(tracer.catalogue.synthetic)
        self.tracer = tracer
        self._inventory = inventory
        self._handouts = Handouts(inventory, remembers_unnamed=remembers) if inventory else None
        self._remembers = remembers
        self._log = AnswerLog()

    @classmethod
    def load(cls, model: str | Path) -> Self:
        """Load a tracer alone, from a folder written by `fit`, `save` or the trace stage."""
        return cls(load_tracer(Path(model)))

    @classmethod
    def fit(cls, course: str | Path, model: str = _DEFAULT_TRACER, seed: int = 0) -> Self:
        """Fit a tracer alone to all the students of a course's folder."""
        tracer_kind(model)  # A wrong name is refused before the course is read.
        folder = Path(course)
        return cls(fit_course(read_course(folder, seed), Memory.of(folder), model, seed))

    @classmethod
    def from_project(
        cls, folder: str | Path = ".", course: str | None = None, module: str | None = None, answers: bool = True
    ) -> Self:
        """Load a reproduced project's tracer and questions and, unless `answers` is false, its course's answers.

        Its answers and its unnamed sets are not remembered.
        """
        loaded = class_in_project(Path(folder), course, module, needs_answers=answers)
        tutor = cls(loaded.tracer, loaded.inventory)
        if answers:
            remembered = loaded.inventory.memory.read(ANSWERS)
            tutor._log.add(combine_answers([tutor._identified(loaded.answers), tutor._identified(remembered)]))
        return tutor

    @classmethod
    def open(
        cls,
        folder: str | Path,
        model: str | Path | None = None,
        course: str | None = None,
        module: str | None = None,
    ) -> Self:
        """Open a class, in a course's folder or in a reproduced project, and go on where it was.

        Every answer, enrolment, verdict and served question is written to the class's memory before the call returns,
        so the tutor can be dropped at any time. For a course's folder, `model` is the name of a tracer to fit or the
        path of a saved one. For a project, `course` and `module` choose among several.
        """
        folder = Path(folder)
        if (folder / PARAMS).exists():
            if model is not None:
                raise UserError("A project has its own tracer, which `trace.model` names. Leave out `model`.")
            loaded = class_in_project(folder, course, module, needs_answers=True)
        else:
            if course is not None or module is not None:
                raise UserError(f"{folder} has no params.yaml, and `course` and `module` are for a project.")
            loaded = class_in_folder(folder, model or _DEFAULT_TRACER, seed=0)
        tutor = cls(loaded.tracer, loaded.inventory, remembers=True)
        tutor._log = RememberedAnswerLog(tutor._identified(loaded.answers), loaded.inventory.memory)
        return tutor

    def save(self, model: str | Path) -> None:
        """Save the tracer alone. Its folder holds nothing of any student."""
        check_destination(Path(model))
        save_tracer(self.tracer, Path(model))

    def observe(self, responses: pl.DataFrame | str | Path | Sequence[str | Path]) -> Self:
        """Take in a `responses` frame, a file, or several files. An answer that it already has counts once."""
        if isinstance(responses, str | Path):
            responses = [responses]
        source = responses if isinstance(responses, pl.DataFrame) else [Path(file) for file in responses]
        answers = read_responses(source, self._identified)
        note_possible_copies([self._log.of(None), answers])
        already_known = self._log.add_export(answers)
        if already_known:
            note(f"{already_known} of these {answers.height} answers were already known, and count once.")
            note_untimed_repeats(answers)
        return self

    def answer(
        self,
        student_id: str,
        question_id: str,
        correct: bool,
        concept_id: str | None = None,
        timestamp: datetime | None = None,
    ) -> Self:
        """Take in one new answer, to a question given by its id or its text. An unknown one needs its `concept_id`."""
        student_id = _as_id(student_id, "student_id")
        if correct not in (0, 1):
            raise UserError("An answer needs True or False for `correct`.")
        if not isinstance(timestamp, datetime | None):
            raise UserError(f"Give `timestamp` as a datetime, and not as {timestamp!r}.")
        if timestamp is None and self._remembers:
            timestamp = self._time_for_new_answer(student_id)
        row = {
            "student_id": student_id,
            "question_id": _as_id(question_id, "question_id"),
            "correct": int(correct),
            "timestamp": timestamp,
            "concept_id": concept_id,
        }
        answer = self._identified(pl.DataFrame([row]))
        known_ids = self.tracer.catalogue.questions["question_id"]
        is_known_question = as_originals(answer, known_ids)["question_id"][0] in known_ids
        is_known_concept = answer["concept_id"][0] in self.tracer.tree.ids
        if self._remembers and not (is_known_question or is_known_concept):
            raise UserError(f"The tracer knows no question {question_id!r}. Check the id, or give its `concept_id`.")
        self._log.add(answer)
        return self

    def _time_for_new_answer(self, student_id: str) -> datetime:
        """Return the present time in UTC, or just after the student's last answer, whose time may be a local one.

        Without a time of its own, the answer might be taken for one in the course's files.
        """
        now = datetime.now(UTC).replace(tzinfo=None)
        last_times = self._log.of(student_id)["timestamp"].drop_nulls().top_k(1)
        return max([now, *(time + timedelta(seconds=1) for time in last_times)])

    def enrol(self, students: Iterable[str]) -> Self:
        """Make students known who have answered nothing yet."""
        ids = [students] if isinstance(students, str) else students
        ids = [_as_id(student, "student_id") for student in ids]
        self._log.add_export(conform(pl.DataFrame({"student_id": ids}), ANSWERS_WITH_CONCEPTS))
        return self

    def predict(self, student: str | None = None, adapt: bool = False) -> pl.DataFrame:
        """Predict each answer from that student's earlier ones. With `adapt`, the tracer also learns as they come."""
        answers = self._answers_of(student).drop_nulls("question_id")
        p_correct = self.tracer.predict_adapting(answers) if adapt else self.tracer.predict(answers)
        return predictions(answers, p_correct)

    def mastery(self, student: str | None = None) -> pl.DataFrame:
        return advice.mastery(self.tracer, self._answers_of(student))

    def recommend(self, student: str | None = None, top: int = 3) -> pl.DataFrame:
        if top < 1:
            raise UserError("`top` must be 1 or more.")
        return advice.recommend(self.tracer, self._answers_of(student), top)

    def questions(self) -> pl.DataFrame:
        """List the class's questions, each with the `status` that says whether it is served."""
        return self._class_inventory().table().select(QUESTION_COLUMNS)

    def approve(self, question_id: str, answer: str | None = None, solution: str | None = None) -> Self:
        """Have a question served, on a teacher's word. A draft that has no answer needs one."""
        answer = None if answer is None else str(answer).strip() or None
        self._class_inventory().record_verdict(str(question_id), approved=True, answer=answer, solution=solution)
        return self

    def reject(self, question_id: str) -> Self:
        """Stop a question from being served. Answers to it still count."""
        self._class_inventory().record_verdict(str(question_id), approved=False)
        return self

    def practice(
        self,
        student: str | None = None,
        n: int = 5,
        source: str | None = None,
        policy: str = DEFAULT,
        reasons: bool = False,
        set_name: str | None = None,
        record: bool = True,
        difficulty: str | None = None,
    ) -> pl.DataFrame:
        """Give each student `n` checked questions that they have neither answered nor been handed.

        With `set_name` they are remembered as that set, and asking for it again gives the same ones.
        With `record` false this is a preview, and nothing counts as handed out.
        """
        if self._inventory is None or self._handouts is None:
            raise UserError(_NO_QUESTIONS)
        if n < 1 or source not in _SERVED_BY_SOURCE or policy not in POLICIES:
            sources = some(filter(None, _SERVED_BY_SOURCE))
            raise UserError(f"Ask for 1 question or more, from one of {sources}, by one of {some(POLICIES)}.")
        if difficulty not in (None, *DIFFICULTIES):
            raise UserError(f"`difficulty` is one of {some(DIFFICULTIES)}.")
        answers = self._answers_of(student)
        students = answers["student_id"].unique()
        inventory = self._inventory
        questions = inventory.table()
        ready = questions.filter(status="ready")
        if questions.is_empty():
            raise UserError("No question has any `text`, so there is nothing to hand out. Add it to `questions`.")
        offered = ready.filter(pl.col("source").is_in(_SERVED_BY_SOURCE[source]))
        if difficulty is not None:
            offered = offered.filter(difficulty=difficulty)
        if offered.is_empty():
            raise UserError("No question of that source and level may be served. `kt4eqg check` lists withheld ones.")

        def choose(wanting: pl.Series, handed_out: pl.DataFrame) -> pl.DataFrame:
            theirs = answers.filter(pl.col("student_id").is_in(wanting.implode()))
            seen = pl.concat(inventory.under_every_id(rows) for rows in (theirs, handed_out))
            return choose_questions(self.tracer, theirs, offered, seen, POLICIES[policy], n)

        set_name = None if set_name is None else str(set_name)
        request = Request(set_name, students, n, ready["question_id"], choose)
        practice_set = self._handouts.hand_out(request) if record else self._handouts.preview(request)
        names = self.tracer.tree.concepts.select("concept_id", "name")
        served = practice_set.rows().join(ready.join(names, on="concept_id"), on="question_id", maintain_order="left")

        if practice_set.recalled.height:
            note(f"The set {set_name!r} was handed out before, and keeps its questions. Name another for new ones.")
        if practice_set.withdrawn:
            note(
                f"{practice_set.withdrawn} of the set's questions have been edited, flagged or rejected, and are "
                "replaced. Sheets that were printed before no longer match it."
            )
        empty_places = len(students) * n - served.height
        if empty_places:
            note(f"{empty_places} places are empty, as those students have seen every question on offer.")
        if source == "generated":
            _note_on_generated(served, questions)
        return served.select(*_PRACTICE_COLUMNS, "reason") if reasons else served.select(_PRACTICE_COLUMNS)

    def _class_inventory(self) -> Inventory:
        if self._inventory is None:
            raise UserError(_NO_QUESTIONS)
        return self._inventory

    def _answers_of(self, student: str | None) -> pl.DataFrame:
        if student is None:
            return self._log.of(None)
        answers = self._log.of(str(student))
        if answers.is_empty():
            known = some(self._log.of(None)["student_id"].unique().sort(), 5) or "none"
            raise UserError(f"The student {student!r} has no answers here. The students are {known}.")
        return answers

    def _identified(self, answers: pl.DataFrame) -> pl.DataFrame:
        """Put ids in place of questions' texts, and give each question's concept, as the tracer may not know it."""
        answers = conform(answers, ANSWERS_WITH_CONCEPTS)
        known = self.tracer.catalogue.main_questions.select(KNOWN_COLUMNS)
        if self._inventory is None:
            return with_question_ids(answers, known)
        questions = self._inventory.table().select(KNOWN_COLUMNS)
        answers = answers.with_columns(pl.col("concept_id").replace(dict(self._inventory.traced_as)))
        answers = with_question_ids(answers, main_rows(pl.concat([questions, known])))
        concept = pl.col("question_id").replace_strict(
            questions["question_id"], questions["concept_id"], default=pl.col("concept_id"), return_dtype=pl.String
        )
        return answers.with_columns(concept_id=concept)


def _as_id(value: object, column: str) -> str:
    """Return an id as a file's would be read: as text, without the spaces around it."""
    text = "" if value is None else str(value).strip()
    if not text:
        raise UserError(f"A {column} is blank.")
    return text


def _note_on_generated(served: pl.DataFrame, questions: pl.DataFrame) -> None:
    from_bank = served.filter(source="bank").height
    if from_bank:
        drafts = questions.filter(status="draft").height
        note(
            f"{from_bank} questions come from the bank, as their concept has no checked generated question left. "
            f"{drafts} generated questions are drafts, which are never served."
        )
