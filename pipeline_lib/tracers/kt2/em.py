"""KT²'s parameters by EM.

Unlike the authors, we maximise a posterior with weak Beta priors, since plain maximum likelihood
saturates on a small class, and stop on convergence. Each M-step is the exact maximum under
ε ≤ 0.3 < r_hard ≤ r_medium ≤ r_easy, so the objective never falls and a wrong answer never raises mastery.
"""

from math import log
from typing import NamedTuple

import numpy as np

from pipeline_lib.core.compiled import always_compiled
from pipeline_lib.tracers.kt2.inference import Parameters, answer_weights, upward
from pipeline_lib.tracers.kt2.patterns import Answers, Patterns, find_patterns
from pipeline_lib.tracers.log import Floats, Ints

PRIOR_GAMMA = 0.2
PRIOR_EMISSION = np.array([0.9, 0.8, 0.75, 0.1])
MAX_GUESS = 0.3
MIN_R = 0.31


class Statistics(NamedTuple):
    """Expected counts."""

    unmastered: Floats
    """[nodes + 1]: students who have not mastered the node, and last, as the root's parent, all students."""
    outcomes: Floats
    """[4, 2]: wrong and right answers, in the order of `Parameters.emission`."""


@always_compiled
def expectation(parent: Ints, patterns: Patterns, parameters: Parameters) -> tuple[Statistics, float]:
    """The expected counts and the log-likelihood."""
    gamma, emission = parameters
    node, counts, has_answers, first_child, children, students = patterns
    weights = answer_weights(emission)
    log_emission = np.empty((3, 2))
    for level in range(3):
        log_emission[level, 0], log_emission[level, 1] = log(1 - emission[level]), log(emission[level])
    missing, message = np.empty((2, len(node)))
    for pattern in range(len(node)):
        log_odds = 0.0
        if has_answers[pattern]:
            for level in range(3):
                log_odds += (
                    counts[pattern, level, 0] * weights[level, 0] + counts[pattern, level, 1] * weights[level, 1]
                )
        for index in range(first_child[pattern], first_child[pattern + 1]):
            log_odds += message[children[index]]
        missing[pattern], message[pattern] = upward(gamma[node[pattern]], log_odds)

    # For each pattern, how many students show it, and how many of those have not mastered its parent.
    showing, below = students.copy(), students.copy()
    unmastered, answered = np.zeros((2, len(parent) + 1))
    outcomes = np.zeros((4, 2))
    log_likelihood = 0.0
    for pattern in range(len(node) - 1, -1, -1):
        lacking = below[pattern] * missing[pattern]
        unmastered[node[pattern]] += lacking
        answered[node[pattern]] += below[pattern]
        unmastered[-1] += students[pattern]
        log_likelihood -= students[pattern] * message[pattern]
        for index in range(first_child[pattern], first_child[pattern + 1]):
            showing[children[index]] += showing[pattern]
            below[children[index]] += lacking
        for level in range(3 if has_answers[pattern] else 0):
            for correct in range(2):
                outcomes[level, correct] += counts[pattern, level, correct] * (showing[pattern] - lacking)
                outcomes[3, correct] += counts[pattern, level, correct] * lacking
                if_mastered = counts[pattern, level, correct] * showing[pattern]
                log_likelihood += if_mastered * log_emission[level, correct]
    for at in range(len(parent)):  # Students with no answer under a node follow its prior.
        unmastered[at] += (unmastered[parent[at]] - answered[at]) * (1 - gamma[at])
    return Statistics(unmastered, outcomes), log_likelihood


@always_compiled
def maximisation(parent: Ints, statistics: Statistics, prior_weight: float) -> Parameters:
    unmastered, outcomes = statistics
    gamma, emission = np.empty(len(parent)), np.empty(4)
    for node in range(len(parent)):
        chances = unmastered[parent[node]]
        gamma[node] = (chances - unmastered[node] + prior_weight * PRIOR_GAMMA) / (chances + prior_weight)
    right, total = np.zeros((2, 5))  # Running sums.
    for row in range(4):
        right[row + 1] = right[row] + outcomes[row, 1] + prior_weight * PRIOR_EMISSION[row]
        total[row + 1] = total[row] + outcomes[row, 0] + outcomes[row, 1] + prior_weight
    for level in range(3):  # Isotonic regression, by its min-max formula.
        emission[level] = 1.0
        for start in range(level + 1):
            best = MIN_R
            for stop in range(level + 1, 4):
                best = max(best, (right[stop] - right[start]) / (total[stop] - total[start]))
            emission[level] = min(emission[level], best)
    emission[3] = min(MAX_GUESS, (right[4] - right[3]) / (total[4] - total[3]))
    return Parameters(gamma, emission)


@always_compiled
def _log_prior(parameters: Parameters) -> float:
    total = 0.0
    for gamma in parameters.gamma:
        total += PRIOR_GAMMA * log(gamma) + (1 - PRIOR_GAMMA) * log(1 - gamma)
    for row, p in enumerate(parameters.emission):
        total += PRIOR_EMISSION[row] * log(p) + (1 - PRIOR_EMISSION[row]) * log(1 - p)
    return total


class Fit(NamedTuple):
    statistics: Statistics
    """`maximisation` turns these into the fitted parameters."""
    objective: list[float]
    """The log-posterior before each step."""


def fit(parent: Ints, answers: Answers, prior_weight: float, max_steps: int, tolerance: float) -> Fit:
    """Stops when a step gains less than `tolerance` per answer. Rows come by student."""
    patterns = find_patterns(parent, answers)
    parameters = Parameters(np.full(len(parent), PRIOR_GAMMA), PRIOR_EMISSION)
    objective: list[float] = []
    for step in range(max_steps):
        statistics, log_likelihood = expectation(parent, patterns, parameters)
        objective.append(log_likelihood + prior_weight * _log_prior(parameters))
        if step and objective[-1] - objective[-2] < tolerance * len(answers.node):
            break
        parameters = maximisation(parent, statistics, prior_weight)
    return Fit(statistics, objective)
