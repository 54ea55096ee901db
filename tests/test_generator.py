"""SFT, GRPO, decoding and saving, on tiny models."""

from statistics import fmean

import numpy as np
import polars as pl
import pytest
import torch
from peft import get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig

from pipeline_lib.core import artifacts
from pipeline_lib.core.messages import UserError
from pipeline_lib.core.models import TINY_SIZES, byte_tokenizer
from pipeline_lib.generator import decoding, grpo, sft, training, weights
from pipeline_lib.generator.model import LanguageModel, load, load_tokenizer
from pipeline_lib.generator.prompts import PromptBuilder
from pipeline_lib.generator.settings import GRPOSettings, Sampling, SFTSettings
from pipeline_lib.generator.training import Job
from pipeline_lib.generator.writers import Writer
from pipeline_lib.questions.gates import Gates

CONCEPTS = pl.DataFrame(
    {"module": "m", "concept_id": ["a", "b"], "name": ["Adding", 'Odd "}<|im_end|>'], "topic": ["Sums", None]}
)
QUESTIONS = pl.DataFrame(
    [
        ("a", "What is $$1$$ + 2?"),
        ("b", 'Is "\\frac" odd?'),
        ("a", "Add 3 and 4?"),
        # SFT leaves out the rest: a near-copy, one that needs a picture, and one that is too long.
        ("a", "Add 5 and 6?"),
        ("a", "Count the figure?"),
        ("a", "Long? " * 60),
    ],
    ["concept_id", "text"],
    orient="row",
)
TOKENIZER = byte_tokenizer()
PROMPT_BUILDER = PromptBuilder(CONCEPTS, "pupils", pl.DataFrame(schema={"module": pl.String}))
PROMPTS = PROMPT_BUILDER.prompts(["a", "b"], TOKENIZER, np.random.default_rng(0))

SHARED_SETTINGS = {"lora_rank": None, "learning_rate": 1e-2, "num_train_epochs": 1, "save_steps": 1000}
SFT_SETTINGS = SHARED_SETTINGS | {
    "effective_batch_size": 2,
    "per_device_train_batch_size": 2,
    "max_length": 300,
    "questions_per_prompt": 4,
}
GRPO_SETTINGS = SHARED_SETTINGS | {
    "effective_batch_size": 16,
    "per_device_train_batch_size": 16,
    "max_steps": 25,
    "num_generations": 4,
    "max_completion_length": 8,
    "temperature": 1.0,
    "beta": 0.01,
    "entropy_coef": 0.0,
    "use_vllm": False,
}


def share_of_letters(completions, concept_ids):
    """A reward that a tiny model can learn to raise in a few steps."""
    letters = [sum(character.isascii() and character.isalpha() for character in text) for text in completions]
    return [count / GRPO_SETTINGS["max_completion_length"] for count in letters]


def run_sft(folder, start="tiny", questions=QUESTIONS, **changes):
    job = Job(str(start), folder / "out", folder / "work", seed=0)
    settings = SFTSettings(**SFT_SETTINGS | changes)
    return sft.fine_tune(job, PROMPT_BUILDER, questions, Gates(CONCEPTS, questions), settings)


def run_grpo(folder, start="tiny", reward=share_of_letters, **changes):
    job = Job(str(start), folder / "out", folder / "work", seed=0)
    return grpo.train_on_reward(job, PROMPT_BUILDER, reward, GRPOSettings(**GRPO_SETTINGS | changes))


def saved_weights(folder):
    return load_file(folder / "out" / "model.safetensors")


@pytest.fixture
def saved_tiny(tmp_path):
    """The tiny model as a folder, which is loaded as a real model would be."""
    load("tiny").save(tmp_path / "start")
    return tmp_path / "start"


