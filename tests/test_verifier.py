"""The verifier: its formulas against the paper and scikit-learn, and its training on a tiny encoder."""

from math import exp, log
from statistics import fmean, pstdev

import numpy as np
import polars as pl
import pytest
import torch
from safetensors.torch import load_file, save_file
from sklearn.kernel_ridge import KernelRidge

from pipeline_lib.core.messages import UserError
from pipeline_lib.verifier.contrast import info_nce
from pipeline_lib.verifier.kernel import Kernel
from pipeline_lib.verifier.model import Verifier, alignment
from pipeline_lib.verifier.settings import VerifierSettings
from pipeline_lib.verifier.train import train_verifier

# Concept c is alone in its module, and d has no questions.
CONCEPTS = pl.DataFrame(
    [("m", "a", "x", "t"), ("m", "b", "y", "t"), ("n", "c", "z", None), ("m", "d", "QQQQ QQQ", None)],
    ["module", "concept_id", "name", "topic"],
    orient="row",
)
SETTINGS = {
    "model": "tiny",
    "kernel": True,
    "epochs": 0,
    "batch_size": 16,
    "learning_rate": 1e-3,
    "encoder_learning_rate": 3e-3,
    "trained_layers": 2,
    "temperature": 0.07,
}


def random_questions():
    """Strings of digits with their concept's letter scattered in. The last quarter are held out."""
    rng = np.random.default_rng(0)
    rows = []
    for row, concept_id in enumerate("abc" * 40):
        text = "".join(rng.choice([*"0123456", concept_id, concept_id], 40))
        rows.append({"concept_id": concept_id, "text": text, "held_out": row >= 90})
    return pl.DataFrame(rows)


QUESTIONS = random_questions()
HELD_OUT_TEXTS = QUESTIONS.filter("held_out")["text"].to_list()


def fitted(questions=QUESTIONS, concepts=CONCEPTS, **changes):
    return train_verifier(concepts, questions, VerifierSettings(**SETTINGS | changes), seed=0)


def test_the_reward_is_equation_7():
    scores = [0.9, 0.1, 0.2, -0.3]
    expected = [1 / (1 + exp(-(score - fmean(scores)) / pstdev(scores))) for score in scores]
    np.testing.assert_allclose(alignment(np.array([scores])), [expected], atol=1e-6)


def test_the_loss_is_equation_6_and_a_shared_concept_is_no_negative():
    concepts = torch.tensor([[1.0, 0], [0, 2], [-1, 0]])
    loss = info_nce(torch.tensor([[3.0, 0], [1, 0]]), concepts, torch.tensor([0, 0]), temperature=0.5)
    assert loss.item() == pytest.approx(-log(exp(2) / (exp(2) + exp(0) + exp(-2))), rel=1e-5)


@pytest.mark.parametrize("changes", [{}, {"kernel": False, "epochs": 8}])
def test_it_learns_loads_again_and_chooses_within_a_module(tmp_path, changes):
    fit = fitted(**changes)
    held_out = fit.judged.filter("held_out")
    assert (held_out["predicted_concept"] == held_out["concept_id"]).mean() > 0.9

    all_meant_for_a = fit.verifier.verify(HELD_OUT_TEXTS, ["a"] * len(HELD_OUT_TEXTS))
    assert "c" not in all_meant_for_a["predicted_concept"]

    fit.verifier.save(tmp_path / "verifier")
    again = Verifier.load(tmp_path / "verifier").verify(HELD_OUT_TEXTS, held_out["concept_id"].to_list())
    np.testing.assert_allclose(again["alignment"], held_out["alignment"], atol=1e-3)


@pytest.mark.parametrize("file_name", ["kernel.safetensors", "encoder/model.safetensors"])
def test_zeroed_weights_are_refused(tmp_path, file_name):
    fitted().verifier.save(tmp_path / "verifier")
    file = tmp_path / "verifier" / file_name
    save_file({name: torch.zeros_like(weight) for name, weight in load_file(file).items()}, file)
    with pytest.raises(UserError, match=f"{file_name} has changed"):
        Verifier.load(tmp_path / "verifier")


def test_contrastive_training_widens_the_margin():
    def margin(epochs):
        """The mean lead of the best concept's cosine over the next one's."""
        verifier = fitted(kernel=False, epochs=epochs).verifier
        embeddings = verifier.encoder.encode(HELD_OUT_TEXTS, normalize_embeddings=True)
        cosines = embeddings @ verifier.concepts["vector"].to_numpy().T
        *_, second_best, best = np.sort(cosines).T
        return (best - second_best).mean()

    assert margin(epochs=8) > 2 * margin(epochs=0)


def test_held_out_questions_shape_nothing():
    def training_alignment(questions):
        return fitted(questions).judged.filter(held_out=False)["alignment"]

    changed = QUESTIONS.with_columns(text=pl.when("held_out").then(pl.lit("a" * 40)).otherwise("text"))
    np.testing.assert_allclose(training_alignment(QUESTIONS), training_alignment(changed), atol=1e-3)


def test_a_concept_with_no_question_is_known_by_its_name():
    def alignment_under(name):
        concepts = CONCEPTS.with_columns(pl.col("name").replace("QQQQ QQQ", name))
        return fitted(concepts=concepts).verifier.verify(["QQQ QQQQ QQ"], ["d"])["alignment"].item()

    assert alignment_under("QQQQ QQQ") > alignment_under("!!!! !!!") + 0.02


def test_the_kernel_is_ridge_regression():
    torch.manual_seed(0)
    layer_maxima = torch.randn(20, 5)
    token_states = list(torch.randn(20, 4, 6))
    labels = torch.arange(20) % 3
    kernel = Kernel.fit(layer_maxima, token_states, labels, concept_count=3)
    examples = kernel.examples.double()
    ridge = KernelRidge(alpha=0.15, kernel="rbf", gamma=0.5).fit(examples, np.eye(3)[labels])
    np.testing.assert_allclose(kernel.scores(layer_maxima, token_states), ridge.predict(examples), atol=5e-3)
