"""Exact inference in KT²'s hidden Markov tree (KT4EQG, Appendix A), as pure functions of arrays.

Each node of the concept tree is either mastered or not, and a mastered parent has mastered children. So one number
per node carries the whole upward pass: the log-likelihood ratio of the answers in its subtree, mastered against not
mastered. Being a logarithm, it does not underflow on a history of any length.

The functions share these arguments:

- `parent` is [nodes], with parents before their children, and -1 for the root, which is node 0.
- `gamma` is [nodes]: P(mastered | parent not mastered), as in Eq. 9.
- `evidence` is [students, nodes]: the sum of `log_likelihood_ratios` over the student's answers on that node itself.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from pipeline_lib.core.compiled import compiled, helper
from pipeline_lib.tracers.log import Floats, Ints

ROOT = 0

# The entries of `Parameters.emission`. The first three are also the levels of difficulty.
EASY, MEDIUM, HARD, GUESS = range(4)
LEVELS = 3
EMISSIONS = 4

# The values of `Answers.correct`.
WRONG, RIGHT = range(2)
OUTCOMES = 2


class Answers(NamedTuple):
    """Answers as KT² sees them. Each array is [answers], and a student's answers are together and in order."""

    student: Ints
    node: Ints
    """The node of the question's main concept."""
    level: Ints
    """The question's difficulty: EASY, MEDIUM or HARD."""
    correct: Ints


class Parameters(NamedTuple):
    """KT²'s parameters. The fields' names are keys of the saved weights."""

    gamma: Floats
    """[nodes]: P(mastered | parent not mastered)."""
    emission: Floats
    """P(right | mastered) at EASY, MEDIUM and HARD, the paper's r, and P(right | not mastered) at GUESS, its ε."""

    def p_correct(self, level: Ints | int, mastery: Floats) -> Floats:
        """Return the probability of a right answer at a level of difficulty, given the probability of mastery."""
        guess = self.emission[GUESS]
        return guess + (self.emission[level] - guess) * mastery


@helper
def log_likelihood_ratios(emission: Floats) -> Floats:
    """Return [levels, outcomes]: the log of P(answer | mastered) / P(answer | not mastered)."""
    guess = emission[GUESS]
    ratios = np.empty((LEVELS, OUTCOMES))
    for level in range(LEVELS):
        ratios[level, WRONG] = log((1 - emission[level]) / (1 - guess))
        ratios[level, RIGHT] = log(emission[level] / guess)
    return ratios


@helper
def upward_step(gamma: float, log_ratio: float) -> tuple[float, float]:
    """Sum out one node, given the log-likelihood ratio of the answers in its subtree.

    Returns two numbers. The first is P(not mastered | parent not mastered, those answers). The second is the node's
    message to its parent: the log-likelihood ratio of the same answers for the parent's mastery.
    """
    if log_ratio == 0.0:
        return 1 - gamma, 0.0
    # The two cases below are one formula, arranged so that `exp` cannot overflow.
    if log_ratio > 0:
        unmastered_weight = (1 - gamma) * exp(-log_ratio)
        total = gamma + unmastered_weight
        return unmastered_weight / total, -log(total)
    total = gamma * exp(log_ratio) + 1 - gamma
    return (1 - gamma) / total, log_ratio - log(total)


@helper
def _upward_pass(parent: Ints, gamma: Floats, evidence: Floats, log_ratio: Floats, p_unmastered: Floats) -> None:
    """Fill `p_unmastered` with P(not mastered | parent not mastered, answers), from one student's [nodes] `evidence`.

    `log_ratio` is working space. The caller owns both arrays, so that nothing is allocated per student.
    """
    for node in range(len(parent)):
        log_ratio[node] = evidence[node]
    for node in range(len(parent) - 1, -1, -1):
        p_unmastered[node], message = upward_step(gamma[node], log_ratio[node])
        if node != ROOT:
            log_ratio[parent[node]] += message


