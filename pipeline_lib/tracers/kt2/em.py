"""Fit KT²'s parameters by EM.

Unlike the authors, we maximise a posterior with weak Beta priors, since plain maximum likelihood saturates on a
small class, and we stop on convergence. Each M-step is the exact maximum under ε ≤ 0.3 < r_hard ≤ r_medium ≤ r_easy,
so the objective never falls and a wrong answer never raises mastery.

A prior counts as `prior_weight` observations with the prior's share of successes.
"""

from math import log
from typing import NamedTuple

import numpy as np

from pipeline_lib.core.compiled import always_compiled
from pipeline_lib.tracers.kt2.inference import (
    EMISSIONS,
    GUESS,
    LEVELS,
    OUTCOMES,
    RIGHT,
    WRONG,
    Answers,
    Parameters,
    log_likelihood_ratios,
    upward_step,
)
from pipeline_lib.tracers.kt2.patterns import Patterns, find_patterns
from pipeline_lib.tracers.log import Floats, Ints

PRIOR_GAMMA = 0.2
PRIOR_EMISSION = np.array([0.9, 0.8, 0.75, 0.1])  # EASY, MEDIUM, HARD and GUESS.
MAX_GUESS = 0.3
MIN_RIGHT_IF_MASTERED = 0.31

ALL_STUDENTS = -1
"""The last entry of `Statistics.unmastered`. The root's `parent` points at it, so the root needs no special case."""


class Statistics(NamedTuple):
    """The expected counts that an M-step needs. The fields' names are keys of the saved weights."""

    unmastered: Floats
    """[nodes + 1]: how many students have not mastered each node, and last, how many students there are."""
    outcomes: Floats
    """[emissions, outcomes]: the wrong and right answers that each entry of `Parameters.emission` accounts for."""


class Fit(NamedTuple):
    """The result of EM."""

    statistics: Statistics
    """The last E-step's counts. `maximisation` turns them into the fitted parameters."""
    log_posteriors: list[float]
    """The objective before each step."""


def fit(parent: Ints, answers: Answers, prior_weight: float, max_steps: int, tolerance: float) -> Fit:
    """Run EM from the priors, until a step gains less than `tolerance` per answer or `max_steps` are taken."""
    patterns = find_patterns(parent, answers)
    parameters = Parameters(np.full(len(parent), PRIOR_GAMMA), PRIOR_EMISSION)
    least_gain = tolerance * len(answers.node)
    log_posteriors: list[float] = []
    for step in range(max_steps):
        statistics, marginal_loglik = expectation(parent, patterns, parameters)
        log_posteriors.append(marginal_loglik + prior_weight * _log_prior(parameters))
        if step > 0 and log_posteriors[-1] - log_posteriors[-2] < least_gain:
            break
        parameters = maximisation(parent, statistics, prior_weight)
    return Fit(statistics, log_posteriors)


@always_compiled
def _upward_pass(patterns: Patterns, parameters: Parameters) -> tuple[Floats, Floats]:
    """Return the two results of `upward_step` for every pattern, as [patterns] arrays."""
    ratios = log_likelihood_ratios(parameters.emission)
    p_unmastered = np.empty(len(patterns.node))
    message = np.empty(len(patterns.node))
    for pattern in range(len(patterns.node)):
        log_ratio = 0.0
        if patterns.has_answers[pattern]:
            for level in range(LEVELS):
                from_wrong = patterns.counts[pattern, level, WRONG] * ratios[level, WRONG]
                from_right = patterns.counts[pattern, level, RIGHT] * ratios[level, RIGHT]
                log_ratio += from_wrong + from_right
        for index in range(patterns.first_child[pattern], patterns.first_child[pattern + 1]):
            log_ratio += message[patterns.children[index]]
        gamma = parameters.gamma[patterns.node[pattern]]
        p_unmastered[pattern], message[pattern] = upward_step(gamma, log_ratio)
    return p_unmastered, message


