"""Several replies after one copy of their prompt.

A prompt is about as long as a question. Each reply is placed and masked as if it stood there alone, which gives the
same probabilities for less work.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence


def collate(rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
    """Each reply is a branch that starts with its own copy of the prompt's last token, and sees no other branch."""
    laid = []
    for row in rows:
        *shared, last = row["prompt"]
        cells = [(token, -100, place, 0) for place, token in enumerate(shared)]
        for branch, reply in enumerate(row["replies"], 1):
            cells.append((last, -100, len(shared), branch))
            cells += [(token, token, place, branch) for place, token in enumerate(reply, len(shared) + 1)]
        laid.append(torch.tensor(cells))
    tokens, labels, places, branches = pad_sequence(laid, batch_first=True, padding_value=-100).unbind(-1)
    visible = ((branches[:, None] == branches[..., None]) | (branches[:, None] == 0)).tril()
    return {
        "input_ids": tokens.clamp(min=0),
        "labels": labels,
        "position_ids": places.clamp(min=0),
        "attention_mask": visible[:, None] if branches.max() > 1 else branches >= 0,
    }


def log_probabilities(
    model: Any, tokens: Tensor, mask: Tensor, width: int, temperature: float, with_entropy: bool
) -> tuple[Tensor, Tensor | None]:
    """[rows, width] log-probabilities and entropies of padded rows' last `width` tokens, computing no padding."""
    sharing, real = defaultdict(list), mask.bool()
    for row in real[:, -width:].any(1).nonzero()[:, 0].tolist():
        sharing[tuple(tokens[row, :-width][real[row, :-width]].tolist())].append(row)
    found: dict[int, Tensor] = defaultdict(lambda: torch.zeros(0, 1 + with_entropy))
    for prompt, rows in sharing.items():
        replies = [tokens[row, -width:][real[row, -width:]].tolist() for row in rows]
        batch = collate([{"prompt": prompt, "replies": replies}])
        labels = batch.pop("labels")[0, 1:]
        scored = (labels >= 0).nonzero()[:, 0]
        logits = model(**batch, logits_to_keep=scored, use_cache=False).logits[0]
        logs = (logits.float() / temperature).log_softmax(-1)
        columns = [
            logs.gather(1, labels[scored, None])[:, 0],
            *([-(logs.exp() * logs).sum(-1)] if with_entropy else []),
        ]
        found |= zip(rows, torch.stack(columns, 1).split(list(map(len, replies))), strict=True)
    padded = torch.stack([pad(found[row], (0, 0, 0, width - len(found[row]))) for row in range(len(tokens))])
    return padded[..., 0], padded[..., 1] if with_entropy else None
