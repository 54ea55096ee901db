"""AKT, context-aware attentive knowledge tracing (Ghosh et al., 2020).

It is the only network here that tells apart questions on the same concepts, by learning a difficulty for each.
In place of the paper's L2 penalty, a question's difficulty is shrunk by n / (n + 10) for its n training answers, and
is trained under noise that fades alike. An unseen question has its concept's difficulty.
"""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from pipeline_lib.tracers.log import Catalogue
from pipeline_lib.tracers.neural.attention import TransformerBlock
from pipeline_lib.tracers.neural.batches import Batch
from pipeline_lib.tracers.neural.layers import ConceptLookup, Dropout
from pipeline_lib.tracers.neural.model import Network, NeuralTracer
from pipeline_lib.tracers.neural.training import NeuralSettings
from pipeline_lib.tracers.protocol import Training

_ANSWERS_FOR_HALF_TRUST = 10
"""A question with this many training answers keeps half of its learnt difficulty."""

_DIFFICULTY_NOISE = 0.25
"""The standard deviation of the noise on a difficulty that is not trusted at all."""


class AKTSettings(NeuralSettings):
    """The shared settings, with more heads and less dropout by default."""

    heads: PositiveInt = 4
    dropout: float = Field(0.05, ge=0, lt=1)


class AKTNetwork(Network):
    """Rasch embeddings, a question encoder, a knowledge encoder and a retriever, all with monotonic attention.

    A Rasch embedding is the concept's embedding, plus the question's difficulty times the concept's variation.
    """

    def __init__(self, catalogue: Catalogue, settings: AKTSettings) -> None:
        super().__init__()
        width = settings.width
        items = len(catalogue.concepts)
        self.concepts = ConceptLookup(catalogue)
        self.keys = self.concepts.new_table(width, scale=1.0)
        self.variations = self.concepts.new_table(width, scale=1.0)
        self.answers = nn.Embedding(2, width)  # A wrong answer, and a right one.
        self.answer_variations = self.concepts.new_answer_table(width)
        self.difficulty = nn.Embedding.from_pretrained(torch.zeros(items, 1), freeze=False)
        self.trust = nn.Buffer(torch.zeros(items, 1))  # The share of each item's difficulty that is kept.
        self.questions = _monotonic_blocks(settings)
        self.knowledge = _monotonic_blocks(settings)
        self.retriever = _monotonic_blocks(settings)
        self.head = nn.Sequential(
            nn.Linear(2 * width, 2 * width),
            nn.ReLU(),
            Dropout(settings.dropout),
            nn.Linear(2 * width, 1),
        )

    def prepare(self, training: Training) -> None:
        """Set how far each item's difficulty is trusted, from its number of training answers."""
        answers_per_item = torch.as_tensor(training.log.item).bincount(minlength=len(self.trust))
        self.trust[:, 0] = answers_per_item / (answers_per_item + _ANSWERS_FOR_HALF_TRUST)

    def forward(self, batch: Batch) -> Tensor:
        # 1. Embed the questions and the answers.
        concept = self.concepts.embed(self.keys, batch.item)
        difficulty = self._shrunk_difficulty(batch.item)
        question = concept + difficulty * self.concepts.embed(self.variations, batch.item)
        concept_and_answer = concept + self.answers(batch.correct)
        answer_variation = self.concepts.embed_answers(self.answer_variations, batch.item, batch.correct)
        knowledge = concept_and_answer + difficulty * answer_variation

        # 2. Encode each answer in the context of the earlier ones.
        for encode in self.knowledge:
            knowledge = encode(knowledge, knowledge, knowledge, batch.seen, include_self=True)

        # 3. Encode each question likewise, and retrieve the knowledge shown on similar earlier ones.
        state = question
        for encode, retrieve in zip(self.questions, self.retriever, strict=True):
            state = encode(state, state, state, batch.seen, include_self=True)
            state = retrieve(state, state, knowledge, batch.seen, include_self=False)

        return self.head(torch.cat([state, question], -1))[..., 0]

    def _shrunk_difficulty(self, item: Tensor) -> Tensor:
        """Return [windows, length, 1] difficulties. In training, the less one is trusted, the more noise it gets."""
        trust = self.trust[item]
        difficulty = self.difficulty(item) * trust
        if not self.training:
            return difficulty
        noise_scale = _DIFFICULTY_NOISE * (1 - trust).sqrt()
        return difficulty + noise_scale * torch.randn_like(difficulty)


def _monotonic_blocks(settings: AKTSettings) -> nn.ModuleList:
    return nn.ModuleList(
        TransformerBlock(settings.width, settings.heads, settings.dropout, forgets=True) for _ in range(settings.layers)
    )


class AKT(NeuralTracer):
    """The `akt` tracer."""

    settings_kind = AKTSettings
    network_kind = AKTNetwork
