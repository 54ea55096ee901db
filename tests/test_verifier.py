from math import exp, log
from statistics import fmean, pstdev

import numpy as np
import polars as pl
import pytest
import torch

from pipeline_lib.verifier.model import Verifier, alignment
from pipeline_lib.verifier.train import VerifierSettings, info_nce, train_verifier


def test_the_reward_is_equation_7():
    scores = [0.9, 0.1, 0.2, -0.3]
    expected = [1 / (1 + exp(-(score - fmean(scores)) / pstdev(scores))) for score in scores]
    np.testing.assert_allclose(alignment(np.array([scores]))[0], expected, atol=1e-6)


def test_the_loss_is_equation_6_and_a_shared_concept_is_no_negative():
    concepts = torch.tensor([[1.0, 0], [0, 2], [-1, 0]])
    loss = info_nce(torch.tensor([[3.0, 0], [1, 0]]), concepts, torch.tensor([0, 0]), temperature=0.5)
    assert loss.item() == pytest.approx(-log(exp(2) / (exp(2) + exp(0) + exp(-2))), rel=1e-5)


def test_it_learns_loads_again_and_chooses_within_a_module(tmp_path):
    rng = np.random.default_rng(0)
    concepts = pl.DataFrame({"module": ["m", "m", "n"], "concept_id": ["a", "b", "c"], "name": ["x", "y", "z"]})
    rows = [(key, "".join(rng.choice([*"0123456", key, key], 40))) for key in "abc" * 40]
    questions = pl.DataFrame(rows, ["concept_id", "text"], orient="row")
    texts, meant = questions["text"][90:].to_list(), questions["concept_id"][90:].to_list()

    def trained(epochs):
        rates = {"learning_rate": 1e-3, "encoder_learning_rate": 3e-3, "temperature": 0.07}
        chosen = VerifierSettings(model="tiny", epochs=epochs, batch_size=16, trained_layers=2, **rates)
        return train_verifier(concepts, questions[:90], chosen, seed=0)

    def margin(verifier):
        cosines = verifier.encoder.encode(texts, normalize_embeddings=True) @ verifier.concepts["vector"].to_numpy().T
        return np.diff(np.sort(cosines)[:, 1:]).mean()

    verifier = trained(8)
    assert margin(verifier) > 2 * margin(trained(0))
    judged = verifier.judge(texts, meant)
    assert (judged["tests"] == pl.Series(meant)).mean() > 0.9
    assert set(verifier.judge(texts, ["a"] * 30)["tests"]) == {"a", "b"}
    verifier.save(tmp_path / "verifier")
    again = Verifier.load(tmp_path / "verifier").judge(texts, meant)
    np.testing.assert_allclose(again["alignment"], judged["alignment"], atol=1e-5)
