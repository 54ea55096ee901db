"""Speed and peak memory on one GPU, with nothing to download: `python -m benchmarks.gpu`.

SFT, GRPO and sampling run under the `gpu` preset, on random weights of Qwen3-8B's dimensions and the demo's questions
a byte to a token. DCKT trains at the `paper` preset's size on simulated students. It needs 35 GB of disk here.
"""

from collections.abc import Callable
from functools import partial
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
from pipeline_lib.cli.presets import merge, resolve
from pipeline_lib.concepts.bank import question_bank
from pipeline_lib.concepts.students import with_simulated_students
from pipeline_lib.core.devices import device
from pipeline_lib.core.models import TINY_SIZES, byte_tokenizer
from pipeline_lib.generator.grpo import align
from pipeline_lib.generator.model import LanguageModel, load
from pipeline_lib.generator.prompts import Brief
from pipeline_lib.generator.settings import GRPOSettings, SampleSettings, SFTSettings
from pipeline_lib.generator.sft import examples, fine_tune
from pipeline_lib.sources.folder import read_folder
from pipeline_lib.tracers.registry import fit_tracer

QWEN3_8B = {"hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 36, "num_attention_heads": 32}
_TRIAL = {
    "sft": {"num_train_epochs": 0.1},
    "grpo": {"effective_batch_size": 4, "max_completion_length": 4},
    "sample": {"batch_size": 4, "max_new_tokens": 4},
}


def measure(what: str, units: int, timed: Callable[[], float]) -> None:
    if gpu := device() == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    rate = units / timed()
    peak = torch.cuda.max_memory_allocated() / 2**30 if gpu else peak_gb()
    print(f"{what}: {rate:,.0f} a second, peak {peak:.1f} GB on {torch.cuda.get_device_name() if gpu else 'the CPU'}")


def _random_model(path: Path, sizes: dict[str, Any]) -> None:
    tokenizer = byte_tokenizer()
    with torch.device(device()):
        model = AutoModelForCausalLM.from_config(Qwen3Config(**sizes), dtype=torch.bfloat16)
    LanguageModel(model, tokenizer).save(path)


def main(tiny: bool = False, vllm: bool = False) -> None:
    """`tiny` tries the benchmark itself on any machine."""
    params, rng = merge(resolve("gpu"), _TRIAL if tiny else {}), np.random.default_rng(0)
    course = read_folder(Path("data/demo-course")).course(seed=0)
    concepts, questions = question_bank({"all": course})
    brief = Brief(concepts, "pupils", pl.DataFrame(schema={"module": pl.String}))
    with TemporaryDirectory(dir=".") as folder:
        small = TINY_SIZES | {"vocab_size": 300, "num_key_value_heads": 1}
        _random_model(Path(name := f"{folder}/model"), small if tiny else QWEN3_8B | {"num_key_value_heads": 8})

        sft = SFTSettings(**params["sft"])
        rows = examples(brief, questions, byte_tokenizer(), sft, 0)
        tokens = sum(len(row["prompt"]) + sum(map(len, row["replies"])) for row in rows)
        phase = partial(fine_tune, brief=brief, questions=questions, settings=sft)
        measure("SFT, tokens", tokens, partial(training_seconds, name, phase))

        grpo = GRPOSettings(**{**params["grpo"], "max_steps": 3, "use_vllm": vllm})
        phase = partial(align, brief=brief, reward=lambda written, _: rng.random(len(written)).tolist(), settings=grpo)
        tokens = 3 * grpo.effective_batch_size * grpo.max_completion_length  # Random weights hardly ever stop.
        measure("GRPO, sampled tokens", tokens, partial(training_seconds, name, phase))

        sampling = SampleSettings(**params["sample"])
        meant = concepts["concept_id"].sample(sampling.batch_size, with_replacement=True, seed=0).to_list()

        def sample() -> float:
            writer = load(name, placed=True)
            return seconds(partial(writer.complete, brief.prompts(meant, writer.tokenizer, rng), sampling, 0), 2)

        measure("Sampling, tokens", sampling.batch_size * sampling.max_new_tokens, sample)

    students = with_simulated_students(course, 10 if tiny else 5000, 0)
    settings = {**resolve("paper")["tracers"]["dckt"], "max_epochs": 1} | ({"width": 16} if tiny else {})
    measure(
        "DCKT, answers", students.responses.height, lambda: seconds(lambda: fit_tracer("dckt", students, settings), 1)
    )


if __name__ == "__main__":
    typer.run(main)
