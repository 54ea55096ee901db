"""Phase 1 (§3.4): supervised fine-tuning, with loss on the question and its ending only."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from datasets import Dataset
from transformers import PreTrainedTokenizerBase, Trainer, set_seed
from trl import SFTConfig, SFTTrainer

from pipeline_lib.core.devices import device
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.course.text import masked, plain
from pipeline_lib.generator.branches import collate
from pipeline_lib.generator.gates import Gates
from pipeline_lib.generator.model import load
from pipeline_lib.generator.prompts import Brief, completion
from pipeline_lib.generator.settings import SFTSettings
from pipeline_lib.generator.training import Job, train


def teachable(brief: Brief, questions: pl.DataFrame, tokenizer: PreTrainedTokenizerBase, most: int) -> pl.DataFrame:
    """`concept_id` and `reply` tokens of the questions that pass the gates of form, without near-copies.

    One that is too long is left out, since cutting it would teach the model never to stop.
    """
    rows = questions.select("concept_id", question=plain(questions["text"]), closed=True)
    sound = rows.filter(Gates(brief.concepts, questions).faults(rows).fill_null("copy") == "copy")
    sound = sound.filter(pl.struct("concept_id", masked(pl.col("question"))).is_first_distinct())
    encode = partial(tokenizer.encode, add_special_tokens=False)
    prompts = brief.prompts(sound["concept_id"].to_list(), tokenizer, np.random.default_rng(0))
    replies = [encode(completion(text, tokenizer)) for text in sound["question"]]
    fits = [len(encode(prompt)) + len(reply) <= most for prompt, reply in zip(prompts, replies, strict=True)]
    note(
        f"Training on {sum(fits)} of {questions.height} questions: {questions.height - sound.height} need a picture, "
        f"are incomplete or repeat another, and {fits.count(False)} are longer than sft.max_length."
    )
    if not any(fits):
        raise UserError("No question is left to train on. Raise `sft.max_length`, or add questions without pictures.")
    return sound.select("concept_id", reply=pl.Series(replies)).filter(fits)


def examples(
    brief: Brief, questions: pl.DataFrame, tokenizer: PreTrainedTokenizerBase, settings: SFTSettings, seed: int
) -> list[dict[str, Any]]:
    """Every epoch's rows in order, in whole batches, so that no step depends on the number of processes.

    Prompt and question are tokenised apart, so no token spans both and training sees what sampling will.
    """
    taught, rng = teachable(brief, questions, tokenizer, settings.max_length), np.random.default_rng(seed)
    count = pl.len().over("concept_id")
    group = pl.int_range(pl.len()).over("concept_id") % ((count - 1) // settings.questions_per_prompt + 1)

    def epoch() -> pl.DataFrame:
        rows = (
            taught[rng.permutation(len(taught))].group_by("concept_id", group=group, maintain_order=True).agg("reply")
        )
        return rows[rng.permutation(len(rows))]

    rows, batch = epoch(), settings.effective_batch_size
    wanted = int(np.ceil(len(rows) * settings.num_train_epochs / batch)) * batch
    rows = pl.concat([rows, *(epoch() for _ in range(wanted // len(rows)))]).head(wanted)
    prompts = tokenizer(brief.prompts(rows["concept_id"].to_list(), tokenizer, rng), add_special_tokens=False)
    return [
        {"prompt": prompt, "replies": replies}
        for prompt, replies in zip(prompts["input_ids"], rows["reply"].to_list(), strict=True)
    ]


class _CPUTrainer(SFTTrainer):
    compute_loss = Trainer.compute_loss  # TRL's saves a GPU's memory, but on a CPU adds a third to the time.


def fine_tune(job: Job, brief: Brief, questions: pl.DataFrame, settings: SFTSettings) -> list[dict[str, float]]:
    start = load(job.start, full_precision=not settings.lora_rank)
    set_seed(job.seed)
    config = {
        "num_train_epochs": 1,
        "warmup_steps": 0.05,
        "train_sampling_strategy": "sequential",
        "remove_unused_columns": False,
        "dataset_kwargs": {"skip_prepare_dataset": True},
    }
    rows = Dataset.from_list(examples(brief, questions, start.tokenizer, settings, job.seed))
    kinds = _CPUTrainer if device() == "cpu" else SFTTrainer, SFTConfig
    return train(kinds, start, job, settings, config, ("loss",), train_dataset=rows, data_collator=collate)
