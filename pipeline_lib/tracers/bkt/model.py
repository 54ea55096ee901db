"""Bayesian knowledge tracing (Corbett and Anderson, 1994), with forgetting as an option.

An answer is evidence on each of its question's concepts, and is predicted as the mean over them.
"""

import numpy as np
from numba import njit
from pydantic import PositiveFloat, PositiveInt

from pipeline_lib.core.settings import Settings
from pipeline_lib.tracers.bkt.em import FORGET, GUESS, LEARN, PRIOR, SLIP, fit_concept
from pipeline_lib.tracers.log import Floats, Ints, Log
from pipeline_lib.tracers.protocol import Tracer, Training, Weights


class BKTSettings(Settings):
    forgets: bool = False
    restarts: PositiveInt = 5
    max_steps: PositiveInt = 100
    tolerance: PositiveFloat = 1e-3


@njit(cache=True)
def _chances(log: Log, concepts: Ints, theta: Floats) -> Floats:
    predicted = np.zeros(len(log.item))
    known, owner = np.empty(len(theta)), np.full(len(theta), -1)
    for student in range(len(log.answered)):
        for row in range(log.starts[student], log.starts[student + 1]):
            count = 0
            for node in concepts[log.item[row]]:
                if node < 0:
                    break
                if owner[node] != student:
                    owner[node], known[node] = student, theta[node, PRIOR]
                knowing = known[node] * (1 - theta[node, SLIP])
                right = knowing + (1 - known[node]) * theta[node, GUESS]
                predicted[row] += right
                count += 1
                if row - log.starts[student] < log.answered[student]:
                    after = knowing / right if log.correct[row] else (known[node] - knowing) / (1 - right)
                    known[node] = after * (1 - theta[node, FORGET]) + (1 - after) * theta[node, LEARN]
            predicted[row] /= count
    return predicted


class BKT(Tracer):
    settings_kind = BKTSettings

    @classmethod
    def learn(cls, training: Training, settings: BKTSettings) -> Weights:
        log, nodes = training.log, len(training.catalogue.tree)
        concepts = training.catalogue.concepts[log.item]
        rows, places = np.nonzero(concepts >= 0)
        node = concepts[rows, places].astype(np.min_scalar_type(nodes))
        rows = rows[np.argsort(node, kind="stable")]
        cuts = np.bincount(node, minlength=nodes).cumsum()[:-1]
        highest = np.array([[0.95], [0.4], [0.1 * settings.forgets], [0.4], [0.3]])
        starts = np.random.default_rng(training.seed).uniform(0.05, 1, (nodes, 5, settings.restarts)) * highest
        theta = [
            fit_concept(student, correct, start, settings.forgets, settings.max_steps, settings.tolerance)
            for student, correct, start in zip(
                np.split(log.student[rows], cuts), np.split(log.correct[rows], cuts), starts, strict=True
            )
        ]
        return {"theta": np.array(theta)}

    def chances(self, log: Log) -> Floats:
        return _chances(log, self.catalogue.concepts, self.weights["theta"])

    def mastery_of(self, p_correct: Floats) -> Floats:
        guess, slip = self.weights["theta"][self.traced][:, [GUESS, SLIP]].T
        return np.clip((p_correct - guess) / (1 - slip - guess), 0, 1)
