"""Score several replies after one copy of their prompt.

A prompt is about as long as a question. Its replies are packed into one sequence behind it, and each is positioned
and masked as if it stood there alone. That gives the same probabilities for less work.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

_NO_LABEL = -100  # Transformers leaves this label out of the loss.
_SHARED = 0  # The segment of the prompt. Replies are numbered from 1.
_PADDING = _NO_LABEL  # It fills every field of a padded token, so padding has no label and a segment of its own.


class Example(TypedDict):
    """The token ids of a prompt and of its replies. It is a dictionary, as `datasets` hands out rows."""

    prompt: list[int]
    replies: list[list[int]]


class _PackedToken(NamedTuple):
    token_id: int
    label: int
    position: int
    segment: int


class TokenScores(NamedTuple):
    """[rows, reply width] figures for each token of each reply, with zeros after a reply's end."""

    log_probs: Tensor
    entropies: Tensor | None


def _pack(example: Example) -> list[_PackedToken]:
    """Lay out a prompt and then each reply.

    A reply's first token is predicted from the token just before it. So each reply starts with its own copy of the
    prompt's last token.
    """
    *shared, last_of_prompt = example["prompt"]
    packed = [_PackedToken(token, _NO_LABEL, position, _SHARED) for position, token in enumerate(shared)]
    for segment, reply in enumerate(example["replies"], start=_SHARED + 1):
        packed.append(_PackedToken(last_of_prompt, _NO_LABEL, len(shared), segment))
        for position, token in enumerate(reply, start=len(example["prompt"])):
            packed.append(_PackedToken(token, token, position, segment))
    return packed


def collate(examples: Sequence[Example]) -> dict[str, Tensor]:
    """Return a causal model's inputs and labels, with a row for each example. No reply sees another."""
    sequences = [torch.tensor(_pack(example)) for example in examples]
    padded = pad_sequence(sequences, batch_first=True, padding_value=_PADDING)
    token_ids, labels, positions, segments = padded.unbind(dim=-1)
    return {
        "input_ids": token_ids.clamp(min=0),
        "labels": labels,
        "position_ids": positions.clamp(min=0),
        "attention_mask": _attention_mask(segments),
    }


def _attention_mask(segments: Tensor) -> Tensor:
    """Return a [rows, 1, queries, keys] mask in which a token sees the earlier ones of the prompt and its own reply.

    Where no prompt has a second reply that is plain causal attention, and the mask is the usual [rows, tokens] one.
    """
    if segments.max() <= _SHARED + 1:
        return segments != _PADDING
    query_segments = segments[:, :, None]
    key_segments = segments[:, None, :]
    visible = (key_segments == query_segments) | (key_segments == _SHARED)
    return visible.tril()[:, None]


def score_replies(
    model: torch.nn.Module, token_ids: Tensor, mask: Tensor, reply_width: int, temperature: float, with_entropy: bool
) -> TokenScores:
    """Score the last `reply_width` tokens of padded [rows, tokens] samples, which are their replies.

    The model reads each distinct prompt once, and no padding. A row whose reply is wholly masked is all zeros.
    """
    rows_by_prompt = defaultdict(list)
    replies = {}
    for row, (tokens, is_real) in enumerate(zip(token_ids, mask.bool(), strict=True)):
        prompt = tokens[:-reply_width][is_real[:-reply_width]].tolist()
        replies[row] = tokens[-reply_width:][is_real[-reply_width:]].tolist()
        if replies[row]:
            rows_by_prompt[tuple(prompt)].append(row)

    log_probs: dict[int, Tensor] = {}
    entropies: dict[int, Tensor] = {}
    for prompt, rows in rows_by_prompt.items():
        example = Example(prompt=list(prompt), replies=[replies[row] for row in rows])
        lengths = [len(reply) for reply in example["replies"]]
        distributions, targets = _next_token_log_probs(model, example, temperature)
        of_targets = distributions.gather(1, targets[:, None]).squeeze(1)
        log_probs.update(zip(rows, of_targets.split(lengths), strict=True))
        if with_entropy:
            entropy = -(distributions.exp() * distributions).sum(dim=-1)
            entropies.update(zip(rows, entropy.split(lengths), strict=True))

    return TokenScores(
        log_probs=_zero_padded(log_probs, len(token_ids), reply_width),
        entropies=_zero_padded(entropies, len(token_ids), reply_width) if with_entropy else None,
    )


def _next_token_log_probs(model: torch.nn.Module, example: Example, temperature: float) -> tuple[Tensor, Tensor]:
    """Return the [reply tokens, vocabulary] log-probabilities that predict the replies' tokens, and those tokens."""
    batch = collate([example])
    (labels,) = batch.pop("labels")
    next_tokens = labels[1:]
    (predicting,) = torch.where(next_tokens != _NO_LABEL)
    (logits,) = model(**batch, logits_to_keep=predicting, use_cache=False).logits
    return (logits.float() / temperature).log_softmax(dim=-1), next_tokens[predicting]


def _zero_padded(values_by_row: dict[int, Tensor], row_count: int, width: int) -> Tensor:
    rows = [values_by_row.get(row, torch.zeros(0)) for row in range(row_count)]
    return torch.stack([pad(values, (0, width - len(values))) for values in rows])