@pytest.mark.parametrize(("questions_per_prompt", "prompt_count"), [(1, 3), (4, 2)])
def test_the_loss_is_that_of_each_question_alone_after_its_prompt(tmp_path, questions_per_prompt, prompt_count):
    (step,) = run_sft(
        tmp_path,
        questions_per_prompt=questions_per_prompt,
        effective_batch_size=prompt_count,
        per_device_train_batch_size=prompt_count,
    )
    model = load("tiny").model
    adding, odd = PROMPTS
    losses = []
    for prompt, reply in [(adding, "What is 1 + 2?"), (odd, 'Is \\"\\\\frac\\" odd?'), (adding, "Add 3 and 4?")]:
        prompt_ids = TOKENIZER.encode(prompt)
        reply_ids = TOKENIZER.encode(reply + '"}<|im_end|>')
        logits = model(torch.tensor([prompt_ids + reply_ids])).logits[0, len(prompt_ids) - 1 : -1]
        losses += torch.nn.functional.cross_entropy(logits, torch.tensor(reply_ids), reduction="none").tolist()
    assert step["loss"] == pytest.approx(np.mean(losses), abs=2e-6)


@pytest.mark.parametrize("text", ["Count the figure?", "Long? " * 60])
def test_sft_with_no_question_fit_to_train_on_says_so(tmp_path, text):
    with pytest.raises(UserError, match="No question is left"):
        run_sft(tmp_path, questions=QUESTIONS.filter(text=text))


def test_a_saved_model_writes_what_it_was_taught_and_stops(tmp_path):
    run_sft(tmp_path, questions=QUESTIONS.head(1), num_train_epochs=100, effective_batch_size=1)
    assert {path.suffix for path in (tmp_path / "out").iterdir()} <= {".json", ".safetensors", ".jinja"}
    sampling = Sampling(batch_size=8, max_new_tokens=40, temperature=0.1, top_p=0.5)
    on_adding, _ = Writer(str(tmp_path / "out")).write(PROMPTS, sampling, [0])
    assert on_adding == 'What is 1 + 2?"}'


def test_zeroed_weights_are_refused(saved_tiny):
    file = saved_tiny / "model.safetensors"
    save_file({name: torch.zeros_like(weight) for name, weight in load_file(file).items()}, file)
    with pytest.raises(UserError, match="model.safetensors has changed"):
        load(str(saved_tiny))


def test_weights_are_hashed_once_when_loaded_and_not_for_the_tokenizer(saved_tiny, monkeypatch):
    hashed = []
    checksum = artifacts.checksum

    def recorded_checksum(path):
        hashed.append(path.name)
        return checksum(path)

    monkeypatch.setattr(artifacts, "checksum", recorded_checksum)
    load_tokenizer(str(saved_tiny))
    assert hashed == []
    load(str(saved_tiny))
    assert hashed == ["model.safetensors"]


def test_decoding_equals_generate_for_mixed_repeated_prompts_that_end_apart():
    model, tokenizer = load("tiny")
    for weight in model.parameters():
        if weight.ndim == 2:
            weight.data *= 8  # So that the text depends on the prompt.
    prompts = ["ab", "a longer one", "ab", "xyz"]
    greedy = Sampling(batch_size=4, max_new_tokens=12, temperature=0, top_p=1)
    # One prompt's fourth token becomes the end token, so that it ends before the others.
    _, after_the_longer, *_ = decoding.decode(model, tokenizer, prompts, greedy)
    tokenizer.eos_token = tokenizer.convert_ids_to_tokens(after_the_longer[3])

    config = GenerationConfig(max_new_tokens=12, eos_token_id=tokenizer.eos_token_id, do_sample=False)
    expected = []
    for prompt in prompts:
        prompt_ids = tokenizer.encode(prompt)
        (token_ids,) = model.generate(torch.tensor([prompt_ids]), config).tolist()
        expected.append(token_ids[len(prompt_ids) :])
    assert len({len(token_ids) for token_ids in expected}) > 1
    assert decoding.decode(model, tokenizer, prompts, greedy) == expected


def test_draws_follow_the_nucleus():
    torch.manual_seed(0)
    temperature = 0.5
    logits = torch.tensor([0.1, 0.5, 0.35, 0.05]).log() * temperature
    drawn = decoding.draw_tokens(logits.expand(4000, -1), temperature, top_p=0.8)
    np.testing.assert_allclose(drawn.bincount(minlength=4) / 4000, [0, 0.5 / 0.85, 0.35 / 0.85, 0], atol=0.02)


