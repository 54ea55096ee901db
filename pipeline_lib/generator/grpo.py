"""Phase 2 (§3.4): GRPO on the alignment reward, held near the SFT model by a KL term."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import polars as pl
from datasets import Dataset
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from transformers import set_seed
from trl import GRPOConfig, GRPOTrainer

from pipeline_lib.generator.model import load
from pipeline_lib.generator.prompts import prompts
from pipeline_lib.generator.training import Trained, TrainingSettings, train

Reward = Callable[[Sequence[str], Sequence[str]], list[float]]
"""From completions and the concept ids they were written for."""


class GRPOSettings(TrainingSettings):
    max_steps: PositiveInt
    num_generations: int = Field(ge=2)
    max_completion_length: PositiveInt
    temperature: PositiveFloat
    beta: NonNegativeFloat
    entropy_coef: NonNegativeFloat

    @model_validator(mode="after")
    def _whole_groups(self) -> Self:
        if self.per_device_train_batch_size * self.gradient_accumulation_steps % self.num_generations:
            raise ValueError("num_generations must divide per_device_train_batch_size × gradient_accumulation_steps")
        return self


def align(
    name: str, concepts: pl.DataFrame, audience: str, reward: Reward, settings: GRPOSettings, seed: int
) -> Trained:
    start = load(name, full_precision=not settings.lora_rank)
    set_seed(seed)
    rows = [{"prompt": text, "concept_id": key} for key, text in prompts(concepts, audience, start.tokenizer).items()]
    # The sampler drops a last, partial batch, so a few concepts must be repeated to fill one.
    batch = settings.per_device_train_batch_size * settings.gradient_accumulation_steps // settings.num_generations
    rows *= -(-batch // len(rows))

    def alignment(completions: list[str], concept_id: list[str], **_: Any) -> list[float]:
        return reward(completions, concept_id)

    return train(
        (GRPOTrainer, GRPOConfig),
        start,
        settings,
        {"seed": seed, "loss_type": "grpo", "logging_steps": 1, "lr_scheduler_type": "constant"},
        ("reward", "kl", "frac_reward_zero_std"),
        train_dataset=Dataset.from_list(rows),
        reward_funcs=alignment,
    )