@compiled
def posterior_mastery(parent: Ints, gamma: Floats, evidence: Floats) -> Floats:
    """Return [students, nodes]: P(mastered | all the student's answers)."""
    mastery = np.empty_like(evidence)
    log_ratio = np.empty(len(parent))
    p_unmastered = np.empty(len(parent))
    for student in range(len(evidence)):
        _upward_pass(parent, gamma, evidence[student], log_ratio, p_unmastered)
        for node in range(len(parent)):
            # A node is unmastered only if its parent is, so this product removes the condition on the parent.
            if node != ROOT:
                p_unmastered[node] *= p_unmastered[parent[node]]
            mastery[student, node] = 1 - p_unmastered[node]
    return mastery


@compiled
def education_values(
    parent: Ints, gamma: Floats, evidence: Floats, p_right_if_mastered: float, guess: float, node_weights: Floats
) -> Floats:
    """Return [students, nodes]: the expected total mastery after one more right answer on the node.

    The total S is the sum of `node_weights` over the mastered nodes. With K for the node's own mastery, r for
    `p_right_if_mastered` and ε for `guess`, its value is E[S] + (r − ε) Cov(S, K) / P(right). That covariance is the
    slope of the node's mastery when every node's evidence is raised by its weight. So one pass that carries slopes
    gives all the values, where the definition takes a pass for each node.
    """
    values = np.empty_like(evidence)
    log_ratio = np.empty(len(parent))
    p_unmastered = np.empty(len(parent))
    ratio_slope = np.empty(len(parent))  # The slope of the subtree's log-likelihood ratio.
    mastery_slope = np.empty(len(parent))  # The slope of −log P(not mastered | answers).
    for student in range(len(evidence)):
        # 1. Pass the evidence and its slopes up the tree.
        _upward_pass(parent, gamma, evidence[student], log_ratio, p_unmastered)
        ratio_slope[:] = node_weights
        for node in range(len(parent) - 1, ROOT, -1):
            ratio_slope[parent[node]] += p_unmastered[node] * ratio_slope[node]

        # 2. Go down the tree, removing the condition on the parent, and add up E[S].
        expected_total = 0.0
        for node in range(len(parent)):
            mastery_slope[node] = ratio_slope[node] * (1 - p_unmastered[node])
            if node != ROOT:
                mastery_slope[node] += mastery_slope[parent[node]]
                p_unmastered[node] *= p_unmastered[parent[node]]
            expected_total += node_weights[node] * (1 - p_unmastered[node])

        # 3. Apply the formula, in which Cov(S, K) is `p_unmastered` times `mastery_slope`.
        for node in range(len(parent)):
            shortfall = (p_right_if_mastered - guess) * p_unmastered[node]
            p_right = p_right_if_mastered - shortfall
            values[student, node] = expected_total + shortfall * mastery_slope[node] / p_right
    return values


@compiled
def predicted_mastery(parent: Ints, gamma: Floats, student: Ints, node: Ints, answer_evidence: Floats) -> Floats:
    """Return [answers]: P(the answer's node is mastered | the student's earlier answers).

    `student` and `node` are as in `Answers`, and `answer_evidence` is each answer's log-likelihood ratio. An answer
    changes only the messages on its path to the root, so each costs the depth of the tree.
    """
    mastery = np.empty(len(node))
    log_ratio = np.empty(len(parent))
    p_unmastered = np.empty(len(parent))  # Given that the parent is not mastered.
    message = np.empty(len(parent))
    # A node is reset when a new student first reaches it, which spares clearing the whole tree for each student.
    last_student = np.full(len(parent), -1)
    for row in range(len(node)):
        ancestor = node[row]
        change = answer_evidence[row]
        p_path_unmastered = 1.0
        while ancestor >= ROOT:
            if last_student[ancestor] != student[row]:
                last_student[ancestor] = student[row]
                log_ratio[ancestor] = 0.0
                p_unmastered[ancestor] = 1 - gamma[ancestor]
                message[ancestor] = 0.0

            # The prediction reads the node before this answer updates it.
            p_path_unmastered *= p_unmastered[ancestor]

            log_ratio[ancestor] += change
            p_unmastered[ancestor], new_message = upward_step(gamma[ancestor], log_ratio[ancestor])
            change = new_message - message[ancestor]
            message[ancestor] = new_message
            ancestor = parent[ancestor]
        mastery[row] = 1 - p_path_unmastered
    return mastery
