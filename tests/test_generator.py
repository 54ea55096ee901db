import numpy as np
import polars as pl
import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, GenerationConfig

from pipeline_lib.core.messages import UserError
from pipeline_lib.core.models import byte_tokenizer
from pipeline_lib.generator import decoding, grpo, sft, training, weights
from pipeline_lib.generator.model import LanguageModel, load
from pipeline_lib.generator.prompts import Brief
from pipeline_lib.generator.settings import GRPOSettings, Sampling, SFTSettings
from pipeline_lib.generator.training import Job
from pipeline_lib.generator.writers import Writer

CONCEPTS = pl.DataFrame(
    {"module": "m", "concept_id": ["a", "b"], "name": ["Adding", 'Odd "}<|im_end|>'], "topic": ["Sums", None]}
)
BRIEF = Brief(CONCEPTS, "pupils", pl.DataFrame(schema={"module": pl.String}))
TEXTS = ["What is $$1$$ + 2?", 'Is "\\frac" odd?', "Add 3 and 4?", "Add 5 and 6?", "Count the figure?", "Long? " * 60]
QUESTIONS = pl.DataFrame({"concept_id": [*"abaaaa"], "text": TEXTS})
TOKENIZER = byte_tokenizer()
PROMPTS = BRIEF.prompts(["a", "b"], TOKENIZER, None)
SHARED = {"lora_rank": None, "learning_rate": 1e-2, "num_train_epochs": 1, "save_steps": 1000}


def sft_settings(**changes):
    sizes = {"effective_batch_size": 2, "per_device_train_batch_size": 2, "max_length": 300, "questions_per_prompt": 4}
    return SFTSettings(**SHARED | sizes | changes)


def grpo_settings(**changes):
    sizes = {"effective_batch_size": 16, "per_device_train_batch_size": 16, "max_steps": 25, "num_generations": 4}
    rest = {"max_completion_length": 8, "temperature": 1.0, "beta": 0.01, "entropy_coef": 0.0, "use_vllm": False}
    return GRPOSettings(**SHARED | sizes | rest | changes)


def job(folder, start="tiny"):
    return Job(str(start), folder / "out", folder / "work", 0)


def letters(written, concept_ids):
    return [sum(c.isascii() and c.isalpha() for c in text) / 8 for text in written]


@pytest.mark.parametrize("sharing", [1, 4])
def test_the_loss_is_that_of_each_question_alone_after_its_prompt(tmp_path, sharing):
    sizes = {"effective_batch_size": 3, "per_device_train_batch_size": 3} if sharing == 1 else {}
    (step,) = sft.fine_tune(job(tmp_path), BRIEF, QUESTIONS, sft_settings(questions_per_prompt=sharing, **sizes))
    model, losses = load("tiny").model, []
    for prompt, reply in [(0, "What is 1 + 2?"), (1, 'Is \\"\\\\frac\\" odd?'), (0, "Add 3 and 4?")]:
        before, after = TOKENIZER.encode(PROMPTS[prompt]), TOKENIZER.encode(reply + '"}<|im_end|>')
        logits = model(torch.tensor([before + after])).logits[0, len(before) - 1 : -1]
        losses += torch.nn.functional.cross_entropy(logits, torch.tensor(after), reduction="none").tolist()
    assert step["loss"] == pytest.approx(np.mean(losses), abs=2e-6)


def test_a_saved_model_writes_what_it_was_taught_and_stops(tmp_path):
    sizes = {"num_train_epochs": 100, "effective_batch_size": 1}
    sft.fine_tune(job(tmp_path), BRIEF, QUESTIONS[:1], sft_settings(**sizes))
    assert {path.suffix for path in (tmp_path / "out").iterdir()} <= {".json", ".safetensors", ".jinja"}
    sampling = Sampling(batch_size=8, max_new_tokens=40, temperature=0.1, top_p=0.5)
    assert Writer(str(tmp_path / "out")).write(PROMPTS, sampling, [0])[0] == 'What is 1 + 2?"}'


