"""KT²'s inference and EM, against enumeration of every state of small trees and against known parameters."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pytest

from pipeline_lib.tracers.kt2 import em, inference
from pipeline_lib.tracers.kt2.incremental import IncrementalEM
from pipeline_lib.tracers.kt2.inference import (
    EASY,
    EMISSIONS,
    GUESS,
    HARD,
    LEVELS,
    MEDIUM,
    OUTCOMES,
    RIGHT,
    WRONG,
    Answers,
    Parameters,
)
from pipeline_lib.tracers.kt2.patterns import find_patterns

# A root with two branches of three leaves each.
PARENT = np.array([-1, 0, 1, 1, 1, 0, 5, 5, 5], np.int32)
TRUTH = Parameters(
    gamma=np.array([0.25, 0.4, 0.1, 0.5, 0.3, 0.15, 0.6, 0.2, 0.35]),
    emission=np.array([0.95, 0.7, 0.55, 0.2]),
)
PRIOR_WEIGHT = 5.0


class Answer(NamedTuple):
    """One answer in a student's history."""

    node: int
    level: int
    correct: int


def random_case(seed, students=6):
    """Return a tree of up to eight nodes, its parameters, and up to six answers from each student."""
    rng = np.random.default_rng(seed)
    nodes = rng.integers(1, 9)
    parent = np.array([-1, *(rng.integers(node) for node in range(1, nodes))], np.int32)
    right_if_mastered = np.sort(rng.uniform(0.4, 0.95, LEVELS))[::-1]
    guess = rng.uniform(0.05, 0.3)
    student = np.repeat(np.arange(students, dtype=np.int32), rng.integers(1, 7, students))
    answers = Answers(
        student,
        node=rng.integers(nodes, size=len(student), dtype=np.int32),
        level=rng.integers(LEVELS, size=len(student), dtype=np.int8),
        correct=rng.integers(OUTCOMES, size=len(student), dtype=np.int8),
    )
    gamma = rng.uniform(0.05, 0.95, nodes)
    return parent, Parameters(gamma, np.append(right_if_mastered, guess)), answers


def histories_of(answers):
    """Return a list of answers for each student."""
    histories = {}
    for student, node, level, correct in zip(*answers, strict=True):
        histories.setdefault(student, []).append(Answer(node, level, correct))
    return list(histories.values())


def joint_probs(parent, parameters, history):
    """Return every state of the tree, and its probability together with the answers (Eqs. 8 to 10)."""
    states = np.array(list(product((0, 1), repeat=len(parent))))
    probs = np.ones(len(states))
    for node, above in enumerate(parent):
        parent_mastered = (above >= 0) & (states[:, above] == 1)
        p_mastered = np.where(parent_mastered, 1.0, parameters.gamma[node])
        probs *= np.where(states[:, node], p_mastered, 1 - p_mastered)
    for node, level, correct in history:
        p_right = np.where(states[:, node], parameters.emission[level], parameters.emission[GUESS])
        probs *= p_right if correct else 1 - p_right
    return states, probs


def enumerated_mastery(parent, parameters, history):
    """Return [nodes]: P(mastered | history), by summing over every state."""
    states, probs = joint_probs(parent, parameters, history)
    return probs @ states / probs.sum()


def answer_evidence(parameters, answers):
    return inference.log_likelihood_ratios(parameters.emission)[answers.level, answers.correct]


def node_evidence(parent, parameters, answers):
    """Return [students, nodes]: the sum of the evidence on each node."""
    evidence = np.zeros((answers.student.max() + 1, len(parent)))
    np.add.at(evidence, (answers.student, answers.node), answer_evidence(parameters, answers))
    return evidence


def simulate(students, answers_each, seed):
    """Return answers on random leaves of PARENT, from students who follow TRUTH."""
    rng = np.random.default_rng(seed)
    mastered = np.zeros((students, len(PARENT) + 1), bool)  # The last column is the root's parent, never mastered.
    for node, above in enumerate(PARENT):
        mastered[:, node] = mastered[:, above] | (rng.random(students) < TRUTH.gamma[node])
    student = np.arange(students, dtype=np.int32).repeat(answers_each)
    leaves = np.setdiff1d(np.arange(len(PARENT)), PARENT)
    node = rng.choice(leaves, len(student)).astype(np.int32)
    level = rng.integers(LEVELS, size=len(student), dtype=np.int8)
    p_right = np.where(mastered[student, node], TRUTH.emission[level], TRUTH.emission[GUESS])
    correct = rng.random(len(student)) < p_right
    return Answers(student, node, level, correct.astype(np.int8))


