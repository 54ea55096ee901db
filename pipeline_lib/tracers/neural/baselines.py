"""The papers' neural baselines. Each maps a batch to a logit per position.

All but AKT know a question by its concepts alone, as their authors' models do on these data sets.
"""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from pipeline_lib.tracers.log import Catalogue
from pipeline_lib.tracers.neural.batches import Batch
from pipeline_lib.tracers.neural.layers import (
    Block,
    Concepts,
    Convolutions,
    Dropout,
    Recurrence,
    attend,
    interactions,
    state_before,
)
from pipeline_lib.tracers.neural.model import Network, NeuralTracer
from pipeline_lib.tracers.neural.training import NeuralSettings
from pipeline_lib.tracers.protocol import Training


class DKTNetwork(Network):
    """An LSTM over answers (Piech et al., 2015). Only the asked concepts' outputs are computed."""

    def __init__(self, catalogue: Catalogue, settings: NeuralSettings) -> None:
        super().__init__()
        self.concepts, width = Concepts(catalogue), settings.width
        self.answers, self.outputs = self.concepts.table(width, True, 1.0), self.concepts.table(width)
        self.bias = self.concepts.table(1)
        self.lstm = nn.LSTM(width, width, settings.layers, batch_first=True)
        self.first, self.dropout = nn.Parameter(torch.zeros(width)), Dropout(settings.dropout)

    def _states(self, batch: Batch) -> Tensor:
        lstm, (table, index) = self.lstm, self.concepts.lookup(self.answers, batch.item, batch.correct)
        # Beyond 64 wide, the weights outgrow the cache and torch's is the quicker.
        if not (self.training and table.is_cpu and lstm.num_layers == 1 and lstm.hidden_size in range(8, 65, 8)):
            return lstm(functional.embedding(index, table))[0]
        from pipeline_lib.tracers.neural.lstm import TableLSTM

        projected = functional.linear(table, lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0)
        return TableLSTM.apply(projected, lstm.weight_hh_l0, index)

    def forward(self, batch: Batch) -> Tensor:
        state = state_before(self._states(batch), self.first, batch.seen)
        output = self.concepts(self.outputs, batch.item)
        return (self.dropout(state) * output).sum(-1) + self.concepts(self.bias, batch.item)[..., 0]


class DKVMNSettings(NeuralSettings):
    slots: PositiveInt = 10


class DKVMNNetwork(Network):
    """A key memory that addresses, and a value memory that each answer erases and adds to (Zhang et al., 2017)."""

    def __init__(self, catalogue: Catalogue, settings: DKVMNSettings) -> None:
        super().__init__()
        self.concepts, width = Concepts(catalogue), settings.width
        self.keys, self.answers = self.concepts.table(width, scale=1.0), self.concepts.table(width, True, 1.0)
        self.address, self.write = nn.Linear(width, settings.slots, bias=False), nn.Linear(width, 2 * width)
        self.memory = nn.Parameter(0.1 * torch.randn(settings.slots, width))
        self.head = nn.Sequential(
            nn.Linear(2 * width, width), nn.Tanh(), Dropout(settings.dropout), nn.Linear(width, 1)
        )

    def forward(self, batch: Batch) -> Tensor:
        item, correct, seen, _ = (part.T for part in batch)  # Time first, for the recurrence.
        key = self.concepts(self.keys, item)
        reading = self.address(key).softmax(-1)
        # A position writes only if the next one sees it.
        writing = (reading * functional.pad(seen.diff(dim=0), (0, 0, 0, 1))[..., None])[..., None]
        writes = self.write(self.answers.unflatten(1, (2, -1))).flatten(1)
        erase, add = self.concepts(writes, item, correct)[:, :, None].chunk(2, -1)
        memory = Recurrence.apply(
            self.memory, (writing @ -erase.sigmoid()).float().add_(1), (writing @ add.tanh()).float()
        )
        return self.head(torch.cat([(reading[:, :, None] @ memory)[:, :, 0], key], -1))[..., 0].T