@pytest.mark.parametrize("lora_rank", [None, 8])
def test_grpo_changes_the_weights_and_raises_a_reward(tmp_path, lora_rank):
    start = load("tiny")
    start.model.lm_head.weight.data *= 10  # An adapter leaves the head alone, so the head must give large logits.
    start.save(tmp_path / "start")
    curve = run_grpo(tmp_path, tmp_path / "start", lora_rank=lora_rank)

    trained = AutoModelForCausalLM.from_pretrained(tmp_path / "out")
    layer = "model.layers.0.mlp.up_proj.weight"
    assert not torch.equal(start.model.get_parameter(layer), trained.get_parameter(layer))
    assert curve[0]["kl"] == pytest.approx(0, abs=1e-6)  # The reference is the start.
    assert curve[-1]["kl"] > 0.01
    rewards = [step["reward"] for step in curve]
    assert fmean(rewards[-3:]) > fmean(rewards[:3]) + 0.2


@pytest.mark.parametrize("changes", [{"entropy_coef": 0.03}, {"beta": 0, "scale_rewards": "none"}])
def test_grpo_on_a_cpu_takes_the_steps_that_trl_would(tmp_path, monkeypatch, changes):
    def tied_for_one_concept(completions, concept_ids):
        scores = share_of_letters(completions, concept_ids)
        return [score if key == "a" else 0.0 for score, key in zip(scores, concept_ids, strict=True)]

    def curve_and_weights(folder):
        settings = {"lora_rank": 4, "max_steps": 3, "temperature": 0.8, "learning_rate": 1e-3} | changes
        curve = run_grpo(folder, reward=tied_for_one_concept, **settings)
        return curve, saved_weights(folder)

    ours = curve_and_weights(tmp_path / "ours")
    monkeypatch.setattr(grpo, "_CPUTrainer", grpo.GRPOTrainer)
    torch.testing.assert_close(ours, curve_and_weights(tmp_path / "trl"), atol=2e-5, rtol=0)


@pytest.mark.parametrize("lora_rank", [None, 8])
def test_training_in_bf16_follows_that_in_float32(tmp_path, saved_tiny, monkeypatch, lora_rank):
    def losses(folder):
        return [step["loss"] for step in run_sft(folder, saved_tiny, num_train_epochs=10, lora_rank=lora_rank)]

    in_float32 = losses(tmp_path / "float32")
    monkeypatch.delenv("KT4EQG_FLOAT32")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    in_bf16 = losses(tmp_path / "bf16")
    assert in_float32[-1] < 0.97 * in_float32[0]
    assert in_bf16 != in_float32
    assert in_bf16 == pytest.approx(in_float32, rel=0.02)
    assert {weight.dtype for weight in saved_weights(tmp_path / "bf16").values()} == {torch.bfloat16}


def adapted_model(architecture, spread=0.1, dtype=torch.float32, **options):
    """A tiny model with an adapter of rank 4, whose weights are random with that spread."""
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, vocab_size=300, num_key_value_heads=1, **TINY_SIZES, **options)
    adapted = get_peft_model(AutoModelForCausalLM.from_config(config, dtype=dtype), weights.adapter_config(4))
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight.data.normal_(std=spread)
    return adapted.eval()


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("qwen3", {"tie_word_embeddings": False}),
        ("qwen3", {"tie_word_embeddings": True}),
        ("qwen3_moe", {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 8}),
    ],
)
def test_a_merged_model_equals_the_adapted_one(tmp_path, architecture, options):
    adapted = adapted_model(architecture, **options)
    merged = weights.plain_model(adapted.get_base_model(), adapted.state_dict(), 4, torch.float32, seed=0)
    LanguageModel(merged, TOKENIZER).save(tmp_path / "out")
    loaded = AutoModelForCausalLM.from_pretrained(tmp_path / "out")
    token_ids = torch.arange(9)[None]
    torch.testing.assert_close(loaded(token_ids).logits, adapted(token_ids).logits)


