"""CKT, convolutional knowledge tracing (Shen et al., 2020).

It knows a question by its concepts alone, as its authors' model does on these data sets.
"""

from pydantic import PositiveInt
from torch import Tensor

from pipeline_lib.tracers.log import Catalogue
from pipeline_lib.tracers.neural.attention import attend
from pipeline_lib.tracers.neural.batches import Batch
from pipeline_lib.tracers.neural.convolutions import GatedConvolutions, embed_interactions
from pipeline_lib.tracers.neural.layers import ConceptLookup
from pipeline_lib.tracers.neural.model import Network, NeuralTracer
from pipeline_lib.tracers.neural.training import NeuralSettings

_FEWEST_ATTEMPTS = 1e-6
"""A floor under the attempts, so that a concept which was never asked has a share right of 0 instead of 0 / 0."""


class CKTSettings(NeuralSettings):
    """The shared settings, in which `layers` counts convolutions."""

    layers: PositiveInt = 3


class CKTNetwork(Network):
    """Convolutions over three features: each answer, related earlier answers, and the share right per concept."""

    def __init__(self, catalogue: Catalogue, settings: CKTSettings) -> None:
        super().__init__()
        width = settings.width
        self.concepts = ConceptLookup(catalogue)
        self.keys = self.concepts.new_table(width, scale=0.3)
        self.bias = self.concepts.new_table(1)
        answer_width = 2 * width
        feature_width = answer_width + answer_width + self.concepts.count
        self.stack = GatedConvolutions(feature_width, width, settings.layers, settings.dropout)

    def forward(self, batch: Batch) -> Tensor:
        question = self.concepts.embed(self.keys, batch.item)
        answers = embed_interactions(question, batch.correct)
        related_answers = _related_answers(question, answers, batch.seen)
        share_right = self._share_right(batch, like=question)
        state = self.stack([answers, related_answers, share_right], batch.seen)
        bias = self.concepts.embed(self.bias, batch.item)[..., 0]
        return (state * question).sum(-1) + bias

    def _share_right(self, batch: Batch, like: Tensor) -> Tensor:
        """Return [windows, length, concepts]: the share of right answers up to and including each position.

        An answer is split evenly between its question's concepts. The result has the dtype and device of `like`.
        """
        concept_set = self.concepts.set_of_item[batch.item]
        nodes = self.concepts.nodes[concept_set]
        shares = self.concepts.shares[concept_set].to(like.dtype)
        asked = like.new_zeros(*batch.item.shape, self.concepts.count).scatter_add_(2, nodes, shares)
        right_so_far = (asked * batch.correct[..., None]).cumsum(1)
        attempts_so_far = asked.cumsum(1)
        return right_so_far / attempts_so_far.clamp(min=_FEWEST_ATTEMPTS)


def _related_answers(question: Tensor, answers: Tensor, seen: Tensor) -> Tensor:
    """Return the mean of the earlier answers, weighted by how like each one's question is to this one."""
    # `attend` divides dot products by √width, and CKT doesn't. Scaling both sides by the fourth root undoes it.
    width = question.shape[-1]
    single_head = question.unsqueeze(1) * width**0.25
    by_head = attend(single_head, single_head, answers.unsqueeze(1), seen, include_self=False)
    return by_head[:, 0]


class CKT(NeuralTracer):
    """The `ckt` tracer."""

    settings_kind = CKTSettings
    network_kind = CKTNetwork
