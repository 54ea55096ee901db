"""KT²'s incremental mode: one EM step per new answer, from kept sufficient statistics."""

import numpy as np

from pipeline_lib.tracers.kt2.em import Parameters, Statistics, expectation, maximisation
from pipeline_lib.tracers.kt2.inference import answer_weights, posteriors
from pipeline_lib.tracers.kt2.patterns import Patterns
from pipeline_lib.tracers.log import Ints


class IncrementalEM:
    """A new answer renews only that student's share of the statistics, so its cost is the tree's size."""

    def __init__(self, parent: Ints, statistics: Statistics, prior_weight: float) -> None:
        self._parent, self._prior_weight = parent, prior_weight
        self._total = Statistics(*(part.copy() for part in statistics))
        self._students: dict[int, tuple[Patterns, Statistics]] = {}
        self.parameters: Parameters = maximisation(parent, self._total, prior_weight)
        # One student has one pattern per node: the tree backwards, so that children come first.
        nodes = len(parent)
        above = nodes - 1 - parent[:0:-1]
        self._blank = Patterns(
            node=np.arange(nodes, dtype=np.uint32)[::-1].copy(),
            counts=np.zeros((nodes, 3, 2)),
            has_answers=np.ones(nodes, bool),
            first_child=np.searchsorted(np.sort(above), np.arange(nodes + 1)).astype(np.uint64),
            children=np.argsort(above, kind="stable").astype(np.uint32),
            students=(np.arange(nodes) == nodes - 1).astype(float),
        )

    def p_correct(self, student: int, node: int, level: int) -> float:
        gamma, emission = self.parameters
        counts = (self._students[student][0] if student in self._students else self._blank).counts
        evidence = counts[::-1].reshape(1, -1, 6) @ answer_weights(emission).ravel()
        mastery = posteriors(self._parent, gamma, evidence)[0, node]
        return float(emission[3] + (emission[level] - emission[3]) * mastery)

    def observe(self, student: int, node: int, level: int, correct: int) -> None:
        self._count(student, node, level, correct)
        self._renew(student)
        self.parameters = maximisation(self._parent, self._total, self._prior_weight)

    def restart_from(self, answers: Ints) -> None:
        """Keep the parameters, but hold statistics of just these [answers, (student, node, level, correct)]."""
        self._total, self._students = Statistics(*map(np.zeros_like, self._total)), {}
        for answer in answers:
            self._count(*answer)
        for student in self._students:
            self._renew(student)

    def _count(self, student: int, node: int, level: int, correct: int) -> None:
        if student not in self._students:
            patterns = self._blank._replace(counts=self._blank.counts.copy())
            self._students[student] = patterns, Statistics(*map(np.zeros_like, self._total))
        self._students[student][0].counts[-1 - node, level, correct] += 1

    def _renew(self, student: int) -> None:
        patterns, old = self._students[student]
        new, _ = expectation(self._parent, patterns, self.parameters)
        self._students[student] = patterns, new
        for total, added, removed in zip(self._total, new, old, strict=True):
            total += added - removed
