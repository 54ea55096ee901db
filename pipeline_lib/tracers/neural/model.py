"""A network as a tracer."""

from typing import Any, ClassVar

import torch

from pipeline_lib.core.devices import device
from pipeline_lib.tracers.log import Catalogue, Floats, Log
from pipeline_lib.tracers.neural.training import NeuralSettings, chances, train
from pipeline_lib.tracers.protocol import Tracer, Training, Weights


class Network(torch.nn.Module):
    """Built from a catalogue and settings; maps a batch to a logit per position."""

    def prepare(self, training: Training) -> None:
        """Take from the training students what is counted rather than learnt."""


class NeuralTracer(Tracer):
    network_kind: ClassVar[Any]

    def __init__(self, catalogue: Catalogue, settings: NeuralSettings, weights: Weights) -> None:
        super().__init__(catalogue, settings, weights)
        self.network = self.network_kind(catalogue, settings)
        self.network.load_state_dict({name: torch.as_tensor(array) for name, array in weights.items()})
        self.network.to(device())

    @classmethod
    def learn(cls, training: Training, settings: NeuralSettings) -> Weights:
        torch.manual_seed(training.seed)
        network = cls.network_kind(training.catalogue, settings)
        network.prepare(training)
        best = train(network.to(device()), training.log, settings, training.seed, training.work)
        return {name: tensor.cpu().numpy() for name, tensor in best.items()}

    def chances(self, log: Log) -> Floats:
        return chances(self.network, log, self.settings)