@pytest.mark.parametrize("seed", range(25))
def test_posterior_mastery_equals_enumeration(seed):
    parent, parameters, answers = random_case(seed)
    found = inference.posterior_mastery(parent, parameters.gamma, node_evidence(parent, parameters, answers))
    expected = [enumerated_mastery(parent, parameters, history) for history in histories_of(answers)]
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(25))
def test_education_values_equal_enumeration(seed):
    parent, parameters, answers = random_case(seed)
    gamma, emission = parameters
    evidence = node_evidence(parent, parameters, answers)
    found = inference.education_values(parent, gamma, evidence, emission[MEDIUM], emission[GUESS], np.ones(len(parent)))

    def total_mastery_after(history, node):
        return enumerated_mastery(parent, parameters, [*history, Answer(node, MEDIUM, RIGHT)]).sum()

    nodes = range(len(parent))
    expected = [[total_mastery_after(history, node) for node in nodes] for history in histories_of(answers)]
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(25))
def test_predicted_mastery_equals_enumeration(seed):
    parent, parameters, answers = random_case(seed)
    evidence = answer_evidence(parameters, answers)
    found = inference.predicted_mastery(parent, parameters.gamma, answers.student, answers.node, evidence)
    expected = [
        enumerated_mastery(parent, parameters, history[:step])[answer.node]
        for history in histories_of(answers)
        for step, answer in enumerate(history)
    ]
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(15))
def test_expected_counts_and_likelihood_equal_enumeration(seed):
    students = 40
    parent, parameters, answers = random_case(seed, students)
    unmastered = np.zeros(len(parent))
    outcomes = np.zeros((EMISSIONS, OUTCOMES))
    expected_loglik = 0
    for history in histories_of(answers):
        mastery = enumerated_mastery(parent, parameters, history)
        unmastered += 1 - mastery
        _, probs = joint_probs(parent, parameters, history)
        expected_loglik += np.log(probs.sum())
        for node, level, correct in history:
            outcomes[level, correct] += mastery[node]
            outcomes[GUESS, correct] += 1 - mastery[node]

    statistics, marginal_loglik = em.expectation(parent, find_patterns(parent, answers), parameters)
    np.testing.assert_allclose(statistics.unmastered, [*unmastered, students], atol=1e-9)
    np.testing.assert_allclose(statistics.outcomes, outcomes, atol=1e-9)
    assert marginal_loglik == pytest.approx(expected_loglik)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("every_answer", [None, WRONG, RIGHT])
def test_em_never_lowers_its_objective_and_keeps_the_constraints(seed, every_answer):
    parent, _, answers = random_case(seed, students=30)
    if every_answer is not None:
        answers.correct[:] = every_answer
    fitted = em.fit(parent, answers, prior_weight=1.0, max_steps=60, tolerance=-np.inf)
    assert np.diff(fitted.log_posteriors).min() > -1e-9
    gamma, emission = em.maximisation(parent, fitted.statistics, 1.0)
    assert 0 < emission[GUESS] <= 0.3 < emission[HARD] <= emission[MEDIUM] <= emission[EASY] < 1
    assert ((gamma > 0) & (gamma < 1)).all()


def test_em_recovers_known_parameters():
    answers = simulate(students=6000, answers_each=60, seed=0)
    fitted = em.fit(PARENT, answers, PRIOR_WEIGHT, max_steps=500, tolerance=1e-9)
    parameters = em.maximisation(PARENT, fitted.statistics, PRIOR_WEIGHT)
    assert len(fitted.log_posteriors) < 500
    np.testing.assert_allclose(parameters.gamma, TRUTH.gamma, atol=0.03)
    np.testing.assert_allclose(parameters.emission, TRUTH.emission, atol=0.01)


def test_incremental_em_ends_near_the_batch_fit():
    answers_each = 30
    answers = simulate(students=300, answers_each=answers_each, seed=1)
    batch_fit = em.fit(PARENT, answers, PRIOR_WEIGHT, max_steps=500, tolerance=1e-9)
    batch = em.maximisation(PARENT, batch_fit.statistics, PRIOR_WEIGHT)

    # Start from a fit to five students, which is far from the batch fit.
    first_rows = 5 * answers_each
    first_answers = Answers(*(column[:first_rows] for column in answers))
    start = em.fit(PARENT, first_answers, PRIOR_WEIGHT, max_steps=100, tolerance=0)
    learner = IncrementalEM(PARENT, start.statistics, PRIOR_WEIGHT)
    assert np.abs(learner.parameters.gamma - batch.gamma).max() > 0.15

    # The other students answer in rounds, one answer from each.
    rows_by_student = np.arange(first_rows, len(answers.node)).reshape(-1, answers_each)
    for row in rows_by_student.T.ravel():
        learner.observe(*(int(column[row]) for column in answers))
    np.testing.assert_allclose(learner.parameters.gamma, batch.gamma, atol=0.03)
    np.testing.assert_allclose(learner.parameters.emission, batch.emission, atol=0.01)

    mastery = enumerated_mastery(PARENT, learner.parameters, histories_of(answers)[7])[3]
    emission = learner.parameters.emission
    expected = mastery * emission[HARD] + (1 - mastery) * emission[GUESS]
    assert learner.p_correct(student=7, node=3, level=HARD) == pytest.approx(expected)


def test_a_history_of_10000_answers_does_not_underflow():
    """One student is always right on node 2, and always wrong on its sibling, node 3."""
    node = np.tile(np.array([2, 3], np.int32), 5000)
    answers = Answers(
        student=np.zeros(len(node), np.int32),
        node=node,
        level=np.full(len(node), EASY, np.int8),
        correct=(node == 2).astype(np.int8),
    )
    gamma, emission = TRUTH
    evidence = node_evidence(PARENT, TRUTH, answers)

    # Node 3 is surely not mastered, so neither are its ancestors, and every unanswered node follows its prior.
    other_leaves = gamma[5] + (1 - gamma[5]) * gamma[6:]
    expected_mastery = [0, 0, 1, 0, gamma[4], gamma[5], *other_leaves]
    np.testing.assert_allclose(inference.posterior_mastery(PARENT, gamma, evidence)[0], expected_mastery)

    node_weights = np.ones(len(PARENT))
    values = inference.education_values(PARENT, gamma, evidence, emission[MEDIUM], emission[GUESS], node_weights)
    assert np.isfinite(values).all()

    p_state = (1 - gamma[0]) * (1 - gamma[1]) * gamma[2] * (1 - gamma[3])
    p_answer_pair = emission[EASY] * (1 - emission[GUESS])
    _, marginal_loglik = em.expectation(PARENT, find_patterns(PARENT, answers), TRUTH)
    assert marginal_loglik == pytest.approx(5000 * np.log(p_answer_pair) + np.log(p_state))