class SAKTNetwork(Network):
    """The asked concept attends to earlier answers (Pandey and Karypis, 2019).

    The query carries its position too, or it could not tell which answers are recent.
    """

    def __init__(self, catalogue: Catalogue, settings: NeuralSettings) -> None:
        super().__init__()
        self.concepts, width = Concepts(catalogue), settings.width
        self.keys, self.answers = self.concepts.table(width, scale=0.5), self.concepts.table(width, True, 0.5)
        angles = torch.arange(settings.window + 1)[:, None] * 0.01 ** torch.linspace(0, 1, width // 2)
        self.places = nn.Embedding.from_pretrained(0.5 * torch.cat([angles.sin(), angles.cos()], 1), freeze=False)
        self.blocks = nn.ModuleList(
            Block(width, settings.heads, settings.dropout, False) for _ in range(settings.layers)
        )
        self.head = nn.Linear(width, 1)

    def forward(self, batch: Batch) -> Tensor:
        place = self.places(batch.seen)
        state = self.concepts(self.keys, batch.item) + place
        answers = self.concepts(self.answers, batch.item, batch.correct) + place
        for block in self.blocks:
            state = block(state, answers, answers, batch.seen, itself=False)
        return self.head(state)[..., 0]


class CKTSettings(NeuralSettings):
    layers: PositiveInt = 3


class CKTNetwork(Network):
    """Convolutions over answers, related earlier answers, and the share right per concept (Shen et al., 2020)."""

    def __init__(self, catalogue: Catalogue, settings: CKTSettings) -> None:
        super().__init__()
        self.concepts, width = Concepts(catalogue), settings.width
        self.keys, self.bias = self.concepts.table(width, scale=0.3), self.concepts.table(1)
        self.stack = Convolutions(4 * width + self.concepts.count, width, settings.layers, settings.dropout)

    def forward(self, batch: Batch) -> Tensor:
        question = self.concepts(self.keys, batch.item)
        answers = interactions(question, batch.correct)
        similar = question[:, None] * question.shape[-1] ** 0.25  # CKT doesn't scale its dot products.
        related = attend(similar, similar, answers[:, None], batch.seen, itself=False)[:, 0]
        asked = question.new_zeros(*batch.item.shape, self.concepts.count)
        mixture = self.concepts.mixture[batch.item]
        asked.scatter_add_(2, self.concepts.nodes[mixture], self.concepts.shares[mixture].to(asked.dtype))
        share_right = (asked * batch.correct[..., None]).cumsum(1) / asked.cumsum(1).clamp(min=1e-6)
        state = self.stack([answers, related, share_right], batch.seen)
        return (state * question).sum(-1) + self.concepts(self.bias, batch.item)[..., 0]


class AKTSettings(NeuralSettings):
    heads: PositiveInt = 4
    dropout: float = Field(0.05, ge=0, lt=1)


class AKTNetwork(Network):
    """Rasch embeddings, two encoders and a retriever, all with monotonic attention (Ghosh et al., 2020).

    In place of the paper's L2 penalty, a question's difficulty is shrunk by n / (n + 10) for its n training
    answers, and is trained under noise that fades alike. An unseen question has its concept's difficulty.
    """

    def __init__(self, catalogue: Catalogue, settings: NeuralSettings) -> None:
        super().__init__()
        self.concepts, width = Concepts(catalogue), settings.width
        self.keys, self.variations = self.concepts.table(width, scale=1.0), self.concepts.table(width, scale=1.0)
        self.answers, self.answer_variations = nn.Embedding(2, width), self.concepts.table(width, True)
        self.difficulty = nn.Embedding.from_pretrained(torch.zeros(len(catalogue.concepts), 1), freeze=False)
        self.trust = nn.Buffer(torch.zeros(len(catalogue.concepts), 1))
        self.questions, self.knowledge, self.retriever = (
            nn.ModuleList(Block(width, settings.heads, settings.dropout, True) for _ in range(settings.layers))
            for _ in range(3)
        )
        self.head = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.ReLU(), Dropout(settings.dropout), nn.Linear(2 * width, 1)
        )

    def prepare(self, training: Training) -> None:
        answers = torch.as_tensor(training.log.item).bincount(minlength=len(self.trust))
        self.trust[:, 0] = answers / (answers + 10)

    def forward(self, batch: Batch) -> Tensor:
        item, correct, seen, _ = batch
        concept, difficulty = self.concepts(self.keys, item), self.difficulty(item) * self.trust[item]
        if self.training:
            difficulty = difficulty + 0.25 * (1 - self.trust[item]).sqrt() * torch.randn_like(difficulty)
        state = question = concept + difficulty * self.concepts(self.variations, item)
        knowledge = concept + self.answers(correct) + difficulty * self.concepts(self.answer_variations, item, correct)
        for block in self.knowledge:
            knowledge = block(knowledge, knowledge, knowledge, seen, itself=True)
        for encode, retrieve in zip(self.questions, self.retriever, strict=True):
            state = encode(state, state, state, seen, itself=True)
            state = retrieve(state, state, knowledge, seen, itself=False)
        return self.head(torch.cat([state, question], -1))[..., 0]


class DKT(NeuralTracer):
    settings_kind, network_kind = NeuralSettings, DKTNetwork


class DKVMN(NeuralTracer):
    settings_kind, network_kind = DKVMNSettings, DKVMNNetwork


class SAKT(NeuralTracer):
    settings_kind, network_kind = NeuralSettings, SAKTNetwork


class CKT(NeuralTracer):
    settings_kind, network_kind = CKTSettings, CKTNetwork


class AKT(NeuralTracer):
    settings_kind, network_kind = AKTSettings, AKTNetwork
