"""What SFT and GRPO share around TRL's trainers: batches, adapters, checkpoints and several processes."""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

import torch
from datasets import disable_progress_bars
from peft import LoraConfig
from transformers import PrinterCallback, TrainerCallback

from pipeline_lib.core.devices import device, processes, use_bf16
from pipeline_lib.core.messages import note
from pipeline_lib.generator.model import LanguageModel
from pipeline_lib.generator.settings import TrainingSettings
from pipeline_lib.generator.weights import merged

_WHOLE = "whole"


class Job(NamedTuple):
    start: str
    """The model to start from."""
    out: Path
    work: Path
    """For checkpoints. It must be this job's alone."""
    seed: int


class _Watcher(TrainerCallback):
    def __init__(self, keys: tuple[str, ...]) -> None:
        self.keys, self.noted = keys, 0.0

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.started, self.first_step = time.monotonic(), state.global_step

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if self.keys[0] in logs and state.is_world_process_zero and (now := time.monotonic()) - self.noted > 10:
            self.noted, step = now, state.global_step
            left = (now - self.started) * (state.max_steps - step) / (step - self.first_step)
            figures = ", ".join(f"{key} {logs[key]:.3f}" for key in self.keys if key in logs)
            note(f"Step {step}/{state.max_steps}: {figures}; about {left:.0f} s left")

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """Mark the checkpoint once every process has written its part, as a kill may leave half of one."""
        if torch.distributed.is_initialized():
            torch.distributed.barrier()
        Path(args.output_dir, f"checkpoint-{state.global_step}", _WHOLE).touch()


def _last_checkpoint(work: Path) -> str | None:
    steps = [int(mark.parent.name.rpartition("-")[2]) for mark in work.glob(f"checkpoint-*/{_WHOLE}")]
    if not steps:
        return None
    note(f"Going on from step {max(steps)}.")
    return str(work / f"checkpoint-{max(steps)}")


def train(
    kinds: tuple[type, type],
    start: LanguageModel,
    job: Job,
    settings: TrainingSettings,
    config: dict[str, Any],
    curve_keys: tuple[str, ...],
    **arguments: Any,
) -> list[dict[str, float]]:
    """Run a TRL (trainer, configuration) pair, save a plain model, and return its curve.

    Of several processes only the first returns, so only that one can write outputs.
    """
    trainer_kind, config_kind = kinds
    rank = settings.lora_rank
    disable_progress_bars()
    configured = config_kind(
        output_dir=job.work,
        seed=job.seed,
        learning_rate=settings.learning_rate,
        bf16=use_bf16(),
        use_cpu=device() == "cpu",
        activation_checkpointing=device() != "cpu",
        ddp_find_unused_parameters=False,
        save_steps=settings.save_steps,
        save_total_limit=2,
        logging_steps=1,
        report_to="none",
        disable_tqdm=True,
        **settings.batching(processes()),
        **config,
    )
    configured._n_gpu = min(configured.n_gpu, 1)  # A lone process would take every card, in a way that TRL refuses.
    trainer = trainer_kind(
        model=start.model,
        processing_class=start.tokenizer,
        args=configured,
        peft_config=rank and LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear", task_type="CAUSAL_LM"),
        callbacks=[_Watcher(curve_keys)],
        **arguments,
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train(resume_from_checkpoint=_last_checkpoint(job.work))
    weights, first = trainer.accelerator.get_state_dict(trainer.model), trainer.is_world_process_zero()
    trainer.accelerator.end_training()
    if not first:
        os._exit(0)  # Freeing DDP this soon after its last exchange can deadlock with Gloo's thread.
    torch.manual_seed(job.seed)
    start.with_weights(merged(weights, torch.bfloat16 if use_bf16() else torch.float32)).save(job.out)
    logged = [entry for entry in trainer.state.log_history if curve_keys[0] in entry]
    return [{key: entry[key] for key in ("step", *curve_keys) if key in entry} for entry in logged]
