"""Baum-Welch for Bayesian knowledge tracing, on a prefix tree of one concept's answer sequences.

Sequences that start alike share their forward pass, and the backward pass is linear, so it adds up over
the tree. All restarts run side by side. Parameters are [5, ...]: prior, learn, forget, guess, slip.
"""

import numpy as np
from numba import njit

from pipeline_lib.tracers.log import Floats, Ints

PRIOR, LEARN, FORGET, GUESS, SLIP = range(5)
TYPICAL = np.array([0.5, 0.2, 0.02, 0.25, 0.1])
"""Each estimate is pulled toward these by one observation's worth."""


@njit(cache=True)
def prefix_tree(student: Ints, correct: Ints) -> tuple[Ints, Ints, Floats]:
    """Each node's parent and answer, and how many sequences end there. Node 0 is the empty sequence."""
    child = np.zeros((len(correct) + 1, 2), np.int32)
    parent, answer = np.zeros((2, len(child)), np.int32)
    ends = np.zeros(len(child))
    at, size = 0, 1
    for row in range(len(correct)):
        if not child[at, correct[row]]:
            child[at, correct[row]], parent[size], answer[size] = size, at, correct[row]
            size += 1
        at = child[at, correct[row]]
        if row + 1 == len(correct) or student[row + 1] != student[row]:
            ends[at] += 1
            at = 0
    return parent[:size], answer[:size], ends[:size]


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def step(parent: Ints, answer: Ints, ends: Floats, theta: Floats, forgets: bool, score: bool) -> tuple[Floats, Floats]:
    """One EM step on [5, restarts], and if `score`, each restart's log-likelihood before it."""
    size, restarts = len(parent), theta.shape[1]
    learn, forget = theta[LEARN], theta[FORGET]
    if_unknown, if_known = np.stack((1 - theta[GUESS], theta[GUESS])), np.stack((theta[SLIP], 1 - theta[SLIP]))
    # P(known) before a node's next answer and after its own; 1 / P(its answer).
    ahead, known, scale = np.empty((size, restarts)), np.empty((size, restarts)), np.empty((size, restarts))
    ahead[0] = theta[PRIOR]
    for node in range(1, size):
        above, seen = parent[node], answer[node]
        for r in range(restarts):
            joint = ahead[above, r] * if_known[seen, r]
            scale[node, r] = 1 / (joint + (1 - ahead[above, r]) * if_unknown[seen, r])
            known[node, r] = joint * scale[node, r]
            ahead[node, r] = known[node, r] * (1 - forget[r] - learn[r]) + learn[r]

    # Summed over the sequences that go on from a node: P(what follows | next state) / P(what follows).
    later0, later1 = np.zeros((size, restarts)), np.zeros((size, restarts))
    unknown_answers, known_answers = np.zeros((2, restarts)), np.zeros((2, restarts))
    moves = np.zeros((4, restarts))  # Learnt, stayed unknown, forgot, stayed known.
    log_likelihood = np.zeros(restarts)
    for node in range(size - 1, 0, -1):
        above, seen, ending = parent[node], answer[node], ends[node]
        for r in range(restarts):
            p = known[node, r]
            learnt, not_learnt = learn[r] * later1[node, r], (1 - learn[r]) * later0[node, r]
            forgot, kept = forget[r] * later0[node, r], (1 - forget[r]) * later1[node, r]
            moves[0, r] += (1 - p) * learnt
            moves[1, r] += (1 - p) * not_learnt
            moves[2, r] += p * forgot
            moves[3, r] += p * kept
            beta0, beta1 = ending + learnt + not_learnt, ending + forgot + kept
            unknown_answers[seen, r] += (1 - p) * beta0
            known_answers[seen, r] += p * beta1
            later0[above, r] += if_unknown[seen, r] * scale[node, r] * beta0
            later1[above, r] += if_known[seen, r] * scale[node, r] * beta1
            if score:
                log_likelihood[r] -= ((1 - p) * beta0 + p * beta1) * np.log(scale[node, r])

    new = np.empty_like(theta)
    for r in range(restarts):
        yes = (ahead[0, r] * later1[0, r], moves[0, r], moves[2, r], unknown_answers[1, r], known_answers[0, r])
        no = ((1 - ahead[0, r]) * later0[0, r], moves[1, r], moves[3, r], unknown_answers[0, r], known_answers[1, r])
        for row in range(5):
            new[row, r] = (yes[row] + TYPICAL[row]) / (yes[row] + no[row] + 1)
        new[FORGET, r] = min(new[FORGET, r], 1 - new[LEARN, r]) if forgets else 0.0
        # Knowing must make a right answer likelier, or a wrong one would count as evidence of mastery.
        excess = max(new[GUESS, r] + new[SLIP, r], 0.95) / 0.95
        new[GUESS, r] /= excess
        new[SLIP, r] /= excess
    return new, log_likelihood


@njit(cache=True)
def fit_concept(student: Ints, correct: Ints, theta: Floats, forgets: bool, max_steps: int, tolerance: float) -> Floats:
    """The best of the restarts that begin at `theta`, once no parameter moves by `tolerance`."""
    parent, answer, ends = prefix_tree(student, correct)
    for _ in range(max_steps):
        theta, before = step(parent, answer, ends, theta, forgets, False)[0], theta
        if np.abs(theta - before).max() < tolerance:
            break
    return theta[:, step(parent, answer, ends, theta, forgets, True)[1].argmax()]