def test_an_adapter_too_small_for_bf16_survives_the_merge_on_average():
    adapted = adapted_model("qwen3", dtype=torch.bfloat16, head_dim=2048)
    layer = adapted.get_base_model().model.layers[0].self_attn.q_proj
    layer.lora_A["default"].weight.data.fill_(1e-5)
    layer.lora_B["default"].weight.data.fill_(1 / 4)
    merged = weights.plain_model(adapted.get_base_model(), adapted.state_dict(), 4, torch.bfloat16, seed=0)
    merged_weight = merged.model.layers[0].self_attn.q_proj.weight
    assert merged_weight.dtype == torch.bfloat16
    assert (merged_weight.float() - layer.weight.float()).mean().item() == pytest.approx(1e-5, rel=0.05)


def test_an_update_too_small_for_bf16_survives_rounding_on_average():
    torch.manual_seed(0)
    base = (0.02 * torch.randn(200_000)).bfloat16().float()
    assert ((base + 1e-5).bfloat16() - base).mean() < 0.5e-5
    assert (weights.round_to_bf16_at_random(base + 1e-5) - base).mean() == pytest.approx(1e-5, rel=0.03)
    assert torch.equal(weights.round_to_bf16_at_random(base).float(), base)


def test_the_effective_batch_is_kept_or_refused():
    settings = SFTSettings(**SFT_SETTINGS | {"effective_batch_size": 32, "per_device_train_batch_size": 8})
    assert [settings.batching(processes) for processes in (1, 2, 8)] == [(8, 4), (8, 2), (4, 1)]
    with pytest.raises(UserError, match="3 processes"):
        settings.batching(3)


@pytest.mark.parametrize("lora_rank", [None, 4])
@pytest.mark.parametrize(
    ("run_phase", "five_steps"),
    [
        (run_sft, {"num_train_epochs": 5}),
        (run_grpo, {"max_steps": 5, "effective_batch_size": 8, "per_device_train_batch_size": 4}),
    ],
    ids=["sft", "grpo"],
)
def test_a_killed_and_resumed_run_equals_an_unbroken_one(
    tmp_path, saved_tiny, monkeypatch, capsys, run_phase, five_steps, lora_rank
):
    mark_complete = training._CheckpointMarker.on_save

    def train(name):
        return run_phase(tmp_path / name, saved_tiny, save_steps=2, lora_rank=lora_rank, **five_steps)

    def killed_while_saving(self, args, state, control, **_):
        if state.global_step == 4:
            (tmp_path / "broken/work/checkpoint-4/optimizer.pt").write_bytes(b"half")
            raise KeyboardInterrupt
        mark_complete(self, args, state, control)

    unbroken_curve = train("unbroken")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training._CheckpointMarker, "on_save", killed_while_saving)
        train("broken")
    assert train("broken") == unbroken_curve
    assert "from step 2" in capsys.readouterr().err
    torch.testing.assert_close(saved_weights(tmp_path / "broken"), saved_weights(tmp_path / "unbroken"), rtol=0, atol=0)


def test_sampling_goes_on_from_its_finished_batches(tmp_path, monkeypatch):
    sampling = Sampling(batch_size=2, max_new_tokens=6, temperature=1, top_p=1)
    unbroken = Writer("tiny").write(PROMPTS * 3, sampling, [0])
    assert len(set(unbroken)) == 6
    Writer("tiny", work=tmp_path).write(PROMPTS * 2, sampling, [0])

    completed_batches = []
    complete = LanguageModel.complete

    def recorded_complete(model, prompts, sampling, seed):
        completed_batches.append(prompts)
        return complete(model, prompts, sampling, seed)

    monkeypatch.setattr(LanguageModel, "complete", recorded_complete)
    assert Writer("tiny", work=tmp_path).write(PROMPTS * 3, sampling, [0]) == unbroken
    assert len(completed_batches) == 1


def test_a_batch_too_large_for_memory_is_halved(monkeypatch):
    def decode_two_at_most(model, tokenizer, prompts, sampling):
        if len(prompts) > 2:
            raise torch.OutOfMemoryError
        return [tokenizer.encode(prompt.upper()) for prompt in prompts]

    monkeypatch.setattr("pipeline_lib.generator.model.decode", decode_two_at_most)
    assert load("tiny").complete(list("abcde"), sampling=None, seed=0) == list("ABCDE")
