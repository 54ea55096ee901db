"""DKT, deep knowledge tracing (Piech et al., 2015).

It knows a question by its concepts alone, as its authors' model does on these data sets.
"""

import torch
from torch import Tensor, nn

from pipeline_lib.tracers.log import Catalogue
from pipeline_lib.tracers.neural.batches import Batch
from pipeline_lib.tracers.neural.layers import ConceptLookup, Dropout, state_before
from pipeline_lib.tracers.neural.model import Network, NeuralTracer
from pipeline_lib.tracers.neural.training import NeuralSettings


class DKTNetwork(Network):
    """An LSTM over answers, with a linear output for each concept. Only the asked concepts' outputs are computed."""

    def __init__(self, catalogue: Catalogue, settings: NeuralSettings) -> None:
        super().__init__()
        width = settings.width
        self.concepts = ConceptLookup(catalogue)
        self.answers = self.concepts.new_answer_table(width, scale=1.0)
        self.outputs = self.concepts.new_table(width)
        self.bias = self.concepts.new_table(1)
        self.lstm = nn.LSTM(width, width, settings.layers, batch_first=True)
        self.first = nn.Parameter(torch.zeros(width))  # The state before any answer.
        self.dropout = Dropout(settings.dropout)

    def forward(self, batch: Batch) -> Tensor:
        answers = self.concepts.embed_answers(self.answers, batch.item, batch.correct)
        states_after_answers, _ = self.lstm(answers)
        state = self.dropout(state_before(states_after_answers, self.first, batch.seen))
        output_weights = self.concepts.embed(self.outputs, batch.item)
        bias = self.concepts.embed(self.bias, batch.item)[..., 0]
        return (state * output_weights).sum(-1) + bias


class DKT(NeuralTracer):
    """The `dkt` tracer."""

    settings_kind = NeuralSettings
    network_kind = DKTNetwork
