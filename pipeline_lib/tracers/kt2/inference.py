"""Exact inference in KT²'s hidden Markov tree (KT4EQG, Appendix A), as compiled array functions.

A mastered parent has mastered children, so one number per node carries the whole upward pass: the
log-odds that its subtree's answers give to its mastery. No history is long enough to underflow that.

`parent` is [nodes], with parents before children and -1 for the root. `gamma` is [nodes] (Eq. 9).
`evidence` is [students, nodes]: the sum of `answer_weights` over the answers on that node itself.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from pipeline_lib.core.compiled import compiled, helper
from pipeline_lib.tracers.log import Floats, Ints


class Answers(NamedTuple):
    """Arrays of [answers]."""

    student: Ints
    node: Ints
    level: Ints
    correct: Ints


class Parameters(NamedTuple):
    gamma: Floats
    """[nodes]: P(mastered | parent not mastered)."""
    emission: Floats
    """P(right | mastered) for easy, medium and hard questions, then P(right | not mastered)."""


@helper
def answer_weights(emission: Floats) -> Floats:
    """[difficulty, correct]: log P(answer | mastered) / P(answer | not). `emission` is three r, then ε."""
    weights = np.empty((3, 2))
    for level in range(3):
        weights[level, 0] = log((1 - emission[level]) / (1 - emission[3]))
        weights[level, 1] = log(emission[level] / emission[3])
    return weights


@helper
def upward(gamma: float, log_odds: float) -> tuple[float, float]:
    """P(not mastered | parent not mastered, subtree's answers), and the log-odds passed to the parent."""
    if log_odds == 0.0:
        return 1 - gamma, 0.0
    if log_odds > 0:
        absent = (1 - gamma) * exp(-log_odds)
        return absent / (gamma + absent), -log(gamma + absent)
    total = gamma * exp(log_odds) + 1 - gamma
    return (1 - gamma) / total, log_odds - log(total)


@helper
def _upward_pass(parent: Ints, gamma: Floats, evidence: Floats, log_odds: Floats, missing: Floats) -> None:
    for node in range(len(parent)):
        log_odds[node] = evidence[node]
    for node in range(len(parent) - 1, -1, -1):
        missing[node], message = upward(gamma[node], log_odds[node])
        if node:
            log_odds[parent[node]] += message


@compiled
def posteriors(parent: Ints, gamma: Floats, evidence: Floats) -> Floats:
    """[students, nodes]: P(mastered | answers)."""
    mastery = np.empty_like(evidence)
    log_odds, missing = np.empty((2, len(parent)))
    for student in range(len(evidence)):
        _upward_pass(parent, gamma, evidence[student], log_odds, missing)
        for node in range(len(parent)):
            if node:
                missing[node] *= missing[parent[node]]
            mastery[student, node] = 1 - missing[node]
    return mastery


@compiled
def education_values(parent: Ints, gamma: Floats, evidence: Floats, r: float, guess: float, counts: Floats) -> Floats:
    """[students, nodes]: E[S | answers, one more right answer on the node], S being the mastered nodes' `counts`.

    That is E[S] + (r − ε) Cov(S, K) / P(right). The covariance is the slope of the node's mastery when
    every node's evidence is raised by its count, so one pass that carries slopes gives all values.
    """
    values = np.empty_like(evidence)
    log_odds, missing, slope = np.empty((3, len(parent)))
    for student in range(len(evidence)):
        _upward_pass(parent, gamma, evidence[student], log_odds, missing)
        slope[:] = counts
        for node in range(len(parent) - 1, 0, -1):
            slope[parent[node]] += missing[node] * slope[node]
        expected = 0.0
        for node in range(len(parent)):
            slope[node] *= 1 - missing[node]  # From here on, the slope of −log P(not mastered).
            if node:
                slope[node] += slope[parent[node]]
                missing[node] *= missing[parent[node]]
            expected += counts[node] * (1 - missing[node])
        for node in range(len(parent)):
            gap = (r - guess) * missing[node]
            values[student, node] = expected + gap * slope[node] / (r - gap)
    return values


@compiled
def mastery_before_each(parent: Ints, gamma: Floats, student: Ints, node: Ints, weight: Floats) -> Floats:
    """[answers]: P(the answer's node is mastered | the student's earlier answers). Rows come by student.

    An answer changes only the messages on its path to the root, so each costs the depth of the tree.
    """
    mastery = np.empty(len(node))
    log_odds, missing, message = np.empty((3, len(parent)))
    owner = np.full(len(parent), -1)
    for row in range(len(node)):
        at, change, all_missing = node[row], weight[row], 1.0
        while at >= 0:
            if owner[at] != student[row]:
                owner[at], log_odds[at], missing[at], message[at] = student[row], 0.0, 1 - gamma[at], 0.0
            all_missing *= missing[at]
            log_odds[at] += change
            missing[at], updated = upward(gamma[at], log_odds[at])
            change, message[at] = updated - message[at], updated
            at = parent[at]
        mastery[row] = 1 - all_missing
    return mastery