def test_decoding_equals_generate_for_mixed_repeated_prompts_that_end_apart():
    model, tokenizer = load("tiny")
    for weight in model.parameters():
        weight.data *= 8 if weight.ndim == 2 else 1
    asked, sampling = (
        ["ab", "a longer one", "ab", "xyz"],
        Sampling(batch_size=4, max_new_tokens=12, temperature=0, top_p=1),
    )
    tokenizer.eos_token = tokenizer.convert_ids_to_tokens(decoding.decode(model, tokenizer, asked, sampling)[1][3])
    config = GenerationConfig(max_new_tokens=12, eos_token_id=tokenizer.eos_token_id, do_sample=False)
    alone = [torch.tensor([tokenizer.encode(prompt)]) for prompt in asked]
    expected = [model.generate(tokens, config)[0, tokens.shape[1] :].tolist() for tokens in alone]
    assert decoding.decode(model, tokenizer, asked, sampling) == expected and len(set(map(len, expected))) > 1


def test_draws_follow_the_nucleus():
    torch.manual_seed(0)
    drawn = decoding.draw(torch.tensor([0.1, 0.5, 0.35, 0.05]).log().expand(4000, -1) / 2, temperature=0.5, top_p=0.8)
    np.testing.assert_allclose(drawn.bincount(minlength=4) / 4000, [0, 0.5 / 0.85, 0.35 / 0.85, 0], atol=0.02)


@pytest.mark.parametrize("lora_rank", [None, 8])
def test_grpo_changes_the_weights_and_raises_a_reward(tmp_path, lora_rank):
    start = load("tiny")
    start.model.lm_head.weight.data *= 10  # An adapter leaves the head alone, and needs one that can speak up.
    start.save(tmp_path / "start")
    curve = grpo.align(job(tmp_path, tmp_path / "start"), BRIEF, letters, grpo_settings(lora_rank=lora_rank))
    trained = AutoModelForCausalLM.from_pretrained(tmp_path / "out")
    assert not torch.equal(*(model.model.layers[0].mlp.up_proj.weight for model in (start.model, trained)))
    assert curve[0]["kl"] == pytest.approx(0, abs=1e-6) and curve[-1]["kl"] > 0.01  # The reference is the start.
    assert pl.DataFrame(curve)["reward"].tail(3).mean() > pl.DataFrame(curve)["reward"].head(3).mean() + 0.2


@pytest.mark.parametrize("changes", [{"entropy_coef": 0.03}, {"beta": 0, "scale_rewards": "none"}])
def test_grpo_on_a_cpu_takes_the_steps_that_trl_would(tmp_path, monkeypatch, changes):
    def tied_for_one_concept(written, concept_ids):
        return [score * (key == "a") for score, key in zip(letters(written, concept_ids), concept_ids, strict=True)]

    def trained(name):
        settings = grpo_settings(lora_rank=4, max_steps=3, temperature=0.8, learning_rate=1e-3, **changes)
        curve = grpo.align(job(tmp_path / name), BRIEF, tied_for_one_concept, settings)
        return curve, load_file(tmp_path / name / "out/model.safetensors")

    ours = trained("ours")
    monkeypatch.setattr(grpo, "_CPUTrainer", grpo.GRPOTrainer)
    torch.testing.assert_close(ours, trained("stock"), atol=2e-5, rtol=0)


@pytest.mark.parametrize("lora_rank", [None, 8])
def test_training_in_bf16_follows_that_in_float32(tmp_path, monkeypatch, lora_rank):
    load("tiny").save(tmp_path / "start")

    def losses(name):
        settings = sft_settings(num_train_epochs=10, lora_rank=lora_rank)
        return [
            step["loss"] for step in sft.fine_tune(job(tmp_path / name, tmp_path / "start"), BRIEF, QUESTIONS, settings)
        ]

    wide = losses("wide")
    monkeypatch.delenv("KT4EQG_FLOAT32")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    assert wide != losses("narrow") == pytest.approx(wide, rel=0.02) and wide[-1] < 0.97 * wide[0]
    assert {weight.dtype for weight in load_file(tmp_path / "narrow/out/model.safetensors").values()} == {
        torch.bfloat16
    }


