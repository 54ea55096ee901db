from math import exp, log
from statistics import fmean, pstdev

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge

from pipeline_lib.verifier.contrast import info_nce
from pipeline_lib.verifier.kernel import Kernel
from pipeline_lib.verifier.model import Verifier, alignment
from pipeline_lib.verifier.settings import VerifierSettings
from pipeline_lib.verifier.train import train_verifier


def test_the_reward_is_equation_7():
    scores = [0.9, 0.1, 0.2, -0.3]
    expected = [1 / (1 + exp(-(score - fmean(scores)) / pstdev(scores))) for score in scores]
    np.testing.assert_allclose(alignment(np.array([scores]))[0], expected, atol=1e-6)


def test_the_loss_is_equation_6_and_a_shared_concept_is_no_negative():
    concepts = torch.tensor([[1.0, 0], [0, 2], [-1, 0]])
    loss = info_nce(torch.tensor([[3.0, 0], [1, 0]]), concepts, torch.tensor([0, 0]), temperature=0.5)
    assert loss.item() == pytest.approx(-log(exp(2) / (exp(2) + exp(0) + exp(-2))), rel=1e-5)


RNG = np.random.default_rng(0)
CONCEPTS = pl.DataFrame(
    {"module": [*"mmnm"], "concept_id": [*"abcd"], "name": ["x", "y", "z", "QQQQ QQQ"], "topic": ["t", "t", None, None]}
)
QUESTIONS = pl.DataFrame(
    [(key, "".join(RNG.choice([*"0123456", key, key], 40)), row >= 90) for row, key in enumerate("abc" * 40)],
    ["concept_id", "text", "held_out"],
    orient="row",
)


def trained(questions=QUESTIONS, concepts=CONCEPTS, **changes):
    rates = {"learning_rate": 1e-3, "encoder_learning_rate": 3e-3, "temperature": 0.07}
    chosen = {"model": "tiny", "kernel": True, "epochs": 0, "batch_size": 16, "trained_layers": 2} | rates | changes
    return train_verifier(concepts, questions, VerifierSettings(**chosen), seed=0)[:2]


@pytest.mark.parametrize("changes", [{}, {"kernel": False, "epochs": 8}])
def test_it_learns_loads_again_and_chooses_within_a_module(tmp_path, changes):
    verifier, judged = trained(**changes)
    held = judged.filter("held_out")
    assert (held["tests"] == held["concept_id"]).mean() > 0.9
    assert "c" not in verifier.verify(held["text"].to_list(), ["a"] * 30)["tests"]
    verifier.save(tmp_path / "verifier")
    again = Verifier.load(tmp_path / "verifier").verify(held["text"].to_list(), held["concept_id"].to_list())
    np.testing.assert_allclose(again["alignment"], held["alignment"], atol=1e-3)


def test_contrastive_training_widens_the_margin():
    def margin(epochs):
        verifier, _ = trained(kernel=False, epochs=epochs)
        embedded = verifier.encoder.encode(QUESTIONS["text"][90:].to_list(), normalize_embeddings=True)
        return np.diff(np.sort(embedded @ verifier.concepts["vector"].to_numpy().T)[:, -2:]).mean()

    assert margin(8) > 2 * margin(0)


def test_held_out_questions_shape_nothing():
    other = QUESTIONS.with_columns(text=pl.when("held_out").then(pl.lit("a" * 40)).otherwise("text"))
    np.testing.assert_allclose(trained()[1]["alignment"][:90], trained(other)[1]["alignment"][:90], atol=1e-3)


def test_a_concept_with_no_question_is_known_by_its_name():
    def alignment_under(name):
        concepts = CONCEPTS.with_columns(pl.col("name").replace("QQQQ QQQ", name))
        return trained(concepts=concepts)[0].verify(["QQQ QQQQ QQ"], ["d"])["alignment"][0]

    assert alignment_under("QQQQ QQQ") > alignment_under("!!!! !!!") + 0.02


def test_the_kernel_is_ridge_regression():
    maxima, labels, states = torch.randn(20, 5), torch.arange(20) % 3, list(torch.randn(20, 4, 6))
    kernel = Kernel.fit(maxima, states, labels, 3)
    ridge = KernelRidge(alpha=0.15, kernel="rbf", gamma=0.5).fit(kernel.examples.double(), np.eye(3)[labels])
    np.testing.assert_allclose(kernel.scores(maxima, states), ridge.predict(kernel.examples.double()), atol=5e-3)
