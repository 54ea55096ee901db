"""Sample from a causal model, doing no work twice.

`generate` reads a prompt once per sample, computes finished rows until the longest ends, and sorts the whole
vocabulary at each step. Together those are more than half of its time on short questions.
"""

from collections.abc import Sequence

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from pipeline_lib.generator.settings import Sampling

TOP_K = 50


def draw(logits: torch.Tensor, temperature: float, top_p: float) -> torch.Tensor:
    """[rows]: nucleus sampling among the likeliest tokens, or at a temperature of 0 the likeliest."""
    if not temperature:
        return logits.argmax(-1)
    top, choices = logits.float().topk(min(TOP_K, logits.shape[-1]))
    chances = (top / temperature).softmax(-1)
    return choices.gather(1, (chances * (chances.cumsum(-1) - chances < top_p)).multinomial(1))[:, 0]


@torch.no_grad()
def decode(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompts: Sequence[str], sampling: Sampling
) -> list[list[int]]:
    """The tokens that follow each prompt, with the end token if it came."""
    distinct = list(dict.fromkeys(prompts))
    batch = tokenizer(distinct, add_special_tokens=False, padding=True, padding_side="left", return_tensors="pt")
    tokens, mask = batch["input_ids"].to(model.device), batch["attention_mask"].to(model.device)
    written: list[list[int]] = [[] for _ in prompts]
    rows, kept, cache = list(range(len(prompts))), [distinct.index(prompt) for prompt in prompts], None
    for _ in range(sampling.max_new_tokens):
        places = (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        output = model(tokens, mask, position_ids=places, cache=cache, use_cache=True, logits_to_keep=1)
        logits, cache = output.logits[:, -1], output.cache
        if kept != list(range(len(logits))):
            index = torch.tensor(kept, device=model.device)
            cache.reorder_cache(index)
            logits, mask = logits[index], mask[index]
        tokens = draw(logits, sampling.temperature, sampling.top_p)[:, None]
        mask = torch.nn.functional.pad(mask, (0, 1), value=1)
        for row, token in zip(rows, tokens[:, 0].tolist(), strict=True):
            written[row].append(token)
        kept = [place for place, row in enumerate(rows) if written[row][-1] != tokenizer.eos_token_id]
        if not (rows := [rows[place] for place in kept]):
            break
    return written