@pytest.mark.parametrize("tied", [False, True])
def test_a_merged_model_equals_the_adapted_one(tmp_path, tied):
    config = load("tiny").model.config
    config.tie_word_embeddings = tied
    start, tokens = LanguageModel(AutoModelForCausalLM.from_config(config), TOKENIZER), torch.arange(9)[None]
    adapter = LoraConfig(r=4, lora_alpha=4, target_modules="all-linear", init_lora_weights=False)
    adapted = get_peft_model(start.model, adapter)
    start.with_weights(weights.merged(adapted.state_dict(), torch.float32)).save(tmp_path / "out")
    plain = AutoModelForCausalLM.from_pretrained(tmp_path / "out")
    torch.testing.assert_close(plain(tokens).logits, adapted(tokens).logits)


def test_an_update_too_small_for_bf16_survives_on_average():
    torch.manual_seed(0)
    base = (0.02 * torch.randn(200_000)).bfloat16().float()
    assert ((base + 1e-5).bfloat16() - base).mean() < 0.5e-5
    assert (weights.narrowed(base + 1e-5, torch.bfloat16) - base).mean() == pytest.approx(1e-5, rel=0.03)
    assert torch.equal(weights.narrowed(base, torch.bfloat16).float(), base)


def test_the_effective_batch_is_kept_or_refused():
    settings = sft_settings(effective_batch_size=32, per_device_train_batch_size=8)
    assert [tuple(settings.batching(processes).values()) for processes in (1, 2, 8)] == [(8, 4), (8, 2), (4, 1)]
    with pytest.raises(UserError, match="3 processes"):
        settings.batching(3)


@pytest.mark.parametrize("lora_rank", [None, 4])
@pytest.mark.parametrize("phase", ["sft", "grpo"])
def test_a_killed_and_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, capsys, phase, lora_rank):
    load("tiny").save(tmp_path / "start")

    def train(name):
        task, shared = job(tmp_path / name, tmp_path / "start"), {"save_steps": 2, "lora_rank": lora_rank}
        if phase == "sft":
            return sft.fine_tune(task, BRIEF, QUESTIONS, sft_settings(num_train_epochs=5, **shared))
        sizes = {"max_steps": 5, "effective_batch_size": 8, "per_device_train_batch_size": 4}
        return grpo.align(task, BRIEF, letters, grpo_settings(**sizes, **shared))

    def killed_while_saving(self, args, state, control, **_):
        if state.global_step == 4:
            (tmp_path / "broken/work/checkpoint-4/optimizer.pt").write_bytes(b"half")
            raise KeyboardInterrupt
        on_save(self, args, state, control)

    unbroken, on_save = train("unbroken"), training._Watcher.on_save
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training._Watcher, "on_save", killed_while_saving)
        train("broken")
    assert train("broken") == unbroken and "from step 2" in capsys.readouterr().err
    saved = [load_file(tmp_path / name / "out/model.safetensors") for name in ("broken", "unbroken")]
    torch.testing.assert_close(*saved, rtol=0, atol=0)


def test_sampling_goes_on_from_its_finished_batches(tmp_path, monkeypatch):
    sampling, done = Sampling(batch_size=2, max_new_tokens=6, temperature=1, top_p=1), []
    unbroken, complete = Writer("tiny").write(PROMPTS * 3, sampling, [0]), LanguageModel.complete
    Writer("tiny", work=tmp_path).write(PROMPTS * 2, sampling, [0])
    monkeypatch.setattr(LanguageModel, "complete", lambda *given: done.append(1) or complete(*given))
    assert Writer("tiny", work=tmp_path).write(PROMPTS * 3, sampling, [0]) == unbroken
    assert len(done) == 1 and len(set(unbroken)) == 6


def test_a_batch_too_large_for_memory_is_halved(monkeypatch):
    def cramped(model, tokenizer, prompts, sampling):
        if len(prompts) > 2:
            raise torch.OutOfMemoryError
        return [tokenizer.encode(prompt.upper()) for prompt in prompts]

    monkeypatch.setattr("pipeline_lib.generator.model.decode", cramped)
    assert load("tiny").complete([*"abcde"], None, 0) == [*"ABCDE"]
