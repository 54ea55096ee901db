"""BKT's EM and predictions, against enumeration of every path of hidden states and against known rates."""

from itertools import pairwise, product

import numpy as np
import pytest
from conftest import make_course

from pipeline_lib.tracers.bkt import em
from pipeline_lib.tracers.bkt.model import Rates
from pipeline_lib.tracers.registry import fit_tracer


def paths(rates, answers):
    """Yield every path of hidden states, with its probability together with the answers. True stands for known."""
    for states in product((False, True), repeat=len(answers)):
        prob = rates.prior if states[0] else 1 - rates.prior
        for was_known, is_known in pairwise(states):
            p_known = 1 - rates.forget if was_known else rates.learn
            prob *= p_known if is_known else 1 - p_known
        for is_known, correct in zip(states, answers, strict=True):
            p_right = 1 - rates.slip if is_known else rates.guess
            prob *= p_right if correct else 1 - p_right
        yield states, prob


def likelihood(rates, answers):
    return sum(prob for _, prob in paths(rates, answers))


def trials(states, answers):
    """Yield each time on a path that a rate applied, with whether its event happened."""
    yield em.PRIOR, states[0]
    for was_known, is_known in pairwise(states):
        if was_known:
            yield em.FORGET, not is_known
        else:
            yield em.LEARN, is_known
    for is_known, correct in zip(states, answers, strict=True):
        if is_known:
            yield em.SLIP, not correct
        else:
            yield em.GUESS, correct


def one_concept_course(answers):
    """Return a course with one concept and one question, from (student, correct) pairs."""
    rows = [(str(student), "q", int(correct)) for student, correct in answers]
    return make_course({"c": None}, {"q": "c"}, rows)


def rates_of_only_concept(tracer):
    return Rates(*(rate.item() for rate in tracer.rates()))


@pytest.mark.parametrize("seed", range(5))
def test_an_em_step_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    theta = rng.uniform(0.05, 0.4, em.RATES)
    rates = Rates(*theta)
    sequences = [rng.integers(2, size=rng.integers(1, 6)) for _ in range(30)]

    expected_events = np.zeros(em.RATES)
    expected_trials = np.zeros(em.RATES)
    expected_loglik = 0
    for answers in sequences:
        total = likelihood(rates, answers)
        expected_loglik += np.log(total)
        for states, prob in paths(rates, answers):
            for rate, happened in trials(states, answers):
                expected_trials[rate] += prob / total
                if happened:
                    expected_events[rate] += prob / total

    student = np.arange(len(sequences), dtype=np.int32).repeat([len(answers) for answers in sequences])
    tree = em.prefix_tree(student, np.concatenate(sequences).astype(np.int8))
    step = em.em_step(tree, theta[:, None].copy(), forgets=True, with_loglik=True)
    np.testing.assert_allclose(step.theta[:, 0], (expected_events + em.TYPICAL_RATES) / (expected_trials + 1))
    assert step.marginal_loglik[0] == pytest.approx(expected_loglik)


@pytest.mark.parametrize("forget", [0.0, 0.1])
def test_known_rates_are_recovered_and_predictions_equal_enumeration(forget):
    truth = Rates(prior=0.3, learn=0.2, forget=forget, guess=0.2, slip=0.1)
    students = 4000
    rng = np.random.default_rng(0)
    known = rng.random(students) < truth.prior
    answers = []
    for _ in range(12):
        correct = rng.random(students) < np.where(known, 1 - truth.slip, truth.guess)
        answers.extend(enumerate(correct))
        known = rng.random(students) < np.where(known, 1 - truth.forget, truth.learn)
    course = one_concept_course(answers)

    tracer = fit_tracer("bkt", course, {"forgets": forget > 0})
    fitted = rates_of_only_concept(tracer)
    np.testing.assert_allclose(fitted, truth, atol=0.025)

    history = course.responses.filter(student_id="5").head(6)
    earlier = history["correct"].to_list()[:-1]
    p_last_right = likelihood(fitted, [*earlier, em.RIGHT]) / likelihood(fitted, earlier)
    assert tracer.predict(history)[-1] == pytest.approx(p_last_right)


def test_knowing_stays_better_than_not_when_students_get_worse():
    course = one_concept_course((student, step < 3) for student in range(50) for step in range(8))
    rates = rates_of_only_concept(fit_tracer("bkt", course))
    assert rates.guess < 1 - rates.slip


def test_rates_are_a_copy_of_the_saved_columns(demo):
    tracer = fit_tracer("bkt", demo.train, {"forgets": True})
    theta = tracer.weights["theta"]
    rates = tracer.rates()
    assert Rates._fields == ("prior", "learn", "forget", "guess", "slip")
    np.testing.assert_array_equal(np.column_stack(rates), theta)
    assert not any(np.shares_memory(rate, theta) for rate in rates)
