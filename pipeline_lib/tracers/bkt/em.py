"""Baum-Welch for Bayesian knowledge tracing, on a prefix tree of one concept's answer sequences.

Sequences that start alike share their forward pass. The backward pass is linear, so it adds up over the tree. All
restarts run side by side: `theta` is [rates, restarts], with the rows PRIOR, LEARN, FORGET, GUESS and SLIP.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from pipeline_lib.tracers.log import Floats, Ints

RATES = 5
PRIOR, LEARN, FORGET, GUESS, SLIP = range(RATES)
WRONG, RIGHT = range(2)

TYPICAL_RATES = np.array([0.5, 0.2, 0.02, 0.25, 0.1])
"""Each estimate is pulled toward these by one observation's worth."""

MAX_GUESS_PLUS_SLIP = 0.95
"""Knowing must make a right answer likelier, or a wrong one would count as evidence of mastery."""

ROOT = 0
"""The prefix tree's node for the empty sequence."""


class PrefixTree(NamedTuple):
    """The distinct beginnings of the students' sequences. Each array is [nodes], with parents before children."""

    parent: Ints
    """The node of the same sequence without its last answer."""
    answer: Ints
    """That last answer."""
    endings: Floats
    """How many students' sequences end at the node."""


class Step(NamedTuple):
    """The result of one EM step."""

    theta: Floats
    """[rates, restarts]: the new estimates."""
    marginal_loglik: Floats
    """[restarts]: the log-likelihood before the step, or zeros if it was not asked for."""


