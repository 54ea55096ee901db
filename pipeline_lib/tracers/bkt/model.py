"""Bayesian knowledge tracing (Corbett and Anderson, 1994) as a tracer, with forgetting as an option.

An answer is evidence on each of its question's concepts, and is predicted as the mean over them.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from pydantic import PositiveFloat, PositiveInt

from pipeline_lib.core.settings import Settings
from pipeline_lib.tracers.bkt.em import FORGET, RATES, fit_concept
from pipeline_lib.tracers.log import Floats, Ints, Log
from pipeline_lib.tracers.protocol import Tracer, Training, Weights

HIGHEST_START = {"prior": 0.95, "learn": 0.4, "forget": 0.1, "guess": 0.4, "slip": 0.3}
LOWEST_START_SHARE = 0.05
"""A restart draws each rate uniformly, from this share of its highest start up to all of it."""


class BKTSettings(Settings):
    """The settings of BKT's model and of its EM."""

    forgets: bool = False
    """Whether a known concept can become unknown."""
    restarts: PositiveInt = 5
    """How many random starts each concept is fitted from. The likeliest result is kept."""
    max_steps: PositiveInt = 100
    tolerance: PositiveFloat = 1e-3
    """EM stops when no rate moves by this much."""


class Rates(NamedTuple):
    """BKT's parameters, each as a [nodes] array, in the order of the columns of the saved `theta`."""

    prior: Floats
    """P(known at the first answer)."""
    learn: Floats
    """P(known at the next answer | not known)."""
    forget: Floats
    """P(not known at the next answer | known)."""
    guess: Floats
    """P(right | not known)."""
    slip: Floats
    """P(wrong | known)."""


class BKT(Tracer):
    """A two-state hidden Markov model for each concept. Its one weight is `theta`, which is [nodes, rates]."""

    settings_kind = BKTSettings

    @classmethod
    def learn(cls, training: Training, settings: BKTSettings) -> Weights:
        """Fit each node's rates to the answers on that node."""
        log = training.log
        nodes = len(training.catalogue.tree)
        rows_by_node = _rows_by_node(training.catalogue.concepts[log.item], nodes)
        starts = _random_starts(nodes, settings, training.seed)
        student = log.student
        theta = [
            fit_concept(
                student[rows], log.correct[rows], start, settings.forgets, settings.max_steps, settings.tolerance
            )
            for rows, start in zip(rows_by_node, starts, strict=True)
        ]
        return {"theta": np.array(theta)}

    def rates(self) -> Rates:
        """Return a copy of the fitted rates, by name."""
        return Rates(*self.weights["theta"].T.copy())

    def chances(self, log: Log) -> Floats:
        """Return [rows]: the probability of a right answer, from the student's earlier answers."""
        return _predict_rows(log, self.catalogue.concepts, self.rates())

    def mastery_of(self, p_correct: Floats) -> Floats:
        """Return the P(known) that gives these [..., traced] probabilities of a right answer."""
        rates = self.rates()
        guess = rates.guess[self.traced]
        slip = rates.slip[self.traced]
        return np.clip((p_correct - guess) / (1 - slip - guess), 0, 1)


def _rows_by_node(row_concepts: Ints, nodes: int) -> list[Ints]:
    """Return the rows that involve each node, in order. `row_concepts` is [rows, most concepts], padded with -1."""
    rows, places = np.nonzero(row_concepts >= 0)
    node = row_concepts[rows, places].astype(np.min_scalar_type(nodes))  # NumPy sorts small integers in linear time.
    ends = np.bincount(node, minlength=nodes).cumsum()
    return np.split(rows[np.argsort(node, kind="stable")], ends[:-1])


def _random_starts(nodes: int, settings: BKTSettings, seed: int) -> Floats:
    """Return [nodes, rates, restarts]: the rates that EM begins from."""
    highest = np.array([HIGHEST_START[rate] for rate in Rates._fields])
    if not settings.forgets:
        highest[FORGET] = 0.0
    shares = np.random.default_rng(seed).uniform(LOWEST_START_SHARE, 1, (nodes, RATES, settings.restarts))
    return shares * highest[:, None]


@njit(cache=True)
def _predict_rows(log: Log, concepts: Ints, rates: Rates) -> Floats:
    """Return [rows]: P(right | the student's earlier answers). `concepts` is [items, most concepts], padded with -1."""
    nodes = len(rates.prior)
    predicted = np.zeros(len(log.item))
    p_known = np.empty(nodes)
    # A node is reset when a new student first reaches it, which spares clearing every node for each student.
    last_student = np.full(nodes, -1)
    for student in range(len(log.answered)):
        first_probe = log.starts[student] + log.answered[student]
        for row in range(log.starts[student], log.starts[student + 1]):
            concept_count = 0
            for node in concepts[log.item[row]]:
                if node < 0:
                    break
                if last_student[node] != student:
                    last_student[node] = student
                    p_known[node] = rates.prior[node]

                p_known_and_right = p_known[node] * (1 - rates.slip[node])
                p_right = p_known_and_right + (1 - p_known[node]) * rates.guess[node]
                predicted[row] += p_right
                concept_count += 1
                if row >= first_probe:  # A probe is no evidence.
                    continue

                if log.correct[row]:
                    filtered = p_known_and_right / p_right
                else:
                    filtered = (p_known[node] - p_known_and_right) / (1 - p_right)
                p_known[node] = filtered * (1 - rates.forget[node]) + (1 - filtered) * rates.learn[node]
            predicted[row] /= concept_count
    return predicted
