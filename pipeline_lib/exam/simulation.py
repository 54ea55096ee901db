"""The paper's exam (§4.2): some rounds of practice, all answered rightly, and then a tracer's predicted score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from pipeline_lib.audit.intervals import Interval, bootstrap_interval
from pipeline_lib.course.splits import digests, exam_histories
from pipeline_lib.exam.settings import ExamSettings
from pipeline_lib.tracers.log import Floats
from pipeline_lib.tracers.protocol import Knowledge, Nodes, Tracer

Method = Callable[[Knowledge, np.random.Generator], Nodes]
"""From the students' knowledge, to the [students] concepts that they really practise in one round; -1 for none."""

_PRACTICE_STREAM = 1
_LENGTH_PREFIX = r"^\d+:"


@dataclass
class ExamSimulation:
    """Some histories, and the exam that they all sit.

    A history is a student's first n answers. The tracer takes it for a student of its own, with the id `n:id`.
    """

    tracer: Tracer
    histories: pl.DataFrame
    exam: Nodes
    """[questions]: the concept of each of the exam's questions."""
    seed: int

    @classmethod
    def of(cls, tracer: Tracer, responses: pl.DataFrame, settings: ExamSettings, seed: int) -> Self:
        """Cut the students' responses into histories, and draw an exam from the tracer's candidates."""
        histories = exam_histories(responses, settings.history_lengths)
        exam = np.random.default_rng(seed).choice(tracer.candidates, settings.questions)
        return cls(tracer, histories, exam, seed)

    @cached_property
    def start(self) -> Knowledge:
        """The histories' knowledge before any practice. Every [histories] array is in the order of its students."""
        return self.tracer.knowledge(self.histories)

    @property
    def history_count(self) -> int:
        return len(self.start.students)

    def sample(self, size: int | None) -> Self:
        """Return the same exam for at most `size` of the histories. The same size always gives the same ones."""
        ids = self.start.students
        random_order = digests(ids, self.seed).arg_sort()
        kept = ids[random_order[:size]]
        return replace(self, histories=self.histories.filter(pl.col("student_id").is_in(kept.implode())))

    def practice_rng(self) -> np.random.Generator:
        """Return a fresh generator for choices in practice, so that no method's luck depends on what ran before it."""
        return np.random.default_rng([self.seed, _PRACTICE_STREAM])

    def practise(self, method: Method, rounds: int) -> Nodes:
        """Return the [histories, rounds] concepts that are practised under a method."""
        knowledge = self.start
        rng = self.practice_rng()
        practised = []
        for _ in range(rounds):
            concepts = method(knowledge, rng)
            practised.append(concepts)
            knowledge = knowledge.after(concepts[:, None])
        return np.column_stack(practised)

    def scores(self, practised: Nodes, marker: Tracer | None = None) -> Floats:
        """Return the [histories] predicted exam scores after right answers on the [histories, rounds] concepts.

        The tracer that chose the concepts predicts them, unless another is given as the `marker`.
        """
        start = self.start if marker is None else marker.knowledge(self.histories)
        p_correct = start.after(practised).p_correct()
        return np.asarray(p_correct[:, self.exam].mean(axis=1))

    def initial_scores(self, marker: Tracer | None = None) -> Floats:
        """Return the [histories] predicted exam scores without any practice."""
        return self.scores(np.empty((self.history_count, 0), np.intp), marker)

    def interval(self, differences: Floats) -> Interval:
        """Return the mean of [histories] figures, with its bootstrap interval.

        A student's histories overlap, so they are resampled together.
        """
        student_ids = self.start.students.str.replace(_LENGTH_PREFIX, "")
        student_numbers = student_ids.rank("dense").to_numpy().astype(np.intp) - 1
        return bootstrap_interval(differences, student_numbers, self.seed)