@njit(cache=True)
def prefix_tree(student: Ints, correct: Ints) -> PrefixTree:
    """Return the prefix tree of the students' sequences. A student's answers must be together and in order."""
    rows = len(correct)
    most_nodes = rows + 1
    child = np.full((most_nodes, 2), ROOT, np.int32)  # By answer. The root is nobody's child, so it stands for none.
    parent = np.zeros(most_nodes, np.int32)
    answer = np.zeros(most_nodes, np.int32)
    endings = np.zeros(most_nodes)
    nodes = 1
    node = ROOT
    for row in range(rows):
        if child[node, correct[row]] == ROOT:
            child[node, correct[row]] = nodes
            parent[nodes] = node
            answer[nodes] = correct[row]
            nodes += 1
        node = child[node, correct[row]]
        is_students_last = row + 1 == rows or student[row + 1] != student[row]
        if is_students_last:
            endings[node] += 1
            node = ROOT
    return PrefixTree(parent[:nodes], answer[:nodes], endings[:nodes])


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def em_step(tree: PrefixTree, theta: Floats, forgets: bool, with_loglik: bool) -> Step:
    """Take one EM step for every restart. The log-likelihood is optional, since it costs a logarithm at each node.

    For speed the compiler may fuse and regroup the arithmetic here. So even moving a line can change the last bits of
    the fitted rates.
    """
    parent, answer, endings = tree
    nodes = len(parent)
    restarts = theta.shape[1]
    learn = theta[LEARN]
    forget = theta[FORGET]
    # These are [answer, restarts]: the probability of a wrong and of a right answer in each state.
    p_answer_if_unknown = np.stack((1 - theta[GUESS], theta[GUESS]))
    p_answer_if_known = np.stack((theta[SLIP], 1 - theta[SLIP]))

    # 1. The forward pass.
    predicted_probs = np.empty((nodes, restarts))  # P(known at the next answer | the node's sequence).
    filtered_probs = np.empty((nodes, restarts))  # P(known at the node's own answer | its sequence).
    scale = np.empty((nodes, restarts))  # 1 / P(the node's answer | the answers before it).
    predicted_probs[ROOT] = theta[PRIOR]
    for node in range(1, nodes):
        previous = parent[node]
        observed = answer[node]
        for run in range(restarts):
            joint_known = predicted_probs[previous, run] * p_answer_if_known[observed, run]
            joint_unknown = (1 - predicted_probs[previous, run]) * p_answer_if_unknown[observed, run]
            scale[node, run] = 1 / (joint_known + joint_unknown)
            filtered_probs[node, run] = joint_known * scale[node, run]
            predicted_probs[node, run] = filtered_probs[node, run] * (1 - forget[run] - learn[run]) + learn[run]

    # 2. The backward pass, which gathers the expected counts. The first two arrays hold P(the later answers | the
    # state at the next answer) / P(the later answers), summed over the sequences that go on from the node.
    future_if_unknown = np.zeros((nodes, restarts))
    future_if_known = np.zeros((nodes, restarts))
    answers_when_unknown = np.zeros((2, restarts))
    answers_when_known = np.zeros((2, restarts))
    times_learnt, times_not_learnt, times_forgotten, times_retained = np.zeros((4, restarts))
    marginal_loglik = np.zeros(restarts)
    for node in range(nodes - 1, ROOT, -1):
        previous = parent[node]
        observed = answer[node]
        ending = endings[node]
        for run in range(restarts):
            p_known = filtered_probs[node, run]
            learnt = learn[run] * future_if_known[node, run]
            not_learnt = (1 - learn[run]) * future_if_unknown[node, run]
            forgotten = forget[run] * future_if_unknown[node, run]
            retained = (1 - forget[run]) * future_if_known[node, run]
            times_learnt[run] += (1 - p_known) * learnt
            times_not_learnt[run] += (1 - p_known) * not_learnt
            times_forgotten[run] += p_known * forgotten
            times_retained[run] += p_known * retained

            # The same ratios for the state at the node's own answer. A sequence that ends here adds 1 to each.
            backward_unknown = ending + learnt + not_learnt
            backward_known = ending + forgotten + retained
            answers_when_unknown[observed, run] += (1 - p_known) * backward_unknown
            answers_when_known[observed, run] += p_known * backward_known
            future_if_unknown[previous, run] += p_answer_if_unknown[observed, run] * scale[node, run] * backward_unknown
            future_if_known[previous, run] += p_answer_if_known[observed, run] * scale[node, run] * backward_known
            if with_loglik:
                sequences = (1 - p_known) * backward_unknown + p_known * backward_known
                marginal_loglik[run] -= sequences * np.log(scale[node, run])

    # 3. The M-step. Each rate is how often its event happened, out of the times that it could have.
    updated = np.empty_like(theta)
    for run in range(restarts):
        happened = (
            predicted_probs[ROOT, run] * future_if_known[ROOT, run],  # PRIOR
            times_learnt[run],  # LEARN
            times_forgotten[run],  # FORGET
            answers_when_unknown[RIGHT, run],  # GUESS
            answers_when_known[WRONG, run],  # SLIP
        )
        did_not_happen = (
            (1 - predicted_probs[ROOT, run]) * future_if_unknown[ROOT, run],
            times_not_learnt[run],
            times_retained[run],
            answers_when_unknown[WRONG, run],
            answers_when_known[RIGHT, run],
        )
        for rate in range(RATES):
            updated[rate, run] = (happened[rate] + TYPICAL_RATES[rate]) / (happened[rate] + did_not_happen[rate] + 1)

        # 4. The constraints. By the first, a student who knows is no less likely to know at the next answer.
        updated[FORGET, run] = min(updated[FORGET, run], 1 - updated[LEARN, run]) if forgets else 0.0
        excess = max(updated[GUESS, run] + updated[SLIP, run], MAX_GUESS_PLUS_SLIP) / MAX_GUESS_PLUS_SLIP
        updated[GUESS, run] /= excess
        updated[SLIP, run] /= excess
    return Step(updated, marginal_loglik)


@njit(cache=True)
def fit_concept(student: Ints, correct: Ints, theta: Floats, forgets: bool, max_steps: int, tolerance: float) -> Floats:
    """Return [rates]: the likeliest result of the restarts that begin at `theta`.

    EM stops once no rate of any restart moves by `tolerance`, or after `max_steps`.
    """
    tree = prefix_tree(student, correct)
    for _ in range(max_steps):
        previous = theta
        theta = em_step(tree, previous, forgets, with_loglik=False).theta
        if np.abs(theta - previous).max() < tolerance:
            break
    marginal_loglik = em_step(tree, theta, forgets, with_loglik=True).marginal_loglik
    return theta[:, marginal_loglik.argmax()]
