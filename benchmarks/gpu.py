"""Speed and peak memory on one GPU, with nothing to download: `python -m benchmarks.gpu`.

SFT, GRPO and sampling run under the `gpu` preset, on random weights of Qwen3-8B's dimensions and the demo's questions
a byte to a token. DCKT trains at the `paper` preset's size on simulated students. It needs 35 GB of disk here.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
import torch
import typer
from transformers import AutoModelForCausalLM, Qwen3Config

from benchmarks.timing import peak_gb, seconds
from benchmarks.training import training_seconds
from pipeline_lib.concepts.students import with_simulated_students
from pipeline_lib.core.devices import device
from pipeline_lib.core.models import TINY_SIZES, byte_tokenizer
from pipeline_lib.course.tables import Course
from pipeline_lib.generator.grpo import train_on_reward
from pipeline_lib.generator.model import LanguageModel, load
from pipeline_lib.generator.prompts import PromptBuilder
from pipeline_lib.generator.settings import GRPOSettings, SampleSettings, SFTSettings
from pipeline_lib.generator.sft import fine_tune, target_replies, training_examples
from pipeline_lib.project.presets import merge, resolve
from pipeline_lib.questions.gates import Gates
from pipeline_lib.questions.training_bank import question_bank
from pipeline_lib.sources.folder import read_folder
from pipeline_lib.tracers.registry import fit_tracer

_QWEN3_8B = {
    "hidden_size": 4096,
    "intermediate_size": 12288,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}
_TINY_MODEL = TINY_SIZES | {"vocab_size": 300, "num_key_value_heads": 1}
_TINY_SETTINGS = {
    "sft": {"num_train_epochs": 0.1},
    "grpo": {"effective_batch_size": 4, "max_completion_length": 4},
    "sample": {"batch_size": 4, "max_new_tokens": 4},
}
_GRPO_STEPS = 3


def measure(what: str, units: int, timed_run: Callable[[], float]) -> None:
    """Print the rate and the peak memory of a run that does that many units of work and returns its seconds."""
    on_gpu = device() == "cuda"
    if on_gpu:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    rate = units / timed_run()
    peak = torch.cuda.max_memory_allocated() / 2**30 if on_gpu else peak_gb()
    hardware = torch.cuda.get_device_name() if on_gpu else "the CPU"
    print(f"{what}: {rate:,.0f} a second, peak {peak:.1f} GB on {hardware}")


def save_random_model(path: Path, sizes: dict[str, Any]) -> None:
    with torch.device(device()):
        model = AutoModelForCausalLM.from_config(Qwen3Config(**sizes), dtype=torch.bfloat16)
    LanguageModel(model, byte_tokenizer()).save(path)


def measure_sft(model: str, prompt_builder: PromptBuilder, questions: pl.DataFrame, settings: SFTSettings) -> None:
    tokenizer = byte_tokenizer()
    gates = Gates(prompt_builder.concepts, questions)
    replies = target_replies(prompt_builder, questions, gates, tokenizer, settings.max_length)
    examples = training_examples(prompt_builder, replies, tokenizer, settings, seed=0)
    tokens = sum(len(example["prompt"]) + sum(map(len, example["replies"])) for example in examples)

    def timed_run() -> float:
        return training_seconds(model, lambda job: fine_tune(job, prompt_builder, questions, gates, settings))

    measure("SFT, tokens", tokens, timed_run)


def measure_grpo(model: str, prompt_builder: PromptBuilder, settings: GRPOSettings) -> None:
    rng = np.random.default_rng(0)

    def random_reward(completions: Sequence[str], concept_ids: Sequence[str]) -> list[float]:
        return [rng.random() for _ in completions]

    def timed_run() -> float:
        return training_seconds(model, lambda job: train_on_reward(job, prompt_builder, random_reward, settings))

    # Random weights hardly ever stop, so every sample is as long as it may be.
    tokens = _GRPO_STEPS * settings.effective_batch_size * settings.max_completion_length
    measure("GRPO, sampled tokens", tokens, timed_run)


def measure_sampling(model: str, prompt_builder: PromptBuilder, settings: SampleSettings) -> None:
    concept_ids = prompt_builder.concepts["concept_id"].sample(settings.batch_size, with_replacement=True, seed=0)

    def timed_run() -> float:
        writer = load(model, placed=True)
        prompts = prompt_builder.prompts(concept_ids.to_list(), writer.tokenizer, np.random.default_rng(0))
        return seconds(lambda: writer.complete(prompts, settings, seed=0), repeats=2)

    measure("Sampling, tokens", settings.batch_size * settings.max_new_tokens, timed_run)


def measure_dckt(course: Course, tiny: bool) -> None:
    student_count = 10 if tiny else 5000
    simulated = with_simulated_students(course, student_count, 0)
    settings = {**resolve("paper")["tracers"]["dckt"], "max_epochs": 1}
    if tiny:
        settings["width"] = 16

    def timed_run() -> float:
        return seconds(lambda: fit_tracer("dckt", simulated, settings), repeats=1)

    measure("DCKT, answers", simulated.responses.height, timed_run)


def main(tiny: bool = False, vllm: bool = False) -> None:
    """Measure SFT, GRPO, sampling and DCKT. --tiny tries the benchmark itself on any machine."""
    params = merge(resolve("gpu"), {"grpo": {"max_steps": _GRPO_STEPS, "use_vllm": vllm}})
    if tiny:
        params = merge(params, _TINY_SETTINGS)
    course = read_folder(Path("data/demo-course")).course(seed=0)
    bank = question_bank({"all": course})
    no_states = pl.DataFrame(schema={"module": pl.String})
    prompt_builder = PromptBuilder(bank.concepts, "pupils", no_states)

    with TemporaryDirectory(dir=".") as folder:
        model = f"{folder}/model"
        save_random_model(Path(model), _TINY_MODEL if tiny else _QWEN3_8B)
        measure_sft(model, prompt_builder, bank.questions, SFTSettings(**params["sft"]))
        measure_grpo(model, prompt_builder, GRPOSettings(**params["grpo"]))
        measure_sampling(model, prompt_builder, SampleSettings(**params["sample"]))
    measure_dckt(course, tiny)


if __name__ == "__main__":
    typer.run(main)
