from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import torch

from pipeline_lib.audit import auditor, variety
from pipeline_lib.core.models import byte_tokenizer
from pipeline_lib.generator import judging
from pipeline_lib.generator.model import load


def test_the_auditor_knows_concepts_but_not_by_heart(demo):
    bank = demo.questions.filter(~pl.col("held_out")).gather_every(2)
    held = demo.questions.filter("held_out").with_columns(writer=pl.lit("held_out"), question="text")
    assert (auditor.audit(bank, held)["audited"] == held["concept_id"]).mean() > 0.9
    noise = bank.with_columns(pl.col("concept_id").shuffle(0), writer=pl.lit("bank"), question="text")
    assert (auditor.audit(noise, noise)["audited"] == noise["concept_id"]).mean() < 0.2


def test_bare_sums_can_be_audited():
    bank = pl.DataFrame({"concept_id": [*"aabb"], "text": ["3 + 4 = ?", "5 + 1 = ?", "3 - 1 = ?", "9 - 4 = ?"]})
    assert auditor.classify(bank, pl.Series(["7 - 2 = ?"]))[0] == "b"
    assert variety.novelty(pl.Series(["12 + 13 = ?"]), bank["text"])[0] == pytest.approx(0)


def test_other_numbers_are_neither_new_nor_diverse():
    texts = pl.Series(["Ann has 3 cats and 4 dogs.", "Ann has 12 cats and 9 dogs.", "Which shape rolls best?"])
    assert variety.novelty(texts[1:], texts[:1]).to_list() == pytest.approx([0, 1])
    assert variety.diversity(pl.DataFrame({"concept_id": "a", "question": texts})) == pytest.approx(2 / 3)
    assert variety.diversity(pl.DataFrame({"concept_id": [*"abc"], "question": texts})) is None


@pytest.mark.parametrize(
    ("question", "cut"),
    [
        ("Ann shops. She has 2.50 dollars, and spends 1. What is left?", "Ann shops. and spends 1. What is left?"),
        ("小明有12个苹果，吃了3个。还剩几个？", "吃了3个。 还剩几个？"),
        ("What is 2 + 2?", None),
    ],
)  # fmt: skip
def test_a_needed_fact_is_removed(question, cut):
    assert judging.damaged(question) == cut


@pytest.mark.parametrize(
    ("reply", "size", "reliable"),
    [
        (lambda prompt: "Yes." if "77" in prompt else "No", 20, 1),
        (lambda prompt: "Yes." if "77" in prompt else "No", 1, 0),
        (lambda prompt: "**yes**", 20, 0),
        (lambda prompt: "Yesterday" if "77" in prompt else "", 20, 0),
    ],
)
def test_only_a_judge_that_notices_missing_facts_is_reliable(reply, size, reliable):
    judge = SimpleNamespace(tokenizer=byte_tokenizer(), write=lambda prompts, *_: list(map(reply, prompts)))
    real = pl.DataFrame({"question_id": "q", "question": ["Ann has 77 cats. How many legs is that?"] * 40})
    assert judging.trial(judge, real, SimpleNamespace(questions=size, batch_size=4), 0)["reliable"] == reliable


def test_a_model_that_knows_nothing_has_the_likelihood_of_chance():
    base = load("tiny")
    torch.nn.init.zeros_(base.model.lm_head.weight)
    assert judging.nll(base, ["What is 1 + 2?", ""]) == pytest.approx(np.log(len(base.tokenizer)))