@always_compiled
def expectation(parent: Ints, patterns: Patterns, parameters: Parameters) -> tuple[Statistics, float]:
    """Take an E-step: return the expected counts under `parameters`, and the marginal log-likelihood of the answers.

    A student's log-likelihood is what it would be if they had mastered everything, less their root's message.
    """
    loglik_if_mastered = np.empty((LEVELS, OUTCOMES))
    for level in range(LEVELS):
        loglik_if_mastered[level, WRONG] = log(1 - parameters.emission[level])
        loglik_if_mastered[level, RIGHT] = log(parameters.emission[level])

    # 1. Go up: for each pattern, P(its node is not mastered | the parent is not mastered, the pattern).
    p_unmastered, message = _upward_pass(patterns, parameters)

    # 2. Go down, handing each pattern's students to its children.
    students = patterns.root_students.copy()  # How many students show the pattern.
    parent_unmastered = patterns.root_students.copy()  # How many of those have not mastered its node's parent.
    counted = np.zeros(len(parent))  # By node, the sum of `parent_unmastered` over its patterns.
    unmastered = np.zeros(len(parent) + 1)
    outcomes = np.zeros((EMISSIONS, OUTCOMES))
    marginal_loglik = 0.0
    for pattern in range(len(patterns.node) - 1, -1, -1):
        node = patterns.node[pattern]
        node_unmastered = parent_unmastered[pattern] * p_unmastered[pattern]
        unmastered[node] += node_unmastered
        counted[node] += parent_unmastered[pattern]
        unmastered[ALL_STUDENTS] += patterns.root_students[pattern]
        marginal_loglik -= patterns.root_students[pattern] * message[pattern]
        for index in range(patterns.first_child[pattern], patterns.first_child[pattern + 1]):
            child = patterns.children[index]
            students[child] += students[pattern]
            parent_unmastered[child] += node_unmastered
        if not patterns.has_answers[pattern]:
            continue
        for level in range(LEVELS):
            for outcome in range(OUTCOMES):
                count = patterns.counts[pattern, level, outcome]
                outcomes[level, outcome] += count * (students[pattern] - node_unmastered)
                outcomes[GUESS, outcome] += count * node_unmastered
                marginal_loglik += count * students[pattern] * loglik_if_mastered[level, outcome]

    # 3. Students with no answer in a node's subtree have no pattern there, and follow its prior.
    for index in range(len(parent)):
        without_answers = unmastered[parent[index]] - counted[index]
        unmastered[index] += without_answers * (1 - parameters.gamma[index])
    return Statistics(unmastered, outcomes), marginal_loglik


@always_compiled
def _best_emission(outcomes: Floats, prior_weight: float) -> Floats:
    """Return each emission's share of right answers, with the prior's, held to the bounds and the order of levels."""
    # These are running sums, so that the pooled share of any run of entries is a ratio of two differences.
    right = np.zeros(EMISSIONS + 1)
    total = np.zeros(EMISSIONS + 1)
    for entry in range(EMISSIONS):
        right[entry + 1] = right[entry] + outcomes[entry, RIGHT] + prior_weight * PRIOR_EMISSION[entry]
        total[entry + 1] = total[entry] + outcomes[entry, WRONG] + outcomes[entry, RIGHT] + prior_weight

    # The levels are put in order by isotonic regression, in its min-max form over the runs that hold the level.
    emission = np.empty(EMISSIONS)
    for level in range(LEVELS):
        emission[level] = 1.0
        for start in range(level + 1):
            highest_share = MIN_RIGHT_IF_MASTERED
            for stop in range(level + 1, LEVELS + 1):
                pooled_share = (right[stop] - right[start]) / (total[stop] - total[start])
                highest_share = max(highest_share, pooled_share)
            emission[level] = min(emission[level], highest_share)

    guessed_share = (right[GUESS + 1] - right[GUESS]) / (total[GUESS + 1] - total[GUESS])
    emission[GUESS] = min(MAX_GUESS, guessed_share)
    return emission


@always_compiled
def maximisation(parent: Ints, statistics: Statistics, prior_weight: float) -> Parameters:
    """Take an M-step: return the parameters with the highest posterior, given the expected counts."""
    gamma = np.empty(len(parent))
    for node in range(len(parent)):
        parent_unmastered = statistics.unmastered[parent[node]]
        mastered_without_parent = parent_unmastered - statistics.unmastered[node]
        gamma[node] = (mastered_without_parent + prior_weight * PRIOR_GAMMA) / (parent_unmastered + prior_weight)
    return Parameters(gamma, _best_emission(statistics.outcomes, prior_weight))


@always_compiled
def _log_prior(parameters: Parameters) -> float:
    """Return the log-density of the priors, up to a constant, for a `prior_weight` of 1."""
    total = 0.0
    for gamma in parameters.gamma:
        total += PRIOR_GAMMA * log(gamma) + (1 - PRIOR_GAMMA) * log(1 - gamma)
    for entry, p_right in enumerate(parameters.emission):
        total += PRIOR_EMISSION[entry] * log(p_right) + (1 - PRIOR_EMISSION[entry]) * log(1 - p_right)
    return total
