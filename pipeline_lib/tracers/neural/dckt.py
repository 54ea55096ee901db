"""DCKT (§4 of its paper), made strictly causal.

Its attention, distances, attempt counts and convolutions see no later position.

Where the paper is unclear:

- A head is width / heads wide. The paper gives 512 / 8 as 48.
- Its "keep probability" of 0.2 is the share dropped.
- x̂ in Eq. 6 is Eq. 2 applied to q̂.
- Attempts enter as log(1 + count).
- The state is as wide as a question, so that Eq. 9's dot product exists.

Where we add to it: Eq. 9 gains a bias per concept, θ is learnt per head, and Eq. 3's mean counts the concept itself.
"""

from typing import Any, Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from pipeline_lib.concepts.graph import transition_graph
from pipeline_lib.course.tables import codes
from pipeline_lib.tracers.log import Catalogue, Floats
from pipeline_lib.tracers.neural.attention import TransformerBlock, attend
from pipeline_lib.tracers.neural.batches import Batch
from pipeline_lib.tracers.neural.convolutions import GatedConvolutions, embed_interactions
from pipeline_lib.tracers.neural.layers import ConceptLookup
from pipeline_lib.tracers.neural.model import Network, NeuralTracer
from pipeline_lib.tracers.neural.training import NeuralSettings
from pipeline_lib.tracers.protocol import Training


class DCKTSettings(NeuralSettings):
    """The shared settings, in which `layers` counts convolutions, and the paper's ablations."""

    layers: PositiveInt = 3
    feed_forward: PositiveInt = 2
    """The width of a transformer block's inner layer, as a multiple of `width`."""
    ablation: Literal["no_preq", "no_prior", "no_trans", "no_forget"] | None = None
    """The part to leave out.

    - `no_preq`: the graph of prerequisites. Concepts get plain embeddings.
    - `no_prior`: the attempt counts and the long-range performance. The convolutions see only the answers.
    - `no_trans`: the transformer blocks. Plain dot-product attention takes their place.
    - `no_forget`: the forgetting in the transformer blocks.
    """


