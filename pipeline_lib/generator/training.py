"""What SFT and GRPO share around TRL's trainers: batches, adapters, checkpoints and several processes."""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

import torch
from datasets import disable_progress_bars
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from pipeline_lib.core.devices import device, processes, use_bf16
from pipeline_lib.core.messages import note
from pipeline_lib.generator.model import LanguageModel, weight_dtype
from pipeline_lib.generator.settings import TrainingSettings
from pipeline_lib.generator.weights import adapter_config, plain_model

Curve = list[dict[str, float]]
"""For each step of training, its number as `step` and the figures that were logged for it."""

_CHECKPOINT_PREFIX = "checkpoint-"  # The trainer puts the step after it.
_COMPLETE_MARKER = "whole"
_CHECKPOINTS_KEPT = 2  # If a kill spoils the newest, the one before it is still there.
_SECONDS_BETWEEN_NOTES = 10


class Job(NamedTuple):
    """One run of training."""

    start_model: str
    """The model to start from: a Hub name, a folder, or `tiny`."""
    output: Path
    checkpoints: Path
    """A folder that must be this job's alone, since training goes on from whatever checkpoint it holds."""
    seed: int


class Recipe(NamedTuple):
    """What sets one phase of training apart: a TRL trainer and its configuration, each with its own arguments."""

    trainer_class: type[Trainer]
    trainer_options: dict[str, Any]
    config_class: type[TrainingArguments]
    config_options: dict[str, Any]
    curve_keys: tuple[str, ...]
    """The logged figures to keep. The first must be one that every step logs."""


def train(recipe: Recipe, start: LanguageModel, job: Job, settings: TrainingSettings) -> Curve:
    """Train from the job's last checkpoint or else from `start`, save a plain model, and return the learning curve.

    Of several processes only the first returns, so only that one can write outputs.
    """
    disable_progress_bars()
    trainer = recipe.trainer_class(
        model=start.model,
        processing_class=start.tokenizer,
        args=_trainer_config(recipe, job, settings),
        peft_config=adapter_config(settings.lora_rank),
        callbacks=[_ProgressNotes(recipe.curve_keys), _CheckpointMarker()],
        **recipe.trainer_options,
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train(resume_from_checkpoint=_last_complete_checkpoint(job.checkpoints))

    weights = trainer.accelerator.get_state_dict(trainer.model)  # Under FSDP, every process must help to gather them.
    is_first_process = trainer.is_world_process_zero()
    trainer.accelerator.end_training()
    if not is_first_process:
        os._exit(0)  # Freeing DDP this soon after its last exchange can deadlock with Gloo's thread.

    model = plain_model(start.model, weights, settings.lora_rank, weight_dtype(), job.seed)
    LanguageModel(model, start.tokenizer).save(job.output)
    step_logs = [log for log in trainer.state.log_history if _is_of_a_step(log, recipe.curve_keys)]
    return [{key: log[key] for key in ("step", *recipe.curve_keys) if key in log} for log in step_logs]


def _trainer_config(recipe: Recipe, job: Job, settings: TrainingSettings) -> TrainingArguments:
    batching = settings.batching(processes())
    config = recipe.config_class(
        output_dir=job.checkpoints,
        seed=job.seed,
        learning_rate=settings.learning_rate,
        per_device_train_batch_size=batching.batch_size,
        gradient_accumulation_steps=batching.accumulation_steps,
        bf16=use_bf16(),
        use_cpu=device() == "cpu",
        activation_checkpointing=device() != "cpu",
        ddp_find_unused_parameters=False,
        save_steps=settings.save_steps,
        save_total_limit=_CHECKPOINTS_KEPT,
        logging_steps=1,
        report_to="none",
        disable_tqdm=True,
        **recipe.config_options,
    )
    config._n_gpu = min(config.n_gpu, 1)  # A lone process would take every card, in a way that TRL refuses.
    return config


def _is_of_a_step(log: dict[str, float], curve_keys: tuple[str, ...]) -> bool:
    """Whether a log is one step's, and not the summary that the trainer logs at the end."""
    return curve_keys[0] in log


class _ProgressNotes(TrainerCallback):
    """Notes the latest figures and the time left, every few seconds."""

    def __init__(self, curve_keys: tuple[str, ...]) -> None:
        self._curve_keys = curve_keys
        self._last_noted = 0.0

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._started = time.monotonic()
        self._first_step = state.global_step

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, logs: dict[str, float], **_: Any
    ) -> None:
        now = time.monotonic()
        is_due = now - self._last_noted > _SECONDS_BETWEEN_NOTES
        if not (is_due and state.is_world_process_zero and _is_of_a_step(logs, self._curve_keys)):
            return
        self._last_noted = now
        seconds_per_step = (now - self._started) / (state.global_step - self._first_step)
        seconds_left = seconds_per_step * (state.max_steps - state.global_step)
        figures = ", ".join(f"{key} {logs[key]:.3f}" for key in self._curve_keys if key in logs)
        note(f"Step {state.global_step}/{state.max_steps}: {figures}; about {seconds_left:.0f} s left")


class _CheckpointMarker(TrainerCallback):
    """Marks a checkpoint as complete once every process has written its part, as a kill may leave half of one."""

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if torch.distributed.is_initialized():
            torch.distributed.barrier()
        Path(args.output_dir, f"{_CHECKPOINT_PREFIX}{state.global_step}", _COMPLETE_MARKER).touch()


def _last_complete_checkpoint(folder: Path) -> str | None:
    markers = folder.glob(f"{_CHECKPOINT_PREFIX}*/{_COMPLETE_MARKER}")
    steps = [int(marker.parent.name.removeprefix(_CHECKPOINT_PREFIX)) for marker in markers]
    if not steps:
        return None
    last_step = max(steps)
    note(f"Going on from step {last_step}.")
    return str(folder / f"{_CHECKPOINT_PREFIX}{last_step}")
