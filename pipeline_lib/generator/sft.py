"""Phase 1 (§3.4): supervised fine-tuning, with loss on the question and its ending only."""

import polars as pl
from datasets import Dataset
from pydantic import PositiveFloat, PositiveInt
from transformers import PreTrainedTokenizerBase, set_seed
from trl import SFTConfig, SFTTrainer

from pipeline_lib.core.messages import UserError, note
from pipeline_lib.generator.gates import needs_picture
from pipeline_lib.generator.model import load
from pipeline_lib.generator.prompts import completion, prompts
from pipeline_lib.generator.training import Trained, TrainingSettings, train


class SFTSettings(TrainingSettings):
    num_train_epochs: PositiveFloat
    max_length: PositiveInt


def examples(
    concepts: pl.DataFrame,
    questions: pl.DataFrame,
    audience: str,
    tokenizer: PreTrainedTokenizerBase,
    max_length: int,
) -> list[dict[str, list[int]]]:
    """Prompt and question are tokenised apart, so no token spans both and training sees what sampling will.

    A question that is too long is left out, since cutting it would teach the model never to stop.
    """
    openings = prompts(concepts, audience, tokenizer)
    usable = questions.filter(~needs_picture(pl.col("text"))).unique(["concept_id", "text"], maintain_order=True)
    rows = []
    for concept_id, text in usable.select("concept_id", "text").iter_rows():
        prompt, reply = tokenizer([openings[concept_id], completion(text, tokenizer)], add_special_tokens=False)[
            "input_ids"
        ]
        if len(prompt) + len(reply) <= max_length:
            rows.append({"input_ids": prompt + reply, "labels": [-100] * len(prompt) + reply})
    note(
        f"Training on {len(rows)} of {questions.height} questions: {questions.height - usable.height} need a "
        f"picture or are repeats, and {usable.height - len(rows)} are longer than sft.max_length."
    )
    if not rows:
        raise UserError("No question is left to train on. Raise `sft.max_length`, or add questions without pictures.")
    return rows


def fine_tune(
    name: str,
    concepts: pl.DataFrame,
    questions: pl.DataFrame,
    audience: str,
    settings: SFTSettings,
    seed: int,
) -> Trained:
    start = load(name, full_precision=not settings.lora_rank)
    set_seed(seed)
    rows = examples(concepts, questions, audience, start.tokenizer, settings.max_length)
    config = {
        "seed": seed,
        "warmup_steps": 0.05,
        "logging_steps": 5,
        "logging_first_step": True,
        "train_sampling_strategy": "group_by_length",
    }
    return train((SFTTrainer, SFTConfig), start, settings, config, ("loss",), train_dataset=Dataset.from_list(rows))
