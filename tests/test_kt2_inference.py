"""KT²'s kernels against enumeration of every state of small trees."""

from itertools import product

import numpy as np
import pytest

from pipeline_lib.tracers.kt2 import em, inference
from pipeline_lib.tracers.kt2.incremental import IncrementalEM
from pipeline_lib.tracers.kt2.patterns import Answers, find_patterns


def random_case(seed, students=6):
    rng = np.random.default_rng(seed)
    nodes = rng.integers(1, 9)
    parent = np.array([-1, *(rng.integers(node) for node in range(1, nodes))], np.int32)
    emission = np.array([*np.sort(rng.uniform(0.4, 0.95, 3))[::-1], rng.uniform(0.05, 0.3)])
    student = np.repeat(np.arange(students, dtype=np.int32), rng.integers(1, 7, students))
    rest = (rng.integers(high, size=len(student), dtype=kind) for high, kind in ((nodes, "i4"), (3, "i1"), (2, "i1")))
    return parent, em.Parameters(rng.uniform(0.05, 0.95, nodes), emission), Answers(student, *rest)


def histories(answers):
    return [
        list(zip(*(column[answers.student == student] for column in answers[1:]), strict=True))
        for student in np.unique(answers.student)
    ]


def joint(parent, parameters, history):
    """Every state, and its probability together with the answers (Eqs. 8 to 10)."""
    states = np.array(list(product((0, 1), repeat=len(parent))))
    p = np.ones(len(states))
    for node, above in enumerate(parent):
        chance = np.where((states[:, above] == 1) & (above >= 0), 1.0, parameters.gamma[node])
        p *= np.where(states[:, node], chance, 1 - chance)
    for node, level, correct in history:
        right = np.where(states[:, node], parameters.emission[level], parameters.emission[3])
        p *= right if correct else 1 - right
    return states, p


def enumerated(parent, parameters, history):
    states, p = joint(parent, parameters, history)
    return p @ states / p.sum()


def evidence_of(parent, parameters, answers):
    evidence = np.zeros((answers.student.max() + 1, len(parent)))
    weights = inference.answer_weights(parameters.emission)[answers.level, answers.correct]
    np.add.at(evidence, (answers.student, answers.node), weights)
    return evidence, weights


@pytest.mark.parametrize("seed", range(25))
def test_posteriors_values_and_running_mastery_equal_enumeration(seed):
    parent, parameters, answers = random_case(seed)
    (gamma, emission), (evidence, weights) = parameters, evidence_of(parent, parameters, answers)
    each = histories(answers)
    np.testing.assert_allclose(
        inference.posteriors(parent, gamma, evidence), [enumerated(parent, parameters, h) for h in each], atol=1e-12
    )
    np.testing.assert_allclose(
        inference.education_values(parent, gamma, evidence, emission[1], emission[3], np.ones(len(parent))),
        [[enumerated(parent, parameters, [*h, (node, 1, 1)]).sum() for node in range(len(parent))] for h in each],
        atol=1e-12,
    )
    np.testing.assert_allclose(
        inference.mastery_before_each(parent, gamma, answers.student, answers.node, weights),
        [enumerated(parent, parameters, h[:step])[h[step][0]] for h in each for step in range(len(h))],
        atol=1e-12,
    )


@pytest.mark.parametrize("seed", range(15))
def test_expected_counts_and_likelihood_equal_enumeration(seed):
    parent, parameters, answers = random_case(seed, students=40)
    unmastered, outcomes, log_likelihood = np.zeros(len(parent)), np.zeros((4, 2)), 0
    for history in histories(answers):
        mastery = enumerated(parent, parameters, history)
        unmastered += 1 - mastery
        log_likelihood += np.log(joint(parent, parameters, history)[1].sum())
        for node, level, correct in history:
            outcomes[[level, 3], correct] += mastery[node], 1 - mastery[node]
    statistics, found = em.expectation(parent, find_patterns(parent, answers), parameters)
    np.testing.assert_allclose(statistics.unmastered, [*unmastered, 40], atol=1e-9)
    np.testing.assert_allclose(statistics.outcomes, outcomes, atol=1e-9)
    assert found == pytest.approx(log_likelihood)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("all_correct", [None, 0, 1])
