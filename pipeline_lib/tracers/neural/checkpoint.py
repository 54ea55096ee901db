"""Save a fit after each epoch and restore it, so that a killed fit goes on to the same weights as an unbroken one.

A checkpoint is one safetensors file, whose keys are `section/name`. The sections are `network`, `best`, `log`, and
for the optimiser's state, the index of each parameter.
"""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from pipeline_lib.core.atomic import atomic

StateDict = dict[str, Tensor]


class History(NamedTuple):
    """What the epochs so far have given."""

    losses: list[float]
    """Each epoch's validation loss."""
    best_weights: StateDict
    """The weights that had the lowest of them."""


def save_checkpoint(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, history: History) -> None:
    sections = {
        "network": network.state_dict(),
        "best": history.best_weights,
        "log": {"losses": torch.tensor(history.losses, dtype=torch.double)},
    }
    for parameter_index, state in optimiser.state_dict()["state"].items():
        sections[str(parameter_index)] = state

    tensors = {}
    for section, state in sections.items():
        for name, tensor in state.items():
            # Safetensors refuses tensors that share memory.
            tensors[f"{section}/{name}"] = tensor.clone()
    with atomic(path) as temporary:
        save_file(tensors, temporary)


def restore_checkpoint(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> History:
    """Load the saved state into `network` and `optimiser`, and return the history that was saved with it."""
    sections: dict[str, StateDict] = defaultdict(dict)
    for key, tensor in load_file(path).items():
        section, name = key.split("/")
        sections[section][name] = tensor

    network.load_state_dict(sections["network"])
    state_by_parameter = {int(section): state for section, state in sections.items() if section.isdigit()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state_by_parameter})
    return History(losses=sections["log"]["losses"].tolist(), best_weights=sections["best"])
