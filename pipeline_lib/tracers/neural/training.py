"""The one loop that trains every network."""

from copy import deepcopy
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from pipeline_lib.core.artifacts import atomic
from pipeline_lib.core.devices import device, reuse_freed_memory, use_bf16
from pipeline_lib.core.messages import UserError, note, progress
from pipeline_lib.core.settings import Settings
from pipeline_lib.tracers.log import Floats, Log, hold_out
from pipeline_lib.tracers.neural.batches import batches, group, predicting_windows, training_windows

State = dict[str, Tensor]


class NeuralSettings(Settings):
    width: PositiveInt = 64
    heads: PositiveInt = 2
    layers: PositiveInt = 1
    dropout: float = Field(0.2, ge=0, lt=1)
    window: int = Field(100, ge=2)
    batch_answers: PositiveInt = 2000
    learning_rate: PositiveFloat = 4e-3
    weight_decay: NonNegativeFloat = 0.05
    max_epochs: PositiveInt = 30
    patience: PositiveInt = 2

    @model_validator(mode="after")
    def _whole_heads(self) -> Self:
        if self.width % self.heads or self.width % 2:
            raise ValueError("width must be even, and a multiple of heads")
        return self


@torch.inference_mode()
def chances(network: nn.Module, log: Log, settings: NeuralSettings) -> Floats:
    reuse_freed_memory()
    windows, predicted = predicting_windows(log, settings.window), np.empty(len(log.item))
    groups = progress(group(windows, settings.batch_answers), "Predicting")
    for batch in batches(log, windows, groups, device()):
        wanted = batch.row >= 0
        predicted[batch.row[wanted].cpu()] = network.eval()(batch)[wanted].double().clamp(-15, 15).sigmoid().cpu()
    return predicted


def run_epoch(
    network: nn.Module, optimiser: torch.optim.Optimizer, log: Log, settings: NeuralSettings, rng: np.random.Generator
) -> nn.Module:
    """Returns a copy with the mean weights of the epoch's second half, which is steadier than its last step."""
    reuse_freed_memory()
    torch.manual_seed(rng.integers(2**32))
    windows = training_windows(log, settings.window)
    groups, mean = group(windows, settings.batch_answers, rng), deepcopy(network.train())
    for step, batch in enumerate(batches(log, windows, progress(groups, "Batches", 30), device())):
        with torch.autocast(device(), torch.bfloat16, enabled=device() != "cpu" and use_bf16()):
            logits = network(batch)
        loss = binary_cross_entropy_with_logits(logits.float(), batch.correct.float(), batch.row >= 0, reduction="sum")
        optimiser.zero_grad()
        (loss / settings.batch_answers).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        if (averaged := step + 1 - len(groups) // 2) > 0:
            for kept, current in zip(mean.parameters(), network.parameters(), strict=True):
                kept.data.lerp_(current.data, 1 / averaged)
    return mean


def new_optimiser(network: nn.Module, settings: NeuralSettings) -> torch.optim.Optimizer:
    return torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )


def train(network: nn.Module, log: Log, settings: NeuralSettings, seed: int, work: Path | None) -> State:
    """The weights of the epoch with the lowest loss on a tenth of the students, who are not trained on."""
    fitting, checking = (log.take(students) for students in hold_out(log, seed))
    optimiser, checkpoint = new_optimiser(network, settings), work and work / "checkpoint.safetensors"
    best, losses = _resume(checkpoint, network, optimiser) if checkpoint and checkpoint.exists() else ({}, [])
    note(f"Training on {device()}" + (f", from epoch {len(losses) + 1}" if losses else ""))
    # A gain of under 0.0002 doesn't renew the patience.
    while len(losses) < settings.max_epochs and (
        min(losses[-settings.patience :], default=0) < min(losses[: -settings.patience], default=np.inf) - 2e-4
    ):
        mean = run_epoch(network, optimiser, fitting, settings, np.random.default_rng([seed, len(losses)]))
        p = chances(mean, checking, settings)
        losses.append(float(-np.log(np.where(checking.correct, p, 1 - p)).mean()))
        note(f"Epoch {len(losses)}: validation loss {losses[-1]:.4f}")
        if not np.isfinite(losses[-1]):
            raise UserError("Training diverged. Lower the tracer's `learning_rate`.")
        if losses[-1] == min(losses):
            best = mean.state_dict()
        if checkpoint:
            _suspend(checkpoint, network, optimiser, best, losses)
    return best


def _suspend(
    path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, best: State, losses: list[float]
) -> None:
    parts = {"network": network.state_dict(), "best": best, "log": {"losses": torch.tensor(losses, dtype=torch.double)}}
    parts |= {str(index): state for index, state in optimiser.state_dict()["state"].items()}
    with atomic(path) as draft:
        save_file({f"{part}/{key}": t.clone() for part, state in parts.items() for key, t in state.items()}, draft)


def _resume(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> tuple[State, list[float]]:
    parts: dict[str, State] = {}
    for name, tensor in load_file(path).items():
        part, key = name.split("/")
        parts.setdefault(part, {})[key] = tensor
    network.load_state_dict(parts["network"])
    state = {int(part): values for part, values in parts.items() if part.isdigit()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return parts["best"], parts["log"]["losses"].tolist()