class GraphEncoder(nn.Module):
    """GNN-MLP (Eq. 3): a concept becomes the mean of an MLP over itself paired with each concept that leads to it.

    The MLP's first layer is split into a part for each end of an edge, and its last layer follows the mean.
    Both are linear, so they run once for each concept instead of once for each edge.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.target = nn.Linear(width, width)
        self.source = nn.Linear(width, width)
        self.out = nn.Linear(width, width)

    def forward(self, concepts: Tensor, edges: Tensor) -> Tensor:
        """Return new [concepts, width] embeddings. `edges` is [2, edges]: the sources, then the targets."""
        self_loops = torch.arange(len(concepts), device=edges.device).expand(2, -1)
        source, target = torch.cat([edges, self_loops], 1)
        from_target = self.target(concepts).index_select(0, target)
        from_source = self.source(concepts).index_select(0, source)
        messages = (from_target + from_source).relu()
        total = messages.new_zeros(concepts.shape).index_add(0, target, messages)
        in_degree = target.bincount()[:, None]
        return self.out(total / in_degree).tanh()


class DCKTNetwork(Network):
    """Convolutions over three features: each answer, the attempts at its concept, and long-range performance.

    Questions are embedded by their concepts, through the graph of which concept follows which.
    """

    def __init__(self, catalogue: Catalogue, settings: DCKTSettings) -> None:
        super().__init__()
        width = settings.width
        self.ablation = settings.ablation
        self.concepts = ConceptLookup(catalogue)

        uses_graph = self.ablation != "no_preq"
        self.graph = GraphEncoder(width) if uses_graph else None
        self.keys = self.concepts.new_table(width, scale=1.0 if uses_graph else 0.3)
        self.bias = self.concepts.new_table(1)
        self.edges = nn.Buffer(torch.zeros(2, 0, dtype=torch.long))
        self.register_load_state_dict_pre_hook(_make_room_for_edges)

        answer_width = 2 * width
        attempts_width = 1
        if self.ablation == "no_prior":
            feature_width = answer_width
        elif self.ablation == "no_trans":
            # Plain attention gives a mean of answers, which is as wide as they are.
            feature_width = answer_width + attempts_width + answer_width
        else:
            self.questions = _transformer_block(settings, value_width=width)
            self.performance = _transformer_block(settings, value_width=answer_width)
            feature_width = answer_width + attempts_width + width
        self.stack = GatedConvolutions(feature_width, width, settings.layers, settings.dropout)

    def prepare(self, training: Training) -> None:
        """Keep the edges of the training students' transition graph, counting it here if it wasn't given."""
        graph = training.graph
        if graph is None:
            graph = transition_graph(training.course)
        concept_ids = training.catalogue.tree.ids
        sources = codes(graph["source"], concept_ids).to_list()
        targets = codes(graph["target"], concept_ids).to_list()
        self.edges = torch.tensor([sources, targets], dtype=torch.long)

    def embeddings(self) -> Tensor:
        """Return the [concepts, width] embeddings that questions take theirs from."""
        if self.graph is None:
            return self.keys
        return self.graph(self.keys, self.edges)

    def forward(self, batch: Batch) -> Tensor:
        question = self.concepts.embed(self.embeddings(), batch.item)
        features = [embed_interactions(question, batch.correct)]
        if self.ablation != "no_prior":
            features.append(self._attempts(batch.item).log1p())
            features.append(self._long_range_performance(question, batch))
        state = self.stack(features, batch.seen)
        bias = self.concepts.embed(self.bias, batch.item)[..., 0]
        return (state * question).sum(-1) + bias  # Eq. 9.

    def _attempts(self, item: Tensor) -> Tensor:
        """Return [windows, length, 1]: how often the window has asked each position's main concept, up to there."""
        main_concept = self.concepts.nodes[self.concepts.set_of_item[item], 0]
        same_concept = main_concept[:, :, None] == main_concept[:, None, :]
        return same_concept.tril().sum(-1, keepdim=True)

    def _long_range_performance(self, question: Tensor, batch: Batch) -> Tensor:
        """Put each question in the context of earlier ones (Eq. 4), then attend to the answers to those (Eq. 6)."""
        if self.ablation == "no_trans":
            return _performance_by_plain_attention(question, batch)
        in_context = self.questions(question, question, question, batch.seen, include_self=True)
        answers = embed_interactions(in_context, batch.correct)
        return self.performance(in_context, in_context, answers, batch.seen, include_self=True)


def _performance_by_plain_attention(question: Tensor, batch: Batch) -> Tensor:
    """Return the long-range performance from attention with a single head and no weights, for `no_trans`."""
    single_head = question.unsqueeze(1)
    in_context = attend(single_head, single_head, single_head, batch.seen, include_self=True)
    answers = embed_interactions(in_context, batch.correct.unsqueeze(1))
    by_head = attend(in_context, in_context, answers, batch.seen, include_self=True)
    return by_head[:, 0]


def _transformer_block(settings: DCKTSettings, value_width: int) -> TransformerBlock:
    return TransformerBlock(
        settings.width,
        settings.heads,
        settings.dropout,
        forgets=settings.ablation != "no_forget",
        value_width=value_width,
        feed_forward=settings.feed_forward,
    )


def _make_room_for_edges(network: DCKTNetwork, saved: dict[str, Tensor], *_: Any) -> None:
    """Resize the edges before weights are loaded. A new network has none, and torch loads only equal shapes."""
    network.edges.resize_(saved["edges"].shape)


class DCKT(NeuralTracer):
    """The `dckt` tracer."""

    settings_kind = DCKTSettings
    network_kind = DCKTNetwork

    def embeddings(self) -> Floats:
        """Return the concepts' [nodes, width] embeddings, after the graph encoder if there is one."""
        return self.network.embeddings().detach().cpu().double().numpy()
