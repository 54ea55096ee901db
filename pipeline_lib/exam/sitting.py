"""The paper's exam (§4.2): k rounds of practice, all answered rightly, then a tracer's predicted score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from pydantic import Field, PositiveInt

from pipeline_lib.core.settings import Settings
from pipeline_lib.course.splits import digests, exam_histories
from pipeline_lib.tracers.log import Floats
from pipeline_lib.tracers.protocol import Knowledge, Nodes, Tracer

Method = Callable[[Knowledge, np.random.Generator], Nodes]
"""The concept that each student really practises in a round."""

_RESAMPLES = 2000


class ExamSettings(Settings):
    questions: PositiveInt
    rounds: PositiveInt
    other_rounds: list[PositiveInt]
    history_lengths: list[PositiveInt] = Field(min_length=1)
    markers: list[str]

    @property
    def all_rounds(self) -> list[int]:
        return sorted({self.rounds, *self.other_rounds})


@dataclass
class Sitting:
    """Truncated histories, each a student `n:id`, and the exam that they all sit."""

    tracer: Tracer
    histories: pl.DataFrame
    exam: Nodes
    seed: int

    @classmethod
    def of(cls, tracer: Tracer, responses: pl.DataFrame, settings: ExamSettings, seed: int) -> Self:
        histories = exam_histories(responses, settings.history_lengths)
        return cls(tracer, histories, np.random.default_rng(seed).choice(tracer.candidates, settings.questions), seed)

    @cached_property
    def start(self) -> Knowledge:
        return self.tracer.knowledge(self.histories)

    def sample(self, size: int | None) -> Self:
        """At most `size` of the histories. The same size gives the same ones."""
        ids = self.start.students
        kept = ids[digests(ids, self.seed).arg_sort()[:size]]
        return replace(self, histories=self.histories.filter(pl.col("student_id").is_in(kept.implode())))

    def practise(self, method: Method, rounds: int) -> Nodes:
        """[histories, rounds]: what was practised."""
        known, rng, trail = self.start, np.random.default_rng([self.seed, 1]), []
        for _ in range(rounds):
            trail.append(method(known, rng))
            known = known.after(trail[-1][:, None])
        return np.column_stack(trail)

    def marks(self, trail: Nodes, marker: Tracer | None = None) -> Floats:
        """[histories]: the score after the trail, by the tracer that chose or by another."""
        start = marker.knowledge(self.histories) if marker else self.start
        return np.asarray(start.after(trail).p_correct()[:, self.exam].mean(axis=1))

    def interval(self, differences: Floats) -> dict[str, float]:
        """The mean over histories, with its 95% bootstrap interval. A student's histories are drawn together."""
        student = self.start.students.str.replace(r"^\d+:", "").rank("dense").to_numpy().astype(int) - 1
        totals, counts = np.bincount(student, differences), np.bincount(student)
        drawn = np.random.default_rng(self.seed).integers(len(counts), size=(_RESAMPLES, len(counts)))
        low, high = np.quantile(totals[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [0.025, 0.975])
        return {"mean": float(differences.mean())} | ({"low": low, "high": high} if len(counts) > 1 else {})