def test_em_never_lowers_its_objective_and_keeps_the_constraints(seed, all_correct):
    parent, _, answers = random_case(seed, students=30)
    if all_correct is not None:
        answers.correct[:] = all_correct
    fitted = em.fit(parent, answers, prior_weight=1.0, max_steps=60, tolerance=-np.inf)
    assert np.diff(fitted.objective).min() > -1e-9
    gamma, (easy, medium, hard, guess) = em.maximisation(parent, fitted.statistics, 1.0)
    assert 0 < guess <= 0.3 < hard <= medium <= easy < 1
    assert ((gamma > 0) & (gamma < 1)).all()


def simulate(parent, truth, students, length, rng):
    mastered = np.zeros((students, len(parent) + 1), bool)
    for node, above in enumerate(parent):
        mastered[:, node] = mastered[:, above] | (rng.random(students) < truth.gamma[node])
    student = np.arange(students, dtype=np.int32).repeat(length)
    node = rng.choice(np.setdiff1d(np.arange(len(parent)), parent), len(student)).astype(np.int32)
    level = rng.integers(3, size=len(student), dtype=np.int8)
    p = np.where(mastered[student, node], truth.emission[level], truth.emission[3])
    return Answers(student, node, level, (rng.random(len(p)) < p).astype(np.int8))


PARENT = np.array([-1, 0, 1, 1, 1, 0, 5, 5, 5], np.int32)
TRUTH = em.Parameters(np.array([0.25, 0.4, 0.1, 0.5, 0.3, 0.15, 0.6, 0.2, 0.35]), np.array([0.95, 0.7, 0.55, 0.2]))


def test_em_recovers_known_parameters():
    answers = simulate(PARENT, TRUTH, 6000, 60, np.random.default_rng(0))
    fitted = em.fit(PARENT, answers, 5.0, 500, 1e-9)
    gamma, emission = em.maximisation(PARENT, fitted.statistics, 5.0)
    assert len(fitted.objective) < 500
    np.testing.assert_allclose(gamma, TRUTH.gamma, atol=0.03)
    np.testing.assert_allclose(emission, TRUTH.emission, atol=0.01)


def test_incremental_em_ends_near_the_batch_fit():
    answers = simulate(PARENT, TRUTH, 300, 30, np.random.default_rng(1))
    start = em.fit(PARENT, Answers(*(column[:150] for column in answers)), 5.0, 100, 0).statistics
    learner = IncrementalEM(PARENT, start, 5.0)
    before = learner.parameters
    for row in np.arange(150, 9000).reshape(-1, 30).T.ravel():
        learner.observe(*(int(column[row]) for column in answers))
    batch = em.maximisation(PARENT, em.fit(PARENT, answers, 5.0, 500, 1e-9).statistics, 5.0)
    assert np.abs(before.gamma - batch.gamma).max() > 0.15
    np.testing.assert_allclose(learner.parameters.gamma, batch.gamma, atol=0.03)
    np.testing.assert_allclose(learner.parameters.emission, batch.emission, atol=0.01)
    expected = enumerated(PARENT, learner.parameters, histories(answers)[7])[3]
    guess, r = learner.parameters.emission[[3, 2]]
    assert learner.p_correct(7, 3, 2) == pytest.approx(guess + (r - guess) * expected)


def test_a_history_of_10000_answers_does_not_underflow():
    node = np.tile(np.array([2, 3], np.int32), 5000)
    answers = Answers(np.zeros(10_000, np.int32), node, np.zeros(10_000, np.int8), (node == 2).astype(np.int8))
    evidence, _ = evidence_of(PARENT, TRUTH, answers)
    # Node 3 is surely not mastered, so neither are its ancestors, and every other node follows its prior.
    branch = 0.15 + 0.85 * TRUTH.gamma[6:]
    np.testing.assert_allclose(inference.posteriors(PARENT, TRUTH.gamma, evidence)[0], [0, 0, 1, 0, 0.3, 0.15, *branch])
    assert np.isfinite(inference.education_values(PARENT, TRUTH.gamma, evidence, 0.7, 0.2, np.ones(len(PARENT)))).all()
    _, log_likelihood = em.expectation(PARENT, find_patterns(PARENT, answers), TRUTH)
    assert log_likelihood == pytest.approx(5000 * np.log(0.95 * 0.8) + np.log(0.75 * 0.6 * 0.1 * 0.5))
