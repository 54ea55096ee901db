"""Parts that the networks share. Tensors are [windows, length, width] unless a shape is given."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline_lib.tracers.log import Catalogue


def _rows(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, by the operation with the quickest gradient on a CPU."""
    return table.index_select(0, index.flatten()).unflatten(0, index.shape)


class Concepts(nn.Module):
    """Looks up an item's concepts. A question with several takes the mean of their rows."""

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        self.count = len(catalogue.tree)
        distinct, mixture = map(torch.as_tensor, np.unique(catalogue.concepts, axis=0, return_inverse=True))
        self.mixture = nn.Buffer(mixture, persistent=False)  # [items]: a row of the next two.
        self.nodes = nn.Buffer(distinct.long().clamp(min=0), persistent=False)
        self.shares = nn.Buffer((distinct >= 0) / (distinct >= 0).sum(1, keepdim=True), persistent=False)

    def table(self, width: int, per_answer: bool = False, scale: float = 0.1) -> nn.Parameter:
        return nn.Parameter(scale * torch.randn(self.count, width * (1 + per_answer)))

    def lookup(self, table: Tensor, item: Tensor, correct: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The distinct embeddings, and which one each item has."""
        means = functional.embedding_bag(self.nodes, table, mode="sum", per_sample_weights=self.shares.to(table.dtype))
        if correct is None:
            return means, self.mixture.take(item)
        return means.view(2 * len(means), -1), 2 * self.mixture.take(item) + correct

    def forward(self, table: Tensor, item: Tensor, correct: Tensor | None = None) -> Tensor:
        return _rows(*self.lookup(table, item, correct))


class Dropout(nn.Module):
    """Draws eight decisions from each random number. On a CPU the stock one takes a tenth of a training step."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.threshold = min(round(256 * share), 255)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        noise = x.new_empty(x.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.uint8)
        kept = (noise[: x.numel()] >= self.threshold).view(torch.uint8).to(x.dtype)
        return x * kept.view(x.shape).mul_(256 / (256 - self.threshold))


class Recurrence(torch.autograd.Function):
    """The states before each step of s ← keep · s + add, on [length, ...], at one operation a step each way."""

    @staticmethod
    def forward(context: Any, first: Tensor, keep: Tensor, add: Tensor) -> Tensor:
        states = torch.empty_like(keep)
        states[0] = first
        for before, after, kept, added in zip(states, states[1:], keep, add, strict=False):
            torch.addcmul(added, before, kept, out=after)
        context.save_for_backward(keep, states)
        return states

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        keep, states = context.saved_tensors
        total = torch.cat([slope, torch.zeros_like(slope[:1])])
        for before, after, kept in reversed(list(zip(total, total[1:], keep, strict=False))):
            before.addcmul_(after, kept)
        return total[0].sum(0), total[1:] * states, total[1:]


def state_before(states: Tensor, first: Tensor, seen: Tensor) -> Tensor:
    """For each position, the state after the answers that it may see; `first` where there are none."""
    states = torch.cat([first.to(states.dtype).expand(len(states), 1, -1), states], 1)
    offsets = states.shape[1] * torch.arange(len(states), device=seen.device)
    return _rows(states.flatten(0, 1), seen + offsets[:, None])


def interactions(question: Tensor, correct: Tensor) -> Tensor:
    """The question in one half and zeros in the other, by the answer (DCKT's Eq. 2)."""
    right = correct[..., None]
    return torch.cat([question * (1 - right), question * right], -1)


def attend(
    query: Tensor, key: Tensor, value: Tensor, seen: Tensor, itself: bool, decay: Tensor | None = None
) -> Tensor:
    """Attention on [windows, heads, length, width] over the positions `seen`, and with `itself`, its own too.

    `decay` ([heads]) multiplies scores by exp(−θ d), d being AKT's context-aware distance. Its softmax
    runs over the visible positions only: over all, as in AKT's first release, it leaks the future.
    """
    place = torch.arange(seen.shape[1], device=seen.device)
    gap = seen[:, None, :, None] - place
    own = place[:, None] == place
    # A position that sees nothing attends to itself, and its result is zeroed.
    hidden = (gap <= 0) & ~(own if itself else own & (seen == 0)[:, None, :, None])
    mask = torch.zeros(hidden.shape, dtype=query.dtype, device=seen.device).masked_fill_(hidden, -torch.inf)
    if decay is None:
        found = functional.scaled_dot_product_attention(query, key, value, mask)
    else:
        # Latest first, so that the weight on everything later than a key is a running sum.
        mask, key, value = mask.flip(-1), key.flip(-2), value.flip(-2)
        scores = (query * query.shape[-1] ** -0.5) @ key.mT
        with torch.no_grad():
            later = functional.pad((scores + mask).softmax(-1).cumsum(-1), (1, -1))
            distance = later.mul_(gap.flip(-1).clamp(min=0).to(later.dtype)).sqrt_()
        effect = (distance * -functional.softplus(decay)[:, None, None]).exp_()
        found = torch.addcmul(mask, scores, effect).softmax(-1) @ value
    return found if itself else found * (seen > 0)[:, None, :, None]


class Block(nn.Module):
    """A transformer block, with or without forgetting. With it, queries and keys share a projection, as in AKT."""

    def __init__(
        self, width: int, heads: int, dropout: float, forgets: bool, value_width: int | None = None, feed: int = 2
    ) -> None:
        super().__init__()
        self.heads = heads
        self.key, self.value = nn.Linear(width, width), nn.Linear(value_width or width, width)
        self.query = None if forgets else nn.Linear(width, width)
        self.decay = nn.Parameter(torch.linspace(-2, 0, heads)) if forgets else None
        self.out, self.dropout = nn.Linear(width, width), Dropout(dropout)
        self.feed = nn.Sequential(nn.Linear(width, feed * width), nn.ReLU(), nn.Linear(feed * width, width))
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])

    def forward(self, query: Tensor, key: Tensor, value: Tensor, seen: Tensor, itself: bool) -> Tensor:
        keys = self.key(key)
        parts = self.query(query) if self.query else keys, keys, self.value(value)
        queries, keys, values = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        found = attend(queries, keys, values, seen, itself, self.decay).transpose(1, 2).flatten(2)
        mixed = self.norms[0](query + self.dropout(self.out(found)))
        return self.norms[1](mixed + self.dropout(self.feed(mixed)))


class Convolutions(nn.Module):
    """A GLU over the priors, then causal gated convolutions with residuals (CKT; DCKT's Eqs. 7 and 8)."""

    KERNEL = 4

    def __init__(self, inputs: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.gate, self.dropout = nn.Linear(inputs, 2 * width), Dropout(dropout)
        self.layers = nn.ModuleList(nn.Conv1d(width, 2 * width, self.KERNEL) for _ in range(layers))
        self.first = nn.Parameter(torch.zeros(width))

    def forward(self, priors: list[Tensor], seen: Tensor) -> Tensor:
        """Each position's knowledge state, from the positions that it may see."""
        state = functional.glu(self.gate(torch.cat(priors, -1))).mT
        for layer in self.layers:
            state = state + functional.glu(layer(functional.pad(state, (self.KERNEL - 1, 0))), 1)
        return self.dropout(state_before(state.mT, self.first, seen))
