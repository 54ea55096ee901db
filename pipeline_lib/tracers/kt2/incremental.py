"""KT²'s incremental mode, which takes one EM step for each new answer, from sufficient statistics that it keeps."""

from dataclasses import dataclass

import numpy as np

from pipeline_lib.tracers.kt2.em import Statistics, expectation, maximisation
from pipeline_lib.tracers.kt2.inference import LEVELS, OUTCOMES, Parameters, log_likelihood_ratios, posterior_mastery
from pipeline_lib.tracers.kt2.patterns import ANSWER_KINDS, Patterns
from pipeline_lib.tracers.log import Ints


@dataclass
class _Student:
    """One student's answers, and the share of the total statistics that they last contributed."""

    patterns: Patterns
    statistics: Statistics


def _patterns_without_answers(parent: Ints) -> Patterns:
    """Return one student's patterns, with room for answers on every node.

    There is a pattern for each node. They list the nodes backwards, so that children come before their parents.
    """
    nodes = len(parent)
    root_pattern = nodes - 1
    parent_pattern = root_pattern - parent[::-1][:root_pattern]
    root_students = np.zeros(nodes)
    root_students[root_pattern] = 1
    return Patterns(
        node=np.arange(nodes, dtype=np.uint32)[::-1].copy(),
        counts=np.zeros((nodes, LEVELS, OUTCOMES)),
        has_answers=np.ones(nodes, bool),
        first_child=np.searchsorted(np.sort(parent_pattern), np.arange(nodes + 1)).astype(np.uint64),
        children=np.argsort(parent_pattern, kind="stable").astype(np.uint32),
        root_students=root_students,
    )


def _zeros_like(statistics: Statistics) -> Statistics:
    return Statistics(np.zeros_like(statistics.unmastered), np.zeros_like(statistics.outcomes))


class IncrementalEM:
    """KT²'s parameters, kept up to date as answers arrive.

    A new answer renews only that student's share of the statistics, so its cost is the size of the tree, whatever
    the size of the log. The other students' shares stay as they were under earlier parameters.
    """

    def __init__(self, parent: Ints, statistics: Statistics, prior_weight: float) -> None:
        self._parent = parent
        self._prior_weight = prior_weight
        self._total = Statistics(statistics.unmastered.copy(), statistics.outcomes.copy())
        self._students: dict[int, _Student] = {}
        self._no_answers = _patterns_without_answers(parent)
        self.parameters: Parameters = maximisation(parent, self._total, prior_weight)

    def p_correct(self, student: int, node: int, level: int) -> float:
        """Return the probability of a right answer, from the student's answers so far and the current parameters."""
        patterns = self._students[student].patterns if student in self._students else self._no_answers
        counts_by_node = patterns.counts[::-1].reshape(1, -1, ANSWER_KINDS)
        evidence = counts_by_node @ log_likelihood_ratios(self.parameters.emission).ravel()
        mastery = posterior_mastery(self._parent, self.parameters.gamma, evidence)[0, node]
        return float(self.parameters.p_correct(level, mastery))

    def observe(self, student: int, node: int, level: int, correct: int) -> None:
        """Record an answer, and take an E-step for its student and then an M-step."""
        self._record(student, node, level, correct)
        self._renew_statistics(self._students[student])
        self.parameters = maximisation(self._parent, self._total, self._prior_weight)

    def restart_from(self, answers: Ints) -> None:
        """Keep the parameters, but hold the statistics of these answers alone.

        `answers` has a row for each answer, with its student, node, level and correctness.
        """
        self._total = _zeros_like(self._total)
        self._students = {}
        for answer in answers:
            self._record(*answer)
        for student in self._students.values():
            self._renew_statistics(student)

    def _record(self, student: int, node: int, level: int, correct: int) -> None:
        """Count an answer in its student's patterns."""
        if student not in self._students:
            patterns = self._no_answers._replace(counts=self._no_answers.counts.copy())
            self._students[student] = _Student(patterns, _zeros_like(self._total))
        counts_by_node = self._students[student].patterns.counts[::-1]
        counts_by_node[node, level, correct] += 1

    def _renew_statistics(self, student: _Student) -> None:
        """Replace the student's share of the total with their expected counts under the current parameters."""
        renewed, _ = expectation(self._parent, student.patterns, self.parameters)
        for total, added, removed in zip(self._total, renewed, student.statistics, strict=True):
            total += added - removed
        student.statistics = renewed
