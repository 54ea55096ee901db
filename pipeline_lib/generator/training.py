"""What SFT and GRPO share around TRL's trainers."""

import tempfile
import time
from typing import Any, NamedTuple

from datasets import disable_progress_bars
from peft import LoraConfig
from pydantic import PositiveFloat, PositiveInt
from transformers import PrinterCallback, TrainerCallback

from pipeline_lib.core.devices import device, use_bf16
from pipeline_lib.core.messages import note
from pipeline_lib.core.settings import Settings
from pipeline_lib.generator.model import LanguageModel


class TrainingSettings(Settings):
    """All but `lora_rank` go to the trainer's configuration under the same name."""

    lora_rank: PositiveInt | None
    learning_rate: PositiveFloat
    per_device_train_batch_size: PositiveInt
    gradient_accumulation_steps: PositiveInt


class Trained(NamedTuple):
    generator: LanguageModel
    curve: list[dict[str, float]]


class _Curve(TrainerCallback):
    def __init__(self, keys: tuple[str, ...]) -> None:
        self.keys, self.started = keys, time.monotonic()
        self.points: list[dict[str, float]] = []

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if self.keys[0] in logs:
            point = {key: float(logs[key]) for key in self.keys if key in logs}
            self.points.append({"step": state.global_step, **point})
            left = (time.monotonic() - self.started) * (state.max_steps / state.global_step - 1)
            figures = ", ".join(f"{key} {value:.3f}" for key, value in point.items())
            note(f"Step {state.global_step}/{state.max_steps}: {figures}; about {left:.0f} s left")


def train(
    kinds: tuple[type, type],
    start: LanguageModel,
    settings: TrainingSettings,
    config: dict[str, Any],
    curve_keys: tuple[str, ...],
    **arguments: Any,
) -> Trained:
    """Run a TRL (trainer, configuration) pair. An adapter is merged in, so the result is a plain model."""
    trainer_kind, config_kind = kinds
    rank, curve = settings.lora_rank, _Curve(curve_keys)
    disable_progress_bars()
    with tempfile.TemporaryDirectory() as scratch:
        trainer = trainer_kind(
            model=start.model,
            processing_class=start.tokenizer,
            args=config_kind(
                output_dir=scratch,
                bf16=use_bf16(),
                use_cpu=device() == "cpu",
                activation_checkpointing=device() != "cpu",
                save_strategy="no",
                report_to="none",
                disable_tqdm=True,
                **settings.model_dump(exclude={"lora_rank"}),
                **config,
            ),
            peft_config=rank
            and LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear", task_type="CAUSAL_LM"),
            callbacks=[curve],
            **arguments,
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    model = trainer.model.merge_and_unload() if rank else trainer.model
    return Trained(LanguageModel(model, start.tokenizer), curve.points)
