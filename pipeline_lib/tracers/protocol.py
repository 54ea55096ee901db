"""What every tracer offers.

A tracer has to define `learn` and `chances`. Predictions for a table, masteries and education values follow from those.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_lib.core.messages import UserError, progress
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.log import ROWS_AT_ONCE, Catalogue, Floats, Ints, Log

Weights = dict[str, NDArray[Any]]
"""Everything that a tracer has learnt, as named arrays."""

Nodes = NDArray[np.intp]
"""Concepts, by their numbers in the tree."""


class Training(NamedTuple):
    """What a tracer learns from: the training students, both as tables and as arrays."""

    course: Course
    catalogue: Catalogue
    log: Log
    seed: int
    work: Path | None
    """A folder for a long fit's checkpoint, to go on from after a kill. With None, no checkpoint is kept."""
    graph: pl.DataFrame | None = None
    """How often each concept follows each other in these students' answers, if a stage has counted that already."""


class Knowledge(Protocol):
    """What some students know at one moment.

    Each array is [students, nodes]. Masteries and probabilities are given for the tracer's `traced` nodes, and
    education values for its candidates. The other columns mean nothing.
    """

    students: pl.Series
    """The students' ids, in the order of the arrays' rows."""

    def mastery(self) -> Floats:
        """Return the probability that each concept is mastered. A tracer without that notion gives `p_correct`."""

    def p_correct(self) -> Floats:
        """Return the probability of a right answer to a typical question on each concept, which nobody has seen."""

    def values(self, counted: Nodes | None = None) -> Floats:
        """Return each candidate's education value (Eq. 4): the sum of the masteries after a right answer on it.

        The sum is over the `counted` nodes, and by default over all that are traced.
        """

    def after(self, nodes: Nodes, correct: Ints | int = 1) -> "Knowledge":
        """Return the knowledge after each student has answered up to k more unseen questions.

        `nodes` is [students, k]: each question's concept, or -1 for no question. `correct` is 1 or 0, for all the
        answers at once or as [students, k].
        """


class Tracer(ABC):
    """A fitted model that predicts a student's next answer from their earlier ones.

    It is wholly made of its catalogue, settings and weights, which are all that is saved.
    """

    settings_kind: ClassVar[type[Settings]]

    uses_tree: ClassVar[bool] = False
    """Whether predictions depend on the concepts' parents. If so, the `trace` stage also scores a fit without them."""

    ceiling = 1.0
    """The highest `p_correct` that this fit can give. The exam reports it as the best possible score."""

    traced: Nodes
    """The nodes that its `Knowledge` has figures for: by default, the candidates and any concept with a question."""

    def __init__(self, catalogue: Catalogue, settings: Any, weights: Weights) -> None:
        self.catalogue = catalogue
        self.settings = settings
        self.weights = weights
        self.tree = catalogue.tree
        self.candidates = catalogue.candidates
        question_nodes = catalogue.concepts[: catalogue.first_unseen]  # The course's own questions, padded with -1.
        self.traced = np.union1d(question_nodes[question_nodes >= 0], self.candidates)

    @classmethod
    @abstractmethod
    def learn(cls, training: Training, settings: Any) -> Weights:
        """Fit to the training students, and return the weights. `settings` is an instance of `settings_kind`."""

    @abstractmethod
    def chances(self, log: Log) -> Floats:
        """Return the probability of a right answer for each row of the log, from that student's earlier answers."""

    def mastery_of(self, p_correct: Floats) -> Floats:
        """Turn [..., traced] probabilities of a right answer into masteries. By default they are the same thing."""
        return p_correct

    def embeddings(self) -> Floats | None:
        """Return [nodes, width] vectors for the concepts, if this tracer learns any. The report draws them."""
        return None

    def predict(self, responses: pl.DataFrame) -> Floats:
        """Return the probability of a right answer for each row of a table, in the table's order.

        A row with neither a known question nor a known concept is predicted at the training average.
        """
        encoded = self.catalogue.encode(responses)
        predicted = np.full(responses.height, self.catalogue.average)
        if len(encoded.rows) > 0:
            predicted[encoded.rows] = self.chances(encoded.log)
        return predicted

    def predict_adapting(self, responses: pl.DataFrame) -> Floats:
        """Predict each row of a table, and then let a copy of the parameters learn from it.

        This is the command `predict --adapt`. A tracer that can't do it refuses.
        """
        raise UserError("Only kt2 learns as answers come. Leave out `adapt`.")

    def knowledge(self, responses: pl.DataFrame) -> Knowledge:
        """Return what each student knows after their last answer. The students are sorted by id."""
        encoded = self.catalogue.encode(responses)
        return ProbedKnowledge(encoded.students, encoded.log, self)


@dataclass
class ProbedKnowledge:
    """The `Knowledge` of any tracer, found by probing it with an unseen question on every concept.

    Education values probe again after a right answer on each candidate, so their cost grows as the square of the
    number of concepts. A tracer that has them in closed form overrides `Tracer.knowledge`.
    """

    students: pl.Series
    log: Log
    tracer: Tracer

    def mastery(self) -> Floats:
        return self._by_node(self.tracer.mastery_of(self._probe(self.log)))

    def p_correct(self) -> Floats:
        return self._by_node(self._probe(self.log))

    def values(self, counted: Nodes | None = None) -> Floats:
        tracer = self.tracer
        is_counted = np.isin(tracer.traced, tracer.traced if counted is None else counted)

        # A trial is one student answering rightly on one candidate.
        trial_students = np.tile(np.arange(len(self.students)), len(tracer.candidates))
        trial_nodes = tracer.candidates.repeat(len(self.students))
        mean_answers = len(self.log.item) // max(len(self.students), 1)
        rows_per_trial = mean_answers + len(tracer.traced)
        trials_at_once = max(1, ROWS_AT_ONCE // rows_per_trial)

        values = np.zeros((len(self.students), len(tracer.tree)))
        for start in progress(range(0, len(trial_students), trials_at_once), "Education values"):
            students = trial_students[start : start + trials_at_once]
            nodes = trial_nodes[start : start + trials_at_once]
            practised = self.log.take(students).with_answers(self._unseen_items(nodes[:, None]), correct=1)
            masteries = tracer.mastery_of(self._probe(practised))
            values[students, nodes] = masteries[:, is_counted].sum(axis=1)
        return values

    def after(self, nodes: Nodes, correct: Ints | int = 1) -> Knowledge:
        log = self.log.with_answers(self._unseen_items(nodes), correct)
        return replace(self, log=log)

    def _unseen_items(self, nodes: Nodes) -> Ints:
        """Return the item of each node's unseen question. A node of -1 stays -1."""
        return np.where(nodes >= 0, self.tracer.catalogue.first_unseen + nodes, -1)

    def _probe(self, log: Log) -> Floats:
        """Return [students, traced] probabilities of a right answer to an unseen question, after the log's answers."""
        probes = self._unseen_items(self.tracer.traced)
        p_correct = np.empty((log.student_count, len(probes)))
        for students, part in log.in_parts(probes_each=len(probes)):
            probed = part.with_probes(np.tile(probes, (len(students), 1)))
            first_probe = probed.starts[:-1] + probed.answered
            probe_rows = first_probe[:, None] + np.arange(len(probes))
            p_correct[students] = self.tracer.chances(probed)[probe_rows]
        return p_correct

    def _by_node(self, figures: Floats) -> Floats:
        """Widen [students, traced] figures to [students, nodes], with zeros for the nodes that aren't traced."""
        widened = np.zeros((len(figures), len(self.tracer.tree)))
        widened[:, self.tracer.traced] = figures
        return widened
