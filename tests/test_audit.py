"""The study's table of questions, the audit's measures and the judge."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

from pipeline_lib.audit import auditor, variety
from pipeline_lib.audit.gathering import gather
from pipeline_lib.audit.measures import audit_module
from pipeline_lib.core.artifacts import write_table
from pipeline_lib.core.models import byte_tokenizer
from pipeline_lib.generator import judging
from pipeline_lib.generator.model import load
from pipeline_lib.questions.study_table import SCHEMA, Kind, as_study_table, read_study_table


@pytest.fixture(scope="module")
def questions():
    """The study's table of a course with one concept, and with a question of every kind."""
    verdict = {"concept_id": "sums", "alignment": 0.5, "predicted_concept": "sums"}
    pool = pl.DataFrame({"question": ["Add 1 and 2.", "Find 3 + 4."], "extra": [False, True], **verdict})
    own_choice = pl.DataFrame({"question": ["Sum 5 and 6."], "history": "10:ann", "round": 1, **verdict})
    baseline = pl.concat([pool.head(1), own_choice], how="diagonal")
    texts = ["What is 1 plus 1?", "Total 2 and 2."]
    bank = pl.DataFrame({"question_id": ["q1", "q2"], "text": texts, "held_out": [False, True], **verdict})
    concepts = pl.DataFrame({"concept_id": ["sums"], "module": ["all"]})
    variants = pl.DataFrame({"question_id": ["q2.new"], "question": ["Total 7 and 3."], **verdict})
    return gather({"sft": pool.head(1), "kt4eqg": pool}, {"base": baseline}, variants, bank, concepts)


def test_every_question_has_its_writer_and_its_kind(questions):
    assert questions.schema == SCHEMA
    assert questions.select("writer", "kind").rows() == [
        ("sft", Kind.SAMPLE),
        ("kt4eqg", Kind.SAMPLE),
        ("kt4eqg", Kind.EXTRA_SAMPLE),
        ("base_oracle", Kind.SAMPLE),
        ("base", Kind.OWN_CHOICE),
        ("bank", Kind.BANK),
        ("held_out", Kind.BANK),
        ("variants", Kind.VARIANT),
    ]


def test_the_table_is_read_as_it_was_written(questions, tmp_path):
    write_table(tmp_path / "audited.parquet", questions)
    assert_frame_equal(read_study_table(tmp_path / "audited.parquet"), questions)


def test_a_table_of_version_1_gets_its_kinds(questions, tmp_path):
    questions = questions.remove(kind=Kind.VARIANT)
    extra = pl.Series([False, False, True, False, None, None, None])
    version_1 = questions.drop("kind").rename({"predicted_concept": "tests", "prefix_seeded": "led"})
    version_1 = version_1.with_columns(extra=extra, answer=pl.lit("2"))
    version_1.write_parquet(tmp_path / "audited.parquet", metadata={"format_version": "1"})
    assert_frame_equal(read_study_table(tmp_path / "audited.parquet"), questions)


def test_writers_are_compared_without_extra_samples_or_training_questions(questions):
    writers = audit_module(questions).writers
    assert list(writers) == ["sft", "kt4eqg", "base_oracle", "base", "held_out", "variants"]
    assert writers["kt4eqg"].questions == 1


def test_a_writer_that_chose_its_concept_has_no_share_on_concept(questions):
    writers = audit_module(questions).to_json()["writers"]
    assert writers["base_oracle"]["verifier_match"] == 1
    assert list(writers["base"]) == ["questions", "alignment", "novelty"]


def test_the_judge_rates_the_served_questions_without_those_from_the_bank(questions):
    served = questions.filter(pl.col("writer").is_in(["kt4eqg", "bank"]))
    texts = {sample.writer: sample.texts for sample in judging.draw_samples(questions, served, size=5, seed=0)}
    assert sorted(texts["served"]) == ["Add 1 and 2.", "Find 3 + 4."]
    assert texts["kt4eqg"] == ["Add 1 and 2."]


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
)
def test_a_needed_fact_is_removed(question, cut):
    assert judging.damaged(question) == cut


@pytest.mark.parametrize(
    ("reply", "size", "reliable"),
    [
        (lambda prompt: "Yes." if "77" in prompt else "No", 20, True),
        (lambda prompt: "Yes." if "77" in prompt else "No", 1, False),
        (lambda prompt: "**yes**", 20, False),
        (lambda prompt: "Yesterday" if "77" in prompt else "", 20, False),
    ],
)
def test_only_a_judge_that_notices_missing_facts_is_reliable(reply, size, reliable):
    judge = SimpleNamespace(tokenizer=byte_tokenizer(), write=lambda prompts, *_: list(map(reply, prompts)))
    bank = pl.DataFrame({"kind": Kind.BANK, "question": ["Ann has 77 cats. How many legs is that?"] * 40})
    reliability = judging.trial(judge, as_study_table(bank), SimpleNamespace(questions=size, batch_size=4), seed=0)
    assert reliability.reliable == reliable
    assert ("answerability" in judging.Rating(yes_rate=1, nll=2).to_json(reliability)) == reliable


def test_a_model_that_knows_nothing_has_the_likelihood_of_chance():
    base = load("tiny")
    torch.nn.init.zeros_(base.model.lm_head.weight)
    assert judging.nll(base, ["What is 1 + 2?", ""]) == pytest.approx(np.log(len(base.tokenizer)))
