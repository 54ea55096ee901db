"""Phase 1 (§3.4): supervised fine-tuning, with loss on the question and its ending only."""

from math import ceil

import numpy as np
import polars as pl
from datasets import Dataset
from transformers import PreTrainedTokenizerBase, Trainer, set_seed
from trl import SFTConfig, SFTTrainer

from pipeline_lib.core.devices import device
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.generator.model import load
from pipeline_lib.generator.prompts import PromptBuilder, target_completion
from pipeline_lib.generator.settings import SFTSettings
from pipeline_lib.generator.shared_prompts import Example, collate
from pipeline_lib.generator.training import Curve, Job, Recipe, train
from pipeline_lib.questions.gates import Gates
from pipeline_lib.questions.wording import mask_numbers, unwrap_numbers

_WARMUP_SHARE = 0.05


def fine_tune(
    job: Job, prompt_builder: PromptBuilder, questions: pl.DataFrame, gates: Gates, settings: SFTSettings
) -> Curve:
    """Train the job's model on the `concept_id, text` questions, save it, and return its learning curve."""
    start = load(job.start_model, full_precision=settings.trains_all_weights)
    set_seed(job.seed)
    replies = target_replies(prompt_builder, questions, gates, start.tokenizer, settings.max_length)
    examples = training_examples(prompt_builder, replies, start.tokenizer, settings, job.seed)
    recipe = Recipe(
        trainer_class=_CPUTrainer if device() == "cpu" else SFTTrainer,
        trainer_options={"train_dataset": Dataset.from_list(examples), "data_collator": collate},
        config_class=SFTConfig,
        config_options={
            "warmup_steps": _WARMUP_SHARE,
            # The examples are tokenised and shuffled already, and hold every epoch.
            "num_train_epochs": 1,
            "train_sampling_strategy": "sequential",
            "remove_unused_columns": False,
            "dataset_kwargs": {"skip_prepare_dataset": True},
        },
        curve_keys=("loss",),
    )
    return train(recipe, start, job, settings)


def target_replies(
    prompt_builder: PromptBuilder,
    questions: pl.DataFrame,
    gates: Gates,
    tokenizer: PreTrainedTokenizerBase,
    max_length: int,
) -> pl.DataFrame:
    """Return the `concept_id`, and as `reply` the token ids, of each question that is fit to train on.

    One that is too long is left out, since cutting it would teach the model never to stop.
    """
    sound = _sound_questions(questions, gates)
    prompts = prompt_builder.prompts(sound["concept_id"].to_list(), tokenizer, np.random.default_rng(0))
    replies = []
    fits = []
    for prompt, text in zip(prompts, sound["text"], strict=True):
        prompt_ids = tokenizer.encode(prompt, add_special_tokens=False)
        reply_ids = tokenizer.encode(target_completion(text, tokenizer), add_special_tokens=False)
        replies.append(reply_ids)
        fits.append(len(prompt_ids) + len(reply_ids) <= max_length)

    note(
        f"Training on {sum(fits)} of {questions.height} questions: {questions.height - sound.height} need a picture, "
        f"are incomplete or repeat another, and {fits.count(False)} are longer than sft.max_length."
    )
    if not any(fits):
        raise UserError("No question is left to train on. Raise `sft.max_length`, or add questions without pictures.")
    return sound.select("concept_id", reply=pl.Series(replies)).filter(fits)


def _sound_questions(questions: pl.DataFrame, gates: Gates) -> pl.DataFrame:
    """Return the `concept_id, text` of the questions that pass the gates, one for each wording of a concept."""
    first_of_wording: dict[tuple[str, str], tuple[str, str]] = {}
    for concept_id, bank_text in questions.select("concept_id", "text").iter_rows():
        text = unwrap_numbers(bank_text)
        # To the gates, every bank question is a copy of itself.
        if gates.first_fault(text, concept_id) in (None, "copy"):
            first_of_wording.setdefault((concept_id, mask_numbers(text)), (concept_id, text))
    return pl.DataFrame(list(first_of_wording.values()), {"concept_id": pl.String, "text": pl.String}, orient="row")


def training_examples(
    prompt_builder: PromptBuilder,
    replies: pl.DataFrame,
    tokenizer: PreTrainedTokenizerBase,
    settings: SFTSettings,
    seed: int,
) -> list[Example]:
    """Return every epoch's examples in order, in whole batches, so that no step depends on the number of processes.

    `replies` come from `target_replies`. Prompts are tokenised apart from them, so no token spans both and training
    sees what sampling will.
    """
    rng = np.random.default_rng(seed)
    first_epoch = _epoch(replies, settings.questions_per_prompt, rng)
    steps = ceil(len(first_epoch) * settings.num_train_epochs / settings.effective_batch_size)
    example_count = steps * settings.effective_batch_size
    later_epochs = [
        _epoch(replies, settings.questions_per_prompt, rng) for _ in range(example_count // len(first_epoch))
    ]
    groups = pl.concat([first_epoch, *later_epochs]).head(example_count)

    prompts = prompt_builder.prompts(groups["concept_id"].to_list(), tokenizer, rng)
    prompt_ids = tokenizer(prompts, add_special_tokens=False)["input_ids"]
    return [
        Example(prompt=prompt, replies=group)
        for prompt, group in zip(prompt_ids, groups["replies"].to_list(), strict=True)
    ]


def _epoch(replies: pl.DataFrame, most_per_group: int, rng: np.random.Generator) -> pl.DataFrame:
    """Deal each concept's replies at random into groups of even size, and return the groups in a random order."""
    group_count = (pl.len().over("concept_id") - 1) // most_per_group + 1
    place_in_concept = pl.int_range(pl.len()).over("concept_id")
    shuffled = replies[rng.permutation(len(replies))].with_columns(group=place_in_concept % group_count)
    groups = shuffled.group_by("concept_id", "group", maintain_order=True).agg(replies="reply")
    return groups[rng.permutation(len(groups))]


class _CPUTrainer(SFTTrainer):
    """Computes the loss as transformers does. TRL's way saves a GPU's memory, but on a CPU adds a third to the time."""

    compute_loss = Trainer.compute_loss
