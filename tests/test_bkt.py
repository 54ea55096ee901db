from itertools import pairwise, product

import numpy as np
import pytest
from conftest import make_course

from pipeline_lib.tracers.bkt import em
from pipeline_lib.tracers.registry import fit_tracer


def paths(theta, answers):
    """Every path of hidden states, with its probability together with the answers."""
    prior, learn, forget, guess, slip = theta
    for states in product((0, 1), repeat=len(answers)):
        p = prior if states[0] else 1 - prior
        for before, after in pairwise(states):
            p *= ((1 - learn, learn), (forget, 1 - forget))[before][after]
        for state, answer in zip(states, answers, strict=True):
            p *= ((1 - guess, guess), (slip, 1 - slip))[state][answer]
        yield states, p


@pytest.mark.parametrize("seed", range(5))
def test_an_em_step_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    theta = rng.uniform(0.05, 0.4, 5)
    sequences = [rng.integers(2, size=rng.integers(1, 6)) for _ in range(30)]
    counts, log_likelihood = np.zeros((5, 2)), 0
    for answers in sequences:
        total = sum(p for _, p in paths(theta, answers))
        log_likelihood += np.log(total)
        for states, p in paths(theta, answers):
            counts[em.PRIOR, states[0]] += p / total
            for before, after in pairwise(states):
                counts[em.LEARN + before, before ^ after] += p / total
            for state, answer in zip(states, answers, strict=True):
                counts[em.GUESS + state, state ^ answer] += p / total
    student = np.arange(30, dtype=np.int32).repeat([len(answers) for answers in sequences])
    tree = em.prefix_tree(student, np.concatenate(sequences).astype(np.int8))
    new, found = em.step(*tree, theta[:, None].copy(), True, True)
    np.testing.assert_allclose(new[:, 0], (counts[:, 1] + em.TYPICAL) / (counts.sum(axis=1) + 1))
    assert found[0] == pytest.approx(log_likelihood)


@pytest.mark.parametrize("forget", [0.0, 0.1])
def test_known_parameters_are_recovered_and_predictions_equal_enumeration(forget):
    truth, rng = (0.3, 0.2, forget, 0.2, 0.1), np.random.default_rng(0)
    known, rows = rng.random(4000) < truth[0], []
    for _ in range(12):
        right = rng.random(4000) < np.where(known, 1 - truth[4], truth[3])
        rows += [(str(student), "q", int(answer)) for student, answer in enumerate(right)]
        known = rng.random(4000) < np.where(known, 1 - forget, truth[1])
    course = make_course({"c": None}, {"q": "c"}, rows)
    tracer = fit_tracer("bkt", course, {"forgets": forget > 0})
    theta = tracer.weights["theta"][0]
    np.testing.assert_allclose(theta, truth, atol=0.025)
    own = course.responses.filter(student_id="5").head(6)
    earlier = own["correct"].to_list()[:5]
    right, wrong = (sum(p for _, p in paths(theta, [*earlier, answer])) for answer in (1, 0))
    assert tracer.predict(own)[-1] == pytest.approx(right / (right + wrong))


def test_knowing_stays_better_than_not_when_students_get_worse():
    rows = [(str(student), "q", int(step < 3)) for student in range(50) for step in range(8)]
    theta = fit_tracer("bkt", make_course({"c": None}, {"q": "c"}, rows)).weights["theta"][0]
    assert theta[em.GUESS] < 1 - theta[em.SLIP]
