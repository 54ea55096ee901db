"""What every tracer offers. One has to `learn` and give `chances`; the rest follows from those."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_lib.core.messages import progress
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.log import ROWS_AT_ONCE, Catalogue, Floats, Ints, Log

Weights = dict[str, NDArray[Any]]
Nodes = NDArray[np.intp]


class Training(NamedTuple):
    """The training students, as tables and as arrays."""

    course: Course
    catalogue: Catalogue
    log: Log
    seed: int
    work: Path | None
    """Where a long fit keeps its checkpoint, to go on from after a kill."""


class Knowledge(Protocol):
    """What some students know now. Arrays are [students, nodes], and hold figures for the tracer's `traced` nodes."""

    students: pl.Series

    def mastery(self) -> Floats:
        """The probability that the concept is mastered; for a tracer without that notion, `p_correct`."""

    def p_correct(self) -> Floats:
        """The probability of a right answer to an unseen question of medium difficulty."""

    def values(self, counted: Nodes | None = None) -> Floats:
        """For candidates, the education value (Eq. 4): the sum of all masteries, or of some, after a right answer."""

    def after(self, nodes: Nodes, correct: Ints | int = 1) -> "Knowledge":
        """With answers to new questions on [students, k] nodes; -1 for no answer."""


class Tracer(ABC):
    settings_kind: ClassVar[type[Settings]]
    ceiling = 1.0
    """The highest `p_correct` it can give."""

    def __init__(self, catalogue: Catalogue, settings: Any, weights: Weights) -> None:
        self.catalogue, self.settings, self.weights = catalogue, settings, weights
        self.tree, self.candidates = catalogue.tree, catalogue.candidates
        asked = catalogue.concepts[: catalogue.first_unseen]
        self.traced: Nodes = np.union1d(asked[asked >= 0], self.candidates)

    @classmethod
    @abstractmethod
    def learn(cls, training: Training, settings: Any) -> Weights: ...

    @abstractmethod
    def chances(self, log: Log) -> Floats:
        """[rows]: the probability of a right answer, from the student's earlier answers."""

    def mastery_of(self, p_correct: Floats) -> Floats:
        """From [..., traced] probabilities of a right answer."""
        return p_correct

    def predict(self, responses: pl.DataFrame) -> Floats:
        """`chances` for each row of a table."""
        _, rows, log = self.catalogue.encode(responses)
        predicted = np.full(responses.height, self.catalogue.average)
        if len(rows):
            predicted[rows] = self.chances(log)
        return predicted

    def knowledge(self, responses: pl.DataFrame) -> Knowledge:
        """The state of each student after their last answer, sorted by id."""
        students, _, log = self.catalogue.encode(responses)
        return ProbedKnowledge(students, log, self)


@dataclass
class ProbedKnowledge:
    """Knowledge in its general form: ask the tracer about every concept, and again after each possible answer."""

    students: pl.Series
    log: Log
    tracer: Tracer

    def _probe(self, log: Log) -> Floats:
        """[students, traced]"""
        items = self.tracer.catalogue.first_unseen + self.tracer.traced
        found = np.empty((len(log.answered), len(items)))
        for students, part in log.in_parts(len(items)):
            part = part.extended(np.tile(items, (len(students), 1)), answered=False)
            found[students] = self.tracer.chances(part)[part.starts[1:, None] + np.arange(-len(items), 0)]
        return found

    def _by_node(self, columns: Floats) -> Floats:
        full = np.zeros((len(columns), len(self.tracer.tree)))
        full[:, self.tracer.traced] = columns
        return full

    def p_correct(self) -> Floats:
        return self._by_node(self._probe(self.log))

    def mastery(self) -> Floats:
        return self._by_node(self.tracer.mastery_of(self._probe(self.log)))

    def values(self, counted: Nodes | None = None) -> Floats:
        columns = np.isin(self.tracer.traced, self.tracer.traced if counted is None else counted)
        values = np.zeros((len(self.students), len(self.tracer.tree)))
        student, node = (axis.ravel() for axis in np.meshgrid(np.arange(len(values)), self.tracer.candidates))
        size = max(1, ROWS_AT_ONCE // (len(self.log.item) // max(len(values), 1) + len(self.tracer.traced)))
        for start in progress(range(0, len(student), size), "Education values"):
            who, what = student[start : start + size], node[start : start + size]
            after = self.log.take(who).extended(self.tracer.catalogue.first_unseen + what[:, None], answered=True)
            values[who, what] = self.tracer.mastery_of(self._probe(after))[:, columns].sum(axis=1)
        return values

    def after(self, nodes: Nodes, correct: Ints | int = 1) -> Knowledge:
        items = np.where(nodes >= 0, self.tracer.catalogue.first_unseen + nodes, -1)
        return replace(self, log=self.log.extended(items, answered=True, correct=correct))
