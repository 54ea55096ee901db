"""The networks' layers against their equations, and the training loop. test_tracers.py has what all tracers share."""

from math import exp, log1p, sqrt

import numpy as np
import polars as pl
import pytest
import torch

from pipeline_lib.concepts.graph import transition_graph
from pipeline_lib.tracers.neural import training
from pipeline_lib.tracers.neural.attention import attend
from pipeline_lib.tracers.neural.dckt import DCKT, DCKTSettings
from pipeline_lib.tracers.neural.dkvmn import LinearRecurrence
from pipeline_lib.tracers.neural.layers import Dropout
from pipeline_lib.tracers.protocol import Training
from pipeline_lib.tracers.registry import fit_tracer

TINY_DCKT = {"width": 8, "max_epochs": 1}


@pytest.fixture(scope="module")
def ten_students(demo):
    return demo.of_students(demo.students.head(10))


def assert_equal_weights(found, expected):
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], array, err_msg=name)


def test_forgetting_attention_is_equations_10_and_11():
    torch.manual_seed(0)
    length = 6
    width = 4
    decay = 0.3
    query, key, value = torch.randn(3, length, width)
    as_one_head = [tensor[None, None] for tensor in (query, key, value)]
    seen = torch.arange(length)[None]
    found = attend(*as_one_head, seen, include_self=True, decay=torch.tensor([decay])).squeeze()

    theta = log1p(exp(decay))
    for t in range(length):
        scores = key[: t + 1] @ query[t] / sqrt(width)
        plain_weights = scores.softmax(0)
        distances = [sqrt((t - tau) * plain_weights[tau + 1 :].sum()) for tau in range(t + 1)]
        retention = torch.tensor([exp(-theta * distance) for distance in distances])
        weights = (scores * retention).softmax(0)
        torch.testing.assert_close(found[t], weights @ value[: t + 1])


def test_the_recurrence_and_its_gradient():
    torch.manual_seed(0)
    initial = torch.rand(3, dtype=torch.double, requires_grad=True)
    keep = torch.rand(5, 2, 3, dtype=torch.double, requires_grad=True)
    add = torch.rand(5, 2, 3, dtype=torch.double, requires_grad=True)

    after_one_step = initial * keep[0] + add[0]
    after_two_steps = after_one_step * keep[1] + add[1]
    torch.testing.assert_close(LinearRecurrence.apply(initial, keep, add)[2], after_two_steps)
    assert torch.autograd.gradcheck(LinearRecurrence.apply, (initial, keep, add))


def test_dropout_drops_its_share_in_every_column_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.25)(torch.ones(20_000, 8))
    np.testing.assert_allclose((dropped == 0).float().mean(0), 0.25, atol=0.015)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("name", ["dckt", "akt", "dkt"])
def test_a_killed_and_resumed_fit_equals_an_unbroken_one(demo, tmp_path, monkeypatch, name):
    course = demo.of_students(demo.students.head(30))
    settings = {"width": 8, "max_epochs": 4, "patience": 4}
    unbroken = fit_tracer(name, course, settings).weights
    run_epoch = training.run_epoch
    epochs_started = 0

    def killed_in_the_third_epoch(*arguments):
        nonlocal epochs_started
        epochs_started += 1
        if epochs_started == 3:
            raise KeyboardInterrupt
        return run_epoch(*arguments)

    monkeypatch.setattr(training, "run_epoch", killed_in_the_third_epoch)
    with pytest.raises(KeyboardInterrupt):
        fit_tracer(name, course, settings, work=tmp_path)
    resumed = fit_tracer(name, course, settings, work=tmp_path).weights
    assert epochs_started == 5, "Only the killed epoch should run twice."
    assert_equal_weights(resumed, unbroken)


def test_training_stops_early_and_keeps_the_best_epoch(ten_students, monkeypatch):
    def fit_with_validation(p_observed_by_epoch, settings):
        """Fit a DKT whose validation gives every true answer that epoch's probability."""

        def scripted_predictions(network, log, settings):
            p_observed = next(p_observed_by_epoch)
            return np.where(log.correct, p_observed, 1 - p_observed)

        monkeypatch.setattr(training, "predict_proba", scripted_predictions)
        return fit_tracer("dkt", ten_students, {"width": 8} | settings).weights

    best_in_the_second_epoch = iter([0.5, 0.7, 0.6, 0.65, 0.9])
    stopped = fit_with_validation(best_in_the_second_epoch, {"patience": 2})
    assert list(best_in_the_second_epoch) == [0.9], "The fifth epoch should not run."
    after_two_epochs = fit_with_validation(iter([0.5, 0.7]), {"max_epochs": 2})
    assert_equal_weights(stopped, after_two_epochs)


@pytest.fixture(scope="module")
def dckt(ten_students):
    """A DCKT that was given no graph."""
    return fit_tracer("dckt", ten_students, TINY_DCKT)


def learn_with_graph(course, catalogue, graph):
    log = catalogue.encode(course.responses).log
    given = Training(course, catalogue, log, seed=0, work=None, graph=graph)
    return DCKT.learn(given, DCKTSettings(**TINY_DCKT))


def test_dckt_uses_the_graph_that_it_is_given(ten_students, dckt):
    concept_ids = dckt.tree.ids
    one_edge = pl.DataFrame({"source": [concept_ids[5]], "target": [concept_ids[2]], "count": 1, "probability": 1.0})
    weights = learn_with_graph(ten_students, dckt.catalogue, one_edge)
    assert weights["edges"].tolist() == [[5], [2]]
    assert not np.array_equal(weights["keys"], dckt.weights["keys"])


def test_dckt_uses_a_given_graph_even_if_it_has_no_edges(ten_students, dckt):
    no_edges = transition_graph(ten_students).clear()
    assert learn_with_graph(ten_students, dckt.catalogue, no_edges)["edges"].size == 0


def test_without_a_graph_dckt_counts_its_training_students_transitions(ten_students, dckt):
    graph = transition_graph(ten_students)
    assert dckt.weights["edges"].shape == (2, graph.height)
    assert_equal_weights(learn_with_graph(ten_students, dckt.catalogue, graph), dckt.weights)


def test_dckt_has_an_embedding_for_each_concept(dckt):
    assert dckt.embeddings().shape == (len(dckt.tree), TINY_DCKT["width"])
