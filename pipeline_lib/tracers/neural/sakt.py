"""SAKT, self-attentive knowledge tracing (Pandey and Karypis, 2019).

It knows a question by its concepts alone, as its authors' model does on these data sets. Unlike theirs, the query
carries its position too, or it could not tell which answers are recent.
"""

import torch
from torch import Tensor, nn

from pipeline_lib.tracers.log import Catalogue
from pipeline_lib.tracers.neural.attention import TransformerBlock
from pipeline_lib.tracers.neural.batches import Batch
from pipeline_lib.tracers.neural.layers import ConceptLookup
from pipeline_lib.tracers.neural.model import Network, NeuralTracer
from pipeline_lib.tracers.neural.training import NeuralSettings

_INITIAL_SCALE = 0.5
"""Concepts, answers and positions are added together, so their embeddings start at one scale."""

_LOWEST_FREQUENCY = 0.01
"""Of the positions' sinusoids, in radians per position. The highest is 1."""


def _sinusoids(positions: int, width: int) -> Tensor:
    """Return [positions, width] sines and cosines, at frequencies that fall geometrically."""
    frequencies = _LOWEST_FREQUENCY ** torch.linspace(0, 1, width // 2)
    angles = torch.arange(positions)[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], 1)


class SAKTNetwork(Network):
    """The asked question attends to earlier answers. The positions' embeddings are learnt, starting from sinusoids."""

    def __init__(self, catalogue: Catalogue, settings: NeuralSettings) -> None:
        super().__init__()
        width = settings.width
        self.concepts = ConceptLookup(catalogue)
        self.keys = self.concepts.new_table(width, scale=_INITIAL_SCALE)
        self.answers = self.concepts.new_answer_table(width, scale=_INITIAL_SCALE)
        initial_positions = _INITIAL_SCALE * _sinusoids(settings.window + 1, width)
        self.places = nn.Embedding.from_pretrained(initial_positions, freeze=False)
        self.blocks = nn.ModuleList(
            TransformerBlock(width, settings.heads, settings.dropout, forgets=False) for _ in range(settings.layers)
        )
        self.head = nn.Linear(width, 1)

    def forward(self, batch: Batch) -> Tensor:
        # A position is counted in answers seen, so that every probe stands where the next answer would.
        position = self.places(batch.seen)
        state = self.concepts.embed(self.keys, batch.item) + position
        answers = self.concepts.embed_answers(self.answers, batch.item, batch.correct) + position
        for block in self.blocks:
            state = block(state, answers, answers, batch.seen, include_self=False)
        return self.head(state)[..., 0]


class SAKT(NeuralTracer):
    """The `sakt` tracer."""

    settings_kind = NeuralSettings
    network_kind = SAKTNetwork
