"""The basic parts of every network: concept embeddings, dropout, and the state that a position may see.

Tensors are [windows, length, width] unless a shape is given.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline_lib.tracers.log import Catalogue

_BYTE_VALUES = 256
_BYTES_PER_INT64 = 8
_LOWEST_INT64 = -(2**63)


class ConceptLookup(nn.Module):
    """Embeds items by their concepts, in any table with a row per concept. Several concepts give their rows' mean.

    Many items have the same set of concepts, so the mean is taken once for each distinct set. The lookup has no
    weights of its own: a network keeps the tables, which `new_table` and `new_answer_table` make.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        self.count = len(catalogue.tree)
        distinct_sets, set_of_item = np.unique(catalogue.concepts, axis=0, return_inverse=True)
        padded_sets = torch.as_tensor(distinct_sets)
        is_concept = padded_sets >= 0
        # [items]: each item's row in the next two buffers.
        self.set_of_item = nn.Buffer(torch.as_tensor(set_of_item), persistent=False)
        # [sets, most concepts]: a set's concepts, and the share of each in the mean. Padding is node 0 with no share.
        self.nodes = nn.Buffer(padded_sets.long().clamp(min=0), persistent=False)
        self.shares = nn.Buffer(is_concept / is_concept.sum(1, keepdim=True), persistent=False)

    def new_table(self, width: int, scale: float = 0.1) -> nn.Parameter:
        """Return a random table of [concepts, width], whose standard deviation is `scale`."""
        return nn.Parameter(scale * torch.randn(self.count, width))

    def new_answer_table(self, width: int, scale: float = 0.1) -> nn.Parameter:
        """Return a random table of [concepts, 2 × width]: the embedding of a wrong answer, then of a right one."""
        return self.new_table(2 * width, scale)

    def embed(self, table: Tensor, item: Tensor) -> Tensor:
        """Return each item's embedding, from a table like `new_table`'s."""
        return _select_rows(self._mean_of_each_set(table), self.set_of_item.take(item))

    def embed_answers(self, table: Tensor, item: Tensor, correct: Tensor) -> Tensor:
        """Return the embedding of each answer to an item, from a table like `new_answer_table`'s."""
        means = self._mean_of_each_set(table)
        wrong_and_right_rows = means.view(2 * len(means), -1)
        return _select_rows(wrong_and_right_rows, 2 * self.set_of_item.take(item) + correct)

    def _mean_of_each_set(self, table: Tensor) -> Tensor:
        shares = self.shares.to(table.dtype)
        return functional.embedding_bag(self.nodes, table, mode="sum", per_sample_weights=shares)


class Dropout(nn.Module):
    """Dropout that decides on eight values with each random number, a byte for each.

    On a CPU, torch's own dropout takes a tenth of a training step. The price is that `share` is rounded to 256ths.
    """

    def __init__(self, share: float) -> None:
        super().__init__()
        self.drop_below = min(round(_BYTE_VALUES * share), _BYTE_VALUES - 1)
        self.kept_scale = _BYTE_VALUES / (_BYTE_VALUES - self.drop_below)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        count = values.numel()
        random_numbers = values.new_empty(count // _BYTES_PER_INT64 + 1, dtype=torch.int64)
        random_numbers.random_(_LOWEST_INT64, None)
        random_bytes = random_numbers.view(torch.uint8)[:count]
        is_kept = random_bytes >= self.drop_below
        mask = is_kept.view(torch.uint8).to(values.dtype).view(values.shape)
        return values * mask.mul_(self.kept_scale)


def state_before(states: Tensor, initial: Tensor, seen: Tensor) -> Tensor:
    """Return, for each position, the state after the `seen` answers that it may use.

    `states` holds the state after each position. `initial`, of [width], is the state before any answer.
    """
    windows = len(states)
    initial_states = initial.to(states.dtype).expand(windows, 1, -1)
    by_answers_seen = torch.cat([initial_states, states], 1)
    window_starts = by_answers_seen.shape[1] * torch.arange(windows, device=seen.device)
    return _select_rows(by_answers_seen.flatten(0, 1), seen + window_starts[:, None])


def _select_rows(table: Tensor, index: Tensor) -> Tensor:
    """Return `table[index]`, by the operation with the quickest gradient on a CPU."""
    return table.index_select(0, index.flatten()).unflatten(0, index.shape)
