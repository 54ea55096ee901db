import json

import polars as pl
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from trl import SFTTrainer

from pipeline_lib.core.models import byte_tokenizer
from pipeline_lib.generator import gates, grpo, naming, prompts, sft
from pipeline_lib.generator.model import LanguageModel, SampleSettings, load

CONCEPTS = pl.DataFrame({"concept_id": ["a", "b"], "name": ["Adding", 'Odd "}<|im_end|>'], "topic": ["Sums", None]})
QUESTIONS = pl.DataFrame(
    {
        "concept_id": ["a", "b", "a", "a"],
        "text": ["What is 1 + 2?", 'Is "\\frac" odd?', "Count the dots in the figure.", "Too long. " * 40],
    }
)
TOKENIZER = byte_tokenizer()


def sft_settings(**changes):
    sizes = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 1, "max_length": 300}
    return sft.SFTSettings(**{"lora_rank": None, "learning_rate": 1e-2, "num_train_epochs": 1} | sizes | changes)


def test_only_the_question_and_its_ending_carry_loss(monkeypatch):
    batches, compute_loss = [], SFTTrainer.compute_loss

    def spy(self, model, inputs, *arguments, **options):
        batches.append((inputs["input_ids"].clone(), inputs["labels"].clone()))
        return compute_loss(self, model, inputs, *arguments, **options)

    monkeypatch.setattr(SFTTrainer, "compute_loss", spy)
    sft.fine_tune("tiny", CONCEPTS, QUESTIONS, "pupils", sft_settings(), seed=0)
    ((tokens, labels),) = batches
    assert {TOKENIZER.decode(row[row != -100]) for row in labels} == {
        'What is 1 + 2?"}<|im_end|>',
        'Is \\"\\\\frac\\" odd?"}<|im_end|>',
    }
    openings = {
        TOKENIZER.decode(row[: (mask != -100).int().argmax()]) for row, mask in zip(tokens, labels, strict=True)
    }
    assert openings == set(prompts.prompts(CONCEPTS, "pupils", TOKENIZER).values())


def test_a_saved_model_writes_what_it_was_taught_and_stops(tmp_path):
    taught = sft.fine_tune("tiny", CONCEPTS, QUESTIONS[:1], "pupils", sft_settings(num_train_epochs=120), seed=0)
    taught.generator.save(tmp_path / "sft")
    assert {path.suffix for path in (tmp_path / "sft").iterdir()} <= {".json", ".safetensors", ".jinja"}
    sampling = SampleSettings(per_concept=2, batch_size=8, max_new_tokens=40, temperature=0.1, top_p=0.5)
    asked = list(prompts.prompts(CONCEPTS, "pupils", TOKENIZER).values())
    assert load(str(tmp_path / "sft")).sample(asked, sampling, seed=0)[:2] == ['What is 1 + 2?"}'] * 2


@pytest.mark.parametrize("lora_rank", [None, 8])
def test_grpo_changes_the_weights_and_raises_a_reward(tmp_path, lora_rank):
    start = load("tiny")
    start.model.lm_head.weight.data *= 10  # An adapter leaves the head alone, and needs one that can speak up.
    start.save(tmp_path / "start")

    def letters(written, concept_ids):
        return [sum(c.isascii() and c.isalpha() for c in text) / 8 for text in written]

    chosen = grpo.GRPOSettings(
        lora_rank=lora_rank,
        learning_rate=1e-2,
        per_device_train_batch_size=16,
        gradient_accumulation_steps=1,
        max_steps=25,
        num_generations=4,
        max_completion_length=8,
        temperature=1.0,
        beta=0.01,
        entropy_coef=0.0,
    )
    trained, curve = grpo.align(str(tmp_path / "start"), CONCEPTS, "pupils", letters, chosen, seed=0)
    assert not torch.equal(*(m.model.model.layers[0].mlp.up_proj.weight for m in (start, trained)))
    assert curve[0]["kl"] == pytest.approx(0, abs=1e-6) and curve[-1]["kl"] > 0.01  # The reference is the start.
    assert pl.DataFrame(curve)["reward"].tail(3).mean() > pl.DataFrame(curve)["reward"].head(3).mean() + 0.2


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text() | st.sampled_from(['"}', "<|im_end|>", "\\", "\n"]), min_size=1).map("".join))
def test_any_text_stays_text_in_a_prompt_and_a_completion(text):
    prompt = prompts.prompts(pl.DataFrame({"concept_id": "a", "name": text, "topic": text}), "x", TOKENIZER)["a"]
    reply = prompts.completion(text, TOKENIZER)
    assert TOKENIZER(prompt + reply)["input_ids"].count(TOKENIZER.eos_token_id) == 3
    reply = reply.removesuffix(TOKENIZER.eos_token)
    whole = prompt.rpartition("<|im_start|>assistant\n")[2] + reply
    assert json.loads(whole) == {"knowledge_concept": text, "question_text": text}
    assert prompts.parse(reply) == (text.strip(), True)


@pytest.mark.parametrize(
    ("written", "rejected", "reward"),
    [
        ('What is 3 + 4, Sam?"}', None, 0.9),
        ('Ann has 3 picture books and gets 2. How many now?"}', None, 0.9),
        ("What is 3 + 4 and then", "malformed", 0),
        ('What does "sum" mean?"}', "malformed", 0),
        ('"}', "malformed", 0),
        ('ADDING   ."}', "echo", 0),
        ('How many squares are in the figure below?"}', "picture", 0),
        ('如图，有几个三角形？请数一数"}', "picture", 0),
        ('What is 30 + 4.5?"}', "copy", 0.9),
        ('Is the number 7 odd?"}', "off_concept", 0.9),
    ],
)
def test_gates_and_rewards(written, rejected, reward):
    def judge(questions, concept_ids):
        return pl.DataFrame({"alignment": [0.9], "tests": ["b" if "odd" in questions[0] else "a"]})

    examined = gates.examine([written], ["a"], CONCEPTS, judge)
    assert gates.rewards(examined) == [reward]
    assert gates.gate(examined, QUESTIONS["text"])["rejected"].to_list() == [rejected]


def test_only_a_short_closed_reply_names_a_group(monkeypatch):
    monkeypatch.setattr(LanguageModel, "sample", lambda *_, **__: ['Fractions"}', "never closes", "x" * 80 + '"}'])
    assert naming.name_groups("tiny", [["a", "b"]] * 3) == ["Fractions", None, None]
