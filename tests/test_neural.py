from math import exp, sqrt

import numpy as np
import pytest
import torch

from pipeline_lib.tracers.neural import training
from pipeline_lib.tracers.neural.layers import Dropout, Recurrence, attend
from pipeline_lib.tracers.neural.lstm import TableLSTM
from pipeline_lib.tracers.registry import fit_tracer


def test_forgetting_attention_is_equations_10_and_11():
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 1, 1, 6, 4)
    found = attend(query, key, value, torch.arange(6)[None], itself=True, decay=torch.tensor([0.3]))
    theta = np.log1p(exp(0.3))
    for t in range(6):
        scores = key[0, 0, : t + 1] @ query[0, 0, t] / sqrt(4)
        distance = [sqrt((t - tau) * scores.softmax(0)[tau + 1 :].sum()) for tau in range(t + 1)]
        weights = (scores * torch.tensor([exp(-theta * d) for d in distance])).softmax(0)
        torch.testing.assert_close(found[0, 0, t], weights @ value[0, 0, : t + 1])


def test_the_recurrence_and_its_gradient():
    torch.manual_seed(0)
    first, keep, add = (
        torch.rand(shape, dtype=torch.double, requires_grad=True) for shape in [3, (5, 2, 3), (5, 2, 3)]
    )
    torch.testing.assert_close(Recurrence.apply(first, keep, add)[2], (first * keep[0] + add[0]) * keep[1] + add[1])
    assert torch.autograd.gradcheck(Recurrence.apply, (first, keep, add))


def test_dropout_drops_its_share_in_every_column_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.25)(torch.ones(20_000, 8))
    np.testing.assert_allclose((dropped == 0).float().mean(0), 0.25, atol=0.015)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("name", ["dckt", "akt"])
def test_a_killed_and_resumed_fit_equals_an_unbroken_one(demo, tmp_path, monkeypatch, name):
    course, settings = demo.of_students(demo.students.head(30)), {"width": 8, "max_epochs": 4, "patience": 4}
    unbroken = fit_tracer(name, course, settings).weights
    epochs, run_epoch = [], training.run_epoch

    def killed_once(*arguments):
        epochs.append(1)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return run_epoch(*arguments)

    monkeypatch.setattr(training, "run_epoch", killed_once)
    with pytest.raises(KeyboardInterrupt):
        fit_tracer(name, course, settings, work=tmp_path)
    resumed = fit_tracer(name, course, settings, work=tmp_path).weights
    assert len(epochs) == 5
    assert all(np.array_equal(resumed[key], array) for key, array in unbroken.items())


def test_training_stops_early_and_keeps_the_best_epoch(demo, monkeypatch):
    course, chances = demo.of_students(demo.students.head(10)), iter([0.5, 0.7, 0.6, 0.65, 0.9] + [0.5, 0.7])
    monkeypatch.setattr(training, "chances", lambda _, log, __: abs(1 - log.correct - next(chances)))
    stopped = fit_tracer("dkt", course, {"width": 8, "patience": 2}).weights
    assert next(chances) == 0.9
    second = fit_tracer("dkt", course, {"width": 8, "max_epochs": 2}).weights
    assert all(np.array_equal(stopped[key], array) for key, array in second.items())


def test_the_table_lstm_has_the_states_and_gradients_of_torchs():
    torch.manual_seed(0)
    lstm, table = torch.nn.LSTM(8, 8, batch_first=True), (4 * torch.randn(7, 8)).requires_grad_()
    index, slopes, inputs = torch.randint(7, (23, 15)), torch.randn(23, 15, 8), [table, *lstm.parameters()]
    projected = table @ lstm.weight_ih_l0.T + lstm.bias_ih_l0 + lstm.bias_hh_l0
    ours, theirs = TableLSTM.apply(projected, lstm.weight_hh_l0, index), lstm(table[index])[0]
    torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=0)
    gradients = [torch.autograd.grad(states, inputs, slopes) for states in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=5e-4, rtol=0)
