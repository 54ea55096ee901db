"""The two base classes that turn a torch network into a tracer."""

from typing import Any, ClassVar

import torch

from pipeline_lib.core.devices import device
from pipeline_lib.tracers.log import Catalogue, Floats, Log
from pipeline_lib.tracers.neural.training import NeuralSettings, predict_proba, train
from pipeline_lib.tracers.protocol import Tracer, Training, Weights


class Network(torch.nn.Module):
    """A module that is built from a catalogue and settings, and predicts the answers in a batch.

    Its `forward(batch)` returns [windows, length] logits of a right answer. A position's logit may depend only on
    its own item, and on the items and answers of the window's first `batch.seen` positions.

    The names of its parameters and buffers are the keys of saved weights, so renaming one breaks stored models.
    """

    def prepare(self, training: Training) -> None:
        """Before training, fill the buffers that are counted from the training students rather than learnt."""


class NeuralTracer(Tracer):
    """A tracer whose weights are a network's. A subclass only names its `settings_kind` and its `network_kind`."""

    network_kind: ClassVar[Any]
    """A subclass of `Network`."""

    def __init__(self, catalogue: Catalogue, settings: NeuralSettings, weights: Weights) -> None:
        super().__init__(catalogue, settings, weights)
        self.network = self.network_kind(catalogue, settings)
        self.network.load_state_dict({name: torch.as_tensor(array) for name, array in weights.items()})
        self.network.to(device())

    @classmethod
    def learn(cls, training: Training, settings: NeuralSettings) -> Weights:
        """Train a new network, and return the parameters and buffers of its best epoch."""
        torch.manual_seed(training.seed)
        network = cls.network_kind(training.catalogue, settings)
        network.prepare(training)
        network.to(device())
        best_weights = train(network, training.log, settings, training.seed, training.work)
        return {name: tensor.cpu().numpy() for name, tensor in best_weights.items()}

    def chances(self, log: Log) -> Floats:
        return predict_proba(self.network, log, self.settings)
