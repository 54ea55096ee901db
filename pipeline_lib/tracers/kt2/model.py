"""KT² as a tracer. It sees a question's main concept, and one of three levels of difficulty."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pipeline_lib.core.messages import progress
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import DIFFICULTIES, codes
from pipeline_lib.tracers.kt2 import inference
from pipeline_lib.tracers.kt2.inference import Answers, Parameters
from pipeline_lib.tracers.log import Catalogue, Floats, Ints, Log
from pipeline_lib.tracers.protocol import Nodes, Tracer, Training, Weights

EASY, MEDIUM, HARD = range(3)


class KT2Settings(Settings):
    prior_weight: PositiveFloat = 5.0
    max_steps: PositiveInt = 500
    tolerance: NonNegativeFloat = 1e-7


def rate_difficulty(catalogue: Catalogue, log: Log) -> NDArray[np.int8]:
    """[items]: the course's own level where it gives one.

    Other answered questions are cut 30:40:30 by their share of right answers, shrunk toward their concept's
    by five answers' worth. The rest are medium.
    """
    concept = catalogue.concepts[:, 0]
    answers, right = (np.bincount(log.item, weights, len(concept)) for weights in (None, log.correct))
    typical = np.bincount(concept, right) / np.maximum(np.bincount(concept, answers), 1)
    share = ((right + 5 * typical[concept]) / (answers + 5))[answers > 0]
    place = (pl.Series(share).rank().to_numpy() - 0.5) / len(share)
    level = np.full(len(concept), MEDIUM, np.int8)
    level[answers > 0] = np.select([place > 0.7, place < 0.3], [EASY, HARD], MEDIUM)
    given = codes(catalogue.main_questions["difficulty"], pl.Series(DIFFICULTIES)).to_numpy()
    level[np.flatnonzero(given >= 0)] = given[given >= 0]
    return level


def _answers(catalogue: Catalogue, level: NDArray[np.int8], log: Log) -> Answers:
    return Answers(log.student, catalogue.concepts[log.item, 0], level[log.item], log.correct)


class KT2(Tracer):
    settings_kind = KT2Settings

    def __init__(self, catalogue: Catalogue, settings: KT2Settings, weights: Weights) -> None:
        super().__init__(catalogue, settings, weights)
        self.parameters = Parameters(weights["gamma"], weights["emission"])
        self.traced, self.ceiling = np.arange(len(self.tree)), float(weights["emission"][MEDIUM])

    @classmethod
    def learn(cls, training: Training, settings: KT2Settings) -> Weights:
        from pipeline_lib.tracers.kt2 import em  # Only fitting needs numba at once.

        catalogue, parent = training.catalogue, training.catalogue.tree.parent
        level = rate_difficulty(catalogue, training.log)
        statistics = em.fit(parent, _answers(catalogue, level, training.log), **settings.model_dump()).statistics
        return (
            {"level": level}
            | statistics._asdict()
            | em.maximisation(parent, statistics, settings.prior_weight)._asdict()
        )

    def _weighed(self, log: Log) -> tuple[Answers, Floats]:
        answers = _answers(self.catalogue, self.weights["level"], log)
        is_answer = np.arange(len(log.item)) < (log.starts[:-1] + log.answered)[answers.student]
        return answers, inference.answer_weights(self.parameters.emission)[answers.level, answers.correct] * is_answer

    def chances(self, log: Log) -> Floats:
        (answers, weights), (gamma, emission) = self._weighed(log), self.parameters
        mastery = inference.mastery_before_each(self.tree.parent, gamma, answers.student, answers.node, weights)
        return emission[3] + (emission[answers.level] - emission[3]) * mastery

    def predict_adapting(self, responses: pl.DataFrame, fitted: NDArray[np.bool_] | None = None) -> Floats:
        """Like `predict`, but the parameters take an EM step after each row, whoever's it is.

        `fitted` marks rows that the model was fitted to, if those are all it was fitted to. They count once,
        as the start of their students' histories, and are not predicted.
        """
        from pipeline_lib.tracers.kt2.incremental import IncrementalEM, Statistics

        _, rows, log = self.catalogue.encode(responses)
        order = np.argsort(rows)
        answers = np.column_stack(_answers(self.catalogue, self.weights["level"], log))[order]
        statistics = Statistics(self.weights["unmastered"], self.weights["outcomes"])
        learner, rows = IncrementalEM(self.tree.parent, statistics, self.settings.prior_weight), rows[order]
        if fitted is not None:
            learner.restart_from(answers[fitted[rows]])
            answers, rows = answers[~fitted[rows]], rows[~fitted[rows]]
        predicted = np.full(responses.height, self.catalogue.average)
        for row, (student, node, level, correct) in zip(progress(rows.tolist(), "Answers"), answers, strict=True):
            predicted[row] = learner.p_correct(student, node, level)
            learner.observe(student, node, level, correct)
        return predicted

    def knowledge(self, responses: pl.DataFrame) -> "KT2Knowledge":
        students, _, log = self.catalogue.encode(responses)
        answers, weights = self._weighed(log)
        evidence = np.zeros((len(students), len(self.tree)))
        np.add.at(evidence, (answers.student, answers.node), weights)
        return KT2Knowledge(students, evidence, self.tree.parent, self.parameters)


@dataclass
class KT2Knowledge:
    """Knowledge in closed form."""

    students: pl.Series
    evidence: Floats
    parent: NDArray[np.int32]
    parameters: Parameters

    def mastery(self) -> Floats:
        return inference.posteriors(self.parent, self.parameters.gamma, self.evidence)

    def p_correct(self) -> Floats:
        emission = self.parameters.emission
        return emission[3] + (emission[MEDIUM] - emission[3]) * self.mastery()

    def values(self, counted: Nodes | None = None) -> Floats:
        gamma, emission = self.parameters
        counts = np.ones(len(gamma)) if counted is None else np.bincount(counted, minlength=len(gamma)).astype(float)
        return inference.education_values(self.parent, gamma, self.evidence, emission[MEDIUM], emission[3], counts)

    def after(self, nodes: Nodes, correct: Ints | int = 1) -> "KT2Knowledge":
        weights = inference.answer_weights(self.parameters.emission)[MEDIUM, correct] * (nodes >= 0)
        evidence = self.evidence.copy()
        for column, weight in zip(nodes.T, weights.T, strict=True):
            evidence[np.arange(len(nodes)), column] += weight
        return replace(self, evidence=evidence)
