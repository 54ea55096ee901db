"""The Python API: what the commands do, on Polars frames. docs/python.md is its manual."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Self

import polars as pl

from pipeline_lib.cli.output import note_synthetic
from pipeline_lib.core.messages import UserError, note, some
from pipeline_lib.course.splits import digests
from pipeline_lib.course.tables import RESPONSES, conform
from pipeline_lib.sources.answers import read_responses
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tracers.registry import load_tracer, save_tracer
from pipeline_lib.tracers.scoring import predictions
from pipeline_lib.tutor import advice
from pipeline_lib.tutor.policies import DEFAULT, POLICIES
from pipeline_lib.tutor.practice import COLUMNS, practice

__all__ = ["Tutor", "UserError"]
_ANSWERS = pl.Schema({**RESPONSES, "concept_id": pl.String()})


class Tutor:
    """A fitted tracer and the answers that it has been told of. Answers change what it believes, not its parameters."""

    def __init__(self, tracer: Tracer, stock: pl.DataFrame | None = None) -> None:
        note_synthetic(tracer.catalogue.synthetic)
        self.tracer, self._stock, self._answers = tracer, stock, _ANSWERS.to_frame()
        self._served = pl.DataFrame(schema={"student_id": pl.String, "question": pl.String})

    @classmethod
    def load(cls, model: str | Path) -> Self:
        """From a folder written by `fit`, `save` or the trace stage."""
        return cls(load_tracer(Path(model)))

    @classmethod
    def fit(cls, course: str | Path, model: str = "kt2", seed: int = 0) -> Self:
        from pipeline_lib.cli.fitting import fit_course

        return cls(fit_course(Path(course), model, seed))

    @classmethod
    def from_project(
        cls, folder: str | Path = ".", course: str | None = None, module: str | None = None, answers: bool = True
    ) -> Self:
        """With a reproduced project's tracer and questions and, unless `answers` is false, its course's answers."""
        from pipeline_lib.cli.tutoring import Tutored

        tutored = Tutored(Path(folder), course, module)
        tutor = cls(tutored.tracer(), tutored.stock())
        if answers:
            tutor._add(tutored.responses())
        return tutor

    def save(self, model: str | Path) -> None:
        """The tracer alone."""
        save_tracer(self.tracer, Path(model))

    def _add(self, answers: pl.DataFrame) -> Self:
        self._answers = pl.concat([self._answers, conform(answers, _ANSWERS)], rechunk=self._answers.n_chunks() > 200)
        return self

    def observe(self, responses: pl.DataFrame | str | Path) -> Self:
        """Take in a `responses` table, or its file. Its answers come after those taken in so far."""
        return self._add(read_responses(responses if isinstance(responses, pl.DataFrame) else Path(responses)))

    def answer(
        self,
        student_id: str,
        question_id: str,
        correct: bool,
        concept_id: str | None = None,
        timestamp: datetime | None = None,
    ) -> Self:
        """Take in one answer. For a generated question, give its text as `question_id`, and its `concept_id`."""
        if correct not in (0, 1) or student_id in (None, "") or question_id in (None, ""):
            raise UserError("An answer needs a student_id, a question_id, and True or False for `correct`.")
        if not isinstance(timestamp, datetime | None):
            raise UserError(f"Give `timestamp` as a datetime, and not as {timestamp!r}.")
        row = {"student_id": student_id, "question_id": question_id, "concept_id": concept_id}
        return self._add(pl.DataFrame([row | {"correct": int(correct), "timestamp": timestamp}]))

    def enrol(self, students: Iterable[str]) -> Self:
        """Make students known who have answered nothing yet."""
        ids = [students] if isinstance(students, str) else list(students)
        return self._add(pl.DataFrame({"student_id": ids}))

    def _of(self, student: str | None) -> pl.DataFrame:
        rows = self._answers if student is None else self._answers.filter(pl.col("student_id") == str(student))
        if student is not None and rows.is_empty():
            known = some(self._answers["student_id"].unique().sort(), 5) or "none"
            raise UserError(f"The student {student!r} has no answers here. The students are {known}.")
        return rows

    def predict(self, student: str | None = None, adapt: bool = False) -> pl.DataFrame:
        answers = self._of(student).drop_nulls("question_id")
        if known := digests(answers["student_id"].unique(), 0).is_in(self.tracer.catalogue.students.implode()).sum():
            note(f"The model was fitted to {known} of these students. Accuracy on those answers is optimistic.")
        method = getattr(self.tracer, "predict_adapting" if adapt else "predict", None)
        if method is None:
            raise UserError("Only kt2 learns as answers come. Leave out `adapt`.")
        return predictions(answers, method(answers))

    def mastery(self, student: str | None = None) -> pl.DataFrame:
        return advice.mastery(self.tracer, self._of(student))

    def recommend(self, student: str | None = None, top: int = 3) -> pl.DataFrame:
        if top < 1:
            raise UserError("`top` must be 1 or more.")
        return advice.recommend(self.tracer, self._of(student), top)

    def practice(
        self,
        student: str | None = None,
        n: int = 5,
        source: str = "generated",
        policy: str = DEFAULT,
        reasons: bool = False,
    ) -> pl.DataFrame:
        """`n` questions each, none of which this tutor has seen answered or has served before."""
        if self._stock is None:
            raise UserError("A tracer alone has no questions. Use Tutor.from_project.")
        if n < 1 or source not in ("generated", "bank") or policy not in POLICIES:
            raise UserError(f"Ask for 1 question or more, from 'generated' or 'bank', by one of {some(POLICIES)}.")
        answers = self._of(student)
        stock = self._stock if source == "generated" else self._stock.filter(source="bank")
        served = practice(self.tracer, answers, stock, self._served, POLICIES[policy], n)
        self._served = pl.concat([self._served, served.select("student_id", "question")])
        if source == "generated":
            if "generated" in served["source"]:
                note("Generated questions are model-written and have no answers. Read them before you hand them out.")
            if from_bank := (served["source"] == "bank").sum():
                note(f"{from_bank} questions come from the bank, as the pool has none left for their concept.")
        if short := answers["student_id"].n_unique() * n - served.height:
            note(f"{short} places are empty, as those students have met every question there is.")
        return served.select(*COLUMNS, *["reason"] * reasons)
