"""KT² as a tracer. It knows a question by its main concept, and by one of three levels of difficulty."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pipeline_lib.core.messages import progress
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import DIFFICULTIES, codes
from pipeline_lib.tracers.kt2 import inference
from pipeline_lib.tracers.kt2.inference import EASY, GUESS, HARD, MEDIUM, Answers, Parameters
from pipeline_lib.tracers.log import Catalogue, Floats, Ints, Log
from pipeline_lib.tracers.protocol import Nodes, Tracer, Training, Weights

CONCEPT_PRIOR_ANSWERS = 5
"""A question's share of right answers is shrunk toward its concept's by this many answers' worth."""

# Questions are ranked by that share, and cut 30:40:30 at these quantiles.
HARD_BELOW = 0.3
EASY_ABOVE = 0.7


class KT2Settings(Settings):
    """The settings of KT²'s EM."""

    prior_weight: PositiveFloat = 5.0
    """How many observations each parameter's prior counts as."""
    max_steps: PositiveInt = 500
    tolerance: NonNegativeFloat = 1e-7
    """EM stops when a step raises the log-posterior by less than this per answer."""


def rate_difficulty(catalogue: Catalogue, log: Log) -> NDArray[np.int8]:
    """Return [items]: each item's level of difficulty.

    That is the course's own level where it gives one. Other answered questions are rated by their share of right
    answers, and the rest are medium.
    """
    concept = catalogue.concepts[:, 0]
    items = len(concept)
    answers = np.bincount(log.item, minlength=items)
    right = np.bincount(log.item, log.correct, minlength=items)
    concept_share = np.bincount(concept, right) / np.maximum(np.bincount(concept, answers), 1)
    share = (right + CONCEPT_PRIOR_ANSWERS * concept_share[concept]) / (answers + CONCEPT_PRIOR_ANSWERS)

    is_answered = answers > 0
    rank = pl.Series(share[is_answered]).rank().to_numpy()
    quantile = (rank - 0.5) / len(rank)
    levels = np.full(items, MEDIUM, np.int8)
    levels[is_answered] = np.select([quantile > EASY_ABOVE, quantile < HARD_BELOW], [EASY, HARD], MEDIUM)

    course_levels = codes(catalogue.main_questions["difficulty"], pl.Series(DIFFICULTIES)).to_numpy()
    rated_by_course = np.flatnonzero(course_levels >= 0)
    levels[rated_by_course] = course_levels[rated_by_course]
    return levels


def _as_answers(catalogue: Catalogue, levels: NDArray[np.int8], log: Log) -> Answers:
    """Return the log's rows with each item replaced by its main concept and its level."""
    return Answers(log.student, catalogue.concepts[log.item, 0], levels[log.item], log.correct)


