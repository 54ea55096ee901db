"""DCKT (§4), strictly causal: attention, distance, attempt counts and convolutions see no later position.

Where the paper is unclear: a head is width / heads wide (it gives 512 / 8 as 48); its "keep probability"
of 0.2 is the share dropped; x̂ in Eq. 6 is Eq. 2 applied to q̂; attempts enter as log(1 + count); and the
state is as wide as a question, so that Eq. 9's dot product exists. Eq. 9 gains a bias per concept,
θ is learnt per head, and Eq. 3's mean counts the concept itself.
"""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from pipeline_lib.concepts.graph import transition_graph
from pipeline_lib.course.tables import codes
from pipeline_lib.tracers.log import Catalogue, Floats
from pipeline_lib.tracers.neural.batches import Batch
from pipeline_lib.tracers.neural.layers import Block, Concepts, Convolutions, attend, interactions
from pipeline_lib.tracers.neural.model import Network, NeuralTracer
from pipeline_lib.tracers.neural.training import NeuralSettings
from pipeline_lib.tracers.protocol import Training


class DCKTSettings(NeuralSettings):
    layers: PositiveInt = 3
    feed_forward: PositiveInt = 2
    ablation: Literal["no_preq", "no_prior", "no_trans", "no_forget"] | None = None


class GraphEncoder(nn.Module):
    """GNN-MLP (Eq. 3): a concept becomes the mean of an MLP over itself paired with each concept that leads to it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.target, self.source, self.out = (nn.Linear(width, width) for _ in range(3))

    def forward(self, concepts: Tensor, edges: Tensor) -> Tensor:
        source, target = torch.cat([edges, torch.arange(len(concepts), device=edges.device).expand(2, -1)], 1)
        messages = (
            self.target(concepts).index_select(0, target) + self.source(concepts).index_select(0, source)
        ).relu()
        total = messages.new_zeros(concepts.shape).index_add(0, target, messages)
        return self.out(total / target.bincount()[:, None]).tanh()


class DCKTNetwork(Network):
    def __init__(self, catalogue: Catalogue, settings: DCKTSettings) -> None:
        super().__init__()
        self.concepts, self.ablation, width = Concepts(catalogue), settings.ablation, settings.width
        self.graph = GraphEncoder(width) if self.ablation != "no_preq" else None
        self.keys, self.bias = self.concepts.table(width, scale=1.0 if self.graph else 0.3), self.concepts.table(1)
        self.edges = nn.Buffer(torch.zeros(2, 0, dtype=torch.long))
        self.register_load_state_dict_pre_hook(lambda net, state, *_: net.edges.resize_(state["edges"].shape))
        priors = {"no_prior": 2 * width, "no_trans": 4 * width + 1}.get(self.ablation or "", 3 * width + 1)
        if self.ablation not in ("no_prior", "no_trans"):
            block = (width, settings.heads, settings.dropout, self.ablation != "no_forget")
            self.questions, self.performance = (
                Block(*block, size, settings.feed_forward) for size in (width, 2 * width)
            )
        self.stack = Convolutions(priors, width, settings.layers, settings.dropout)

    def prepare(self, training: Training) -> None:
        graph, ids = transition_graph(training.course), training.catalogue.tree.ids
        self.edges = torch.tensor([codes(graph[end], ids).to_list() for end in ("source", "target")], dtype=torch.long)

    def _long_range(self, question: Tensor, batch: Batch) -> Tensor:
        """Eqs. 4 and 6."""
        if self.ablation == "no_trans":
            plain = question[:, None]
            aware = attend(plain, plain, plain, batch.seen, itself=True)
            return attend(aware, aware, interactions(aware, batch.correct[:, None]), batch.seen, itself=True)[:, 0]
        aware = self.questions(question, question, question, batch.seen, itself=True)
        return self.performance(aware, aware, interactions(aware, batch.correct), batch.seen, itself=True)

    def embeddings(self) -> Tensor:
        return self.graph(self.keys, self.edges) if self.graph else self.keys

    def forward(self, batch: Batch) -> Tensor:
        question = self.concepts(self.embeddings(), batch.item)
        priors = [interactions(question, batch.correct)]
        if self.ablation != "no_prior":
            main = self.concepts.nodes[self.concepts.mixture[batch.item], 0]
            attempts = (main[:, :, None] == main[:, None]).tril().sum(-1, keepdim=True)
            priors += [attempts.log1p(), self._long_range(question, batch)]
        state = self.stack(priors, batch.seen)
        return (state * question).sum(-1) + self.concepts(self.bias, batch.item)[..., 0]


class DCKT(NeuralTracer):
    settings_kind, network_kind = DCKTSettings, DCKTNetwork

    def embeddings(self) -> Floats:
        """[nodes, width]"""
        return self.network.embeddings().detach().cpu().double().numpy()
