"""The settings, the training loop and the prediction loop that every network shares."""

from copy import deepcopy
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from pipeline_lib.core.devices import device, reuse_freed_memory, use_bf16
from pipeline_lib.core.messages import UserError, note, progress
from pipeline_lib.core.settings import Settings
from pipeline_lib.tracers.log import Floats, Log, hold_out
from pipeline_lib.tracers.neural.batches import (
    NO_ROW,
    Batch,
    batches,
    group_by_length,
    prediction_windows,
    training_windows,
)
from pipeline_lib.tracers.neural.checkpoint import History, StateDict, restore_checkpoint, save_checkpoint

_MAX_LOGIT = 15
"""Logits are clamped to this size, so that no probability is 0 or 1 and every log loss is finite."""

_MAX_GRADIENT_NORM = 1.0

_MIN_IMPROVEMENT = 2e-4
"""A smaller fall in the validation loss doesn't renew the patience."""

_SECONDS_BETWEEN_REPORTS = 30


class NeuralSettings(Settings):
    """The sizes and the training schedule of a network."""

    width: PositiveInt = 64
    """The size of embeddings and hidden states."""
    heads: PositiveInt = 2
    """The number of attention heads, in a network that has them."""
    layers: PositiveInt = 1
    dropout: float = Field(0.2, ge=0, lt=1)
    """The share of values that are dropped."""
    window: int = Field(100, ge=2)
    """The most answers that a network reads at once. Longer histories are cut."""
    batch_answers: PositiveInt = 2000
    """About how many answers a batch holds."""
    learning_rate: PositiveFloat = 4e-3
    weight_decay: NonNegativeFloat = 0.05
    max_epochs: PositiveInt = 30
    patience: PositiveInt = 2
    """Training stops after this many epochs in a row without a better validation loss."""

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        if self.width % self.heads != 0 or self.width % 2 != 0:
            raise ValueError("width must be even, and a multiple of heads")
        return self


@torch.inference_mode()
def predict_proba(network: nn.Module, log: Log, settings: NeuralSettings) -> Floats:
    """Return, for each of the log's rows, the probability of a right answer given the student's earlier answers."""
    reuse_freed_memory()
    network.eval()
    windows = prediction_windows(log, settings.window)
    groups = group_by_length(windows, settings.batch_answers)
    p_correct = np.empty(len(log.item))
    for batch in batches(log, windows, progress(groups, "Predicting"), device()):
        is_predicted = batch.row != NO_ROW
        rows = batch.row[is_predicted].cpu()
        logits = network(batch)[is_predicted].double()
        p_correct[rows] = logits.clamp(-_MAX_LOGIT, _MAX_LOGIT).sigmoid().cpu()
    return p_correct


def train(network: nn.Module, log: Log, settings: NeuralSettings, seed: int, work: Path | None) -> StateDict:
    """Return the weights of the epoch with the lowest loss on a tenth of the students, who are not trained on.

    With a `work` folder, each epoch leaves a checkpoint there, and a later call goes on from it.
    """
    training_students, validation_students = hold_out(log, seed)
    training_log = log.take(training_students)
    validation_log = log.take(validation_students)
    optimiser = new_optimiser(network, settings)

    checkpoint = None if work is None else work / "checkpoint.safetensors"
    if checkpoint is not None and checkpoint.exists():
        losses, best_weights = restore_checkpoint(checkpoint, network, optimiser)
        note(f"Training on {device()}, from epoch {len(losses) + 1}")
    else:
        losses = []
        best_weights = {}
        note(f"Training on {device()}")

    for epoch in range(len(losses), settings.max_epochs):
        if _out_of_patience(losses, settings.patience):
            break
        # Each epoch has a seed of its own, so a checkpoint needs no random state.
        rng = np.random.default_rng([seed, epoch])
        averaged = run_epoch(network, optimiser, training_log, settings, rng)

        loss = _log_loss(averaged, validation_log, settings)
        note(f"Epoch {epoch + 1}: validation loss {loss:.4f}")
        if not np.isfinite(loss):
            raise UserError("Training diverged. Lower the tracer's `learning_rate`.")
        losses.append(loss)
        if loss == min(losses):
            best_weights = averaged.state_dict()
        if checkpoint is not None:
            save_checkpoint(checkpoint, network, optimiser, History(losses, best_weights))
    return best_weights


def new_optimiser(network: nn.Module, settings: NeuralSettings) -> torch.optim.Optimizer:
    return torch.optim.AdamW(
        network.parameters(), lr=settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )


def run_epoch(
    network: nn.Module, optimiser: torch.optim.Optimizer, log: Log, settings: NeuralSettings, rng: np.random.Generator
) -> nn.Module:
    """Train `network` on each answer once, and return a copy with its mean weights over the epoch's second half.

    The mean is steadier than the weights of the last step.
    """
    reuse_freed_memory()
    torch.manual_seed(rng.integers(2**32))
    windows = training_windows(log, settings.window)
    groups = group_by_length(windows, settings.batch_answers, rng)
    first_half = len(groups) // 2

    network.train()
    averaged = deepcopy(network)
    reported_groups = progress(groups, "Batches", every_seconds=_SECONDS_BETWEEN_REPORTS)
    for step, batch in enumerate(batches(log, windows, reported_groups, device()), start=1):
        _train_on_batch(network, optimiser, batch, settings)
        if step > first_half:
            _update_running_mean(averaged, network, count=step - first_half)
    return averaged


def _train_on_batch(
    network: nn.Module, optimiser: torch.optim.Optimizer, batch: Batch, settings: NeuralSettings
) -> None:
    """Take one step of the optimiser on the batch's cross-entropy. On a GPU that has bf16, the network runs in it."""
    in_bf16 = device() != "cpu" and use_bf16()
    with torch.autocast(device(), torch.bfloat16, enabled=in_bf16):
        logits = network(batch)
    is_predicted = batch.row != NO_ROW
    total = binary_cross_entropy_with_logits(logits.float(), batch.correct.float(), is_predicted, reduction="sum")
    # Dividing by a constant gives an answer the same weight in a small batch as in a full one.
    loss = total / settings.batch_answers
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM, foreach=True)
    optimiser.step()


def _update_running_mean(averaged: nn.Module, network: nn.Module, count: int) -> None:
    """Add the network's weights to the mean in `averaged`, which is then over `count` steps."""
    for mean, current in zip(averaged.parameters(), network.parameters(), strict=True):
        mean.data.lerp_(current.data, 1 / count)


def _log_loss(network: nn.Module, log: Log, settings: NeuralSettings) -> float:
    """Return the mean negative log-likelihood of the log's answers."""
    p_correct = predict_proba(network, log, settings)
    p_observed = np.where(log.correct, p_correct, 1 - p_correct)
    return float(-np.log(p_observed).mean())


def _out_of_patience(losses: list[float], patience: int) -> bool:
    """Return whether the last `patience` epochs all failed to improve enough on the best one before them."""
    if len(losses) <= patience:
        return False
    best_recent = min(losses[-patience:])
    best_earlier = min(losses[:-patience])
    return best_recent >= best_earlier - _MIN_IMPROVEMENT