class KT2(Tracer):
    """The hidden Markov tree as a tracer. It reports on every node of the tree, with or without questions.

    Its weights are each item's `level`, the `Parameters`, and the `Statistics` that `predict_adapting` goes on from.
    """

    settings_kind = KT2Settings
    uses_tree = True

    def __init__(self, catalogue: Catalogue, settings: KT2Settings, weights: Weights) -> None:
        super().__init__(catalogue, settings, weights)
        self.parameters = Parameters(weights["gamma"], weights["emission"])
        self.traced = np.arange(len(self.tree))
        self.ceiling = float(self.parameters.emission[MEDIUM])

    @classmethod
    def learn(cls, training: Training, settings: KT2Settings) -> Weights:
        """Rate the questions' difficulty, and fit the parameters by EM."""
        from pipeline_lib.tracers.kt2 import em  # This imports Numba, which a small prediction does without.

        parent = training.catalogue.tree.parent
        levels = rate_difficulty(training.catalogue, training.log)
        answers = _as_answers(training.catalogue, levels, training.log)
        fitted = em.fit(parent, answers, settings.prior_weight, settings.max_steps, settings.tolerance)
        parameters = em.maximisation(parent, fitted.statistics, settings.prior_weight)
        return {"level": levels} | fitted.statistics._asdict() | parameters._asdict()

    def chances(self, log: Log) -> Floats:
        """Return [rows]: the probability of a right answer, from the student's earlier answers."""
        answers = _as_answers(self.catalogue, self.weights["level"], log)
        mastery = inference.predicted_mastery(
            self.tree.parent, self.parameters.gamma, answers.student, answers.node, self._row_evidence(log, answers)
        )
        return self.parameters.p_correct(answers.level, mastery)

    def predict_adapting(self, responses: pl.DataFrame, fitted: NDArray[np.bool_] | None = None) -> Floats:
        """Predict each row as `predict` does, but take an EM step after each, in the table's order, whoever's it is.

        `fitted` marks rows that the model was fitted to, if those are all it was fitted to. They count once, as the
        start of their students' histories, and are not predicted. The tracer's own parameters do not change.
        """
        from pipeline_lib.tracers.kt2.em import Statistics  # These import Numba, as in `learn`.
        from pipeline_lib.tracers.kt2.incremental import IncrementalEM

        # The log is grouped by student, so its rows are put back in the table's order.
        encoded = self.catalogue.encode(responses)
        table_order = np.argsort(encoded.rows)
        rows = encoded.rows[table_order]
        answers = np.column_stack(_as_answers(self.catalogue, self.weights["level"], encoded.log))[table_order]

        statistics = Statistics(self.weights["unmastered"], self.weights["outcomes"])
        learner = IncrementalEM(self.tree.parent, statistics, self.settings.prior_weight)
        if fitted is not None:
            is_fitted = fitted[rows]
            learner.restart_from(answers[is_fitted])
            answers = answers[~is_fitted]
            rows = rows[~is_fitted]

        predicted = np.full(responses.height, self.catalogue.average)
        for row, (student, node, level, correct) in zip(progress(rows.tolist(), "Answers"), answers, strict=True):
            predicted[row] = learner.p_correct(student, node, level)
            learner.observe(student, node, level, correct)
        return predicted

    def knowledge(self, responses: pl.DataFrame) -> "KT2Knowledge":
        """Return the state of each student after their last answer, sorted by id."""
        encoded = self.catalogue.encode(responses)
        answers = _as_answers(self.catalogue, self.weights["level"], encoded.log)
        evidence = np.zeros((len(encoded.students), len(self.tree)))
        np.add.at(evidence, (answers.student, answers.node), self._row_evidence(encoded.log, answers))
        return KT2Knowledge(encoded.students, evidence, self.tree.parent, self.parameters)

    def _row_evidence(self, log: Log, answers: Answers) -> Floats:
        """Return [rows]: each answer's log-likelihood ratio, and zero for a probe, which is no evidence."""
        first_probe = log.starts[:-1] + log.answered
        is_probe = np.arange(len(log.item)) >= first_probe[answers.student]
        evidence = inference.log_likelihood_ratios(self.parameters.emission)[answers.level, answers.correct]
        evidence[is_probe] = 0.0
        return evidence


@dataclass
class KT2Knowledge:
    """What some students know, in closed form. The order of answers doesn't matter to KT², so it keeps only sums."""

    students: pl.Series
    evidence: Floats
    """[students, nodes]: the sum of the log-likelihood ratios of the answers on each node."""
    parent: NDArray[np.int32]
    parameters: Parameters

    def mastery(self) -> Floats:
        """Return [students, nodes]: the probability that the node is mastered."""
        return inference.posterior_mastery(self.parent, self.parameters.gamma, self.evidence)

    def p_correct(self) -> Floats:
        """Return [students, nodes]: the probability of a right answer to a question of medium difficulty."""
        return self.parameters.p_correct(MEDIUM, self.mastery())

    def values(self, counted: Nodes | None = None) -> Floats:
        """Return [students, nodes]: the sum of all masteries, or of the `counted` ones, after a right answer there."""
        gamma, emission = self.parameters
        if counted is None:
            node_weights = np.ones(len(self.parent))
        else:
            node_weights = np.bincount(counted, minlength=len(self.parent)).astype(float)
        return inference.education_values(
            self.parent, gamma, self.evidence, emission[MEDIUM], emission[GUESS], node_weights
        )

    def after(self, nodes: Nodes, correct: Ints | int = 1) -> "KT2Knowledge":
        """Return the knowledge after answers to medium questions on [students, k] `nodes`. A -1 is no answer."""
        ratios = inference.log_likelihood_ratios(self.parameters.emission)
        added = np.where(nodes >= 0, ratios[MEDIUM, correct], 0.0)
        students = np.arange(len(nodes))
        evidence = self.evidence.copy()
        for column in range(nodes.shape[1]):  # A column at a time, so that two answers on one node both count.
            evidence[students, nodes[:, column]] += added[:, column]
        return replace(self, evidence=evidence)
