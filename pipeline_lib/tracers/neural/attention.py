"""Causal attention, with or without forgetting, and the transformer block that is built on it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline_lib.tracers.neural.layers import Dropout


def attend(
    query: Tensor, key: Tensor, value: Tensor, seen: Tensor, *, include_self: bool, decay: Tensor | None = None
) -> Tensor:
    """Return each position's attention over the first `seen` positions, and with `include_self` over its own too.

    The query, key, value and result are [windows, heads, length, head width], and `seen` is [windows, length].
    A position that may see nothing gets zeros. With a `decay` of [heads], distant answers are forgotten.
    """
    position = torch.arange(seen.shape[1], device=seen.device)
    seen_by_query = seen[:, None, :, None]
    # [windows, 1, queries, keys]: 1 for the latest answer that the query may see, 2 for the one before, and so on.
    steps_back = seen_by_query - position

    attends_to_self = position[:, None] == position
    if not include_self:
        # A softmax needs one key at least. So a query that sees nothing attends to itself, and is zeroed below.
        attends_to_self = attends_to_self & (seen_by_query == 0)
    hidden = (steps_back <= 0) & ~attends_to_self
    mask = torch.zeros(hidden.shape, dtype=query.dtype, device=seen.device).masked_fill_(hidden, -torch.inf)

    if decay is None:
        attended = functional.scaled_dot_product_attention(query, key, value, mask)
    else:
        attended = _attend_with_forgetting(query, key, value, mask, steps_back, decay)
    if include_self:
        return attended
    return attended * (seen_by_query > 0)


def _attend_with_forgetting(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor, steps_back: Tensor, decay: Tensor
) -> Tensor:
    """Return AKT's monotonic attention, in which each score is multiplied by exp(−θ d) (DCKT's Eqs. 10 and 11).

    θ is the softplus of a head's `decay`. The context-aware distance d is the square root of the steps back to a key
    times the plain attention on all later keys. That attention runs over the visible keys only: over all of them,
    as in AKT's first release, it leaks the future.
    """
    # With the latest key first, the attention on everything later than a key is a running sum.
    mask = mask.flip(-1)
    steps_back = steps_back.flip(-1)
    key = key.flip(-2)
    value = value.flip(-2)

    head_width = query.shape[-1]
    scores = (query * head_width**-0.5) @ key.mT
    with torch.no_grad():
        attention_up_to_key = (scores + mask).softmax(-1).cumsum(-1)
        # Shifting by one place leaves the key's own attention out.
        attention_on_later = functional.pad(attention_up_to_key, (1, -1))
        steps = steps_back.clamp(min=0).to(attention_on_later.dtype)
        distance = attention_on_later.mul_(steps).sqrt_()

    theta = functional.softplus(decay)[:, None, None]
    retention = (distance * -theta).exp_()
    decayed_scores = torch.addcmul(mask, scores, retention)
    return decayed_scores.softmax(-1) @ value


class TransformerBlock(nn.Module):
    """Multi-head attention and then a feed-forward layer, each with dropout, a residual and a layer norm.

    A block that `forgets` learns a decay for each head. As in AKT, its queries and keys share one projection, so it
    must be given the same tensor for both. Values may have a `value_width` of their own. The feed-forward layer is
    `feed_forward` times `width` wide.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        dropout: float,
        *,
        forgets: bool,
        value_width: int | None = None,
        feed_forward: int = 2,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(value_width or width, width)
        self.query = None if forgets else nn.Linear(width, width)
        # The heads start out forgetting at different rates.
        self.decay = nn.Parameter(torch.linspace(-2, 0, heads)) if forgets else None
        self.out = nn.Linear(width, width)
        self.dropout = Dropout(dropout)
        inner_width = feed_forward * width
        self.feed = nn.Sequential(nn.Linear(width, inner_width), nn.ReLU(), nn.Linear(inner_width, width))
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])

    def forward(self, query: Tensor, key: Tensor, value: Tensor, seen: Tensor, *, include_self: bool) -> Tensor:
        """Return the updated `query`, of [windows, length, width]. `seen` and `include_self` are as for `attend`."""
        keys = self.key(key)
        queries = keys if self.query is None else self.query(query)
        values = self.value(value)
        by_head = attend(
            self._split_heads(queries),
            self._split_heads(keys),
            self._split_heads(values),
            seen,
            include_self=include_self,
            decay=self.decay,
        )
        attended = by_head.transpose(1, 2).flatten(2)

        attention_norm, feed_forward_norm = self.norms
        state = attention_norm(query + self.dropout(self.out(attended)))
        return feed_forward_norm(state + self.dropout(self.feed(state)))

    def _split_heads(self, projected: Tensor) -> Tensor:
        """Reshape [windows, length, width] to [windows, heads, length, head width]."""
        return projected.unflatten(-1, (self.heads, -1)).transpose(1, 2)
