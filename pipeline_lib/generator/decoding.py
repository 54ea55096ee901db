"""Sample from a causal model, doing no work twice.

Transformers' `generate` reads a prompt once per sample, computes finished rows until the longest ends, and sorts the
whole vocabulary at each step. Together those are more than half of its time on short questions.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from pipeline_lib.generator.settings import Sampling

TOP_K = 50
"""Only this many of the likeliest tokens can be drawn."""


def draw_tokens(logits: Tensor, temperature: float, top_p: float) -> Tensor:
    """Draw a token id for each row of [rows, vocabulary] logits, by nucleus sampling among the likeliest tokens.

    At a temperature of 0 it is the likeliest token.
    """
    if temperature == 0:
        return logits.argmax(dim=-1)
    top_logits, top_ids = logits.float().topk(min(TOP_K, logits.shape[-1]))
    probs = (top_logits / temperature).softmax(dim=-1)
    mass_of_likelier = probs.cumsum(dim=-1) - probs
    nucleus = torch.where(mass_of_likelier < top_p, probs, 0)
    return top_ids.gather(1, nucleus.multinomial(1)).squeeze(1)


@torch.no_grad()
def decode(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompts: Sequence[str], sampling: Sampling
) -> list[list[int]]:
    """Return the token ids that follow each prompt, with the end token if it came."""
    distinct = list(dict.fromkeys(prompts))
    batch = tokenizer(distinct, add_special_tokens=False, padding=True, padding_side="left", return_tensors="pt")
    new_tokens = batch["input_ids"].to(model.device)
    mask = batch["attention_mask"].to(model.device)
    cache = None

    completions: list[list[int]] = [[] for _ in prompts]
    unfinished = list(completions)
    # For each unfinished completion, the row of the model's batch that it continues.
    source_rows = [distinct.index(prompt) for prompt in prompts]

    for _ in range(sampling.max_new_tokens):
        # 1. Read what the cache lacks: at first the distinct prompts, and then each row's latest token.
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)
        new_positions = positions[:, -new_tokens.shape[1] :]
        output = model(new_tokens, mask, position_ids=new_positions, cache=cache, use_cache=True, logits_to_keep=1)
        logits = output.logits[:, -1]
        cache = output.cache

        # 2. Make a row for each unfinished completion, by copying shared prompts and dropping finished rows.
        if source_rows != list(range(len(logits))):
            index = torch.tensor(source_rows, device=model.device)
            cache.reorder_cache(index)
            logits = logits[index]
            mask = mask[index]

        # 3. Add a token to each.
        drawn = draw_tokens(logits, sampling.temperature, sampling.top_p)
        for completion, token in zip(unfinished, drawn.tolist(), strict=True):
            completion.append(token)
        new_tokens = drawn[:, None]
        mask = pad(mask, (0, 1), value=1)

        # 4. Go on with those that haven't ended.
        source_rows = [row for row, completion in enumerate(unfinished) if completion[-1] != tokenizer.eos_token_id]
        unfinished = [unfinished[row] for row in source_rows]
        if not unfinished:
            break
    return completions
