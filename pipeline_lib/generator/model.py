"""Load and save a causal language model."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase, Qwen3Config

from pipeline_lib.core.artifacts import MANIFEST, read_manifest, write_folder
from pipeline_lib.core.devices import device, use_bf16
from pipeline_lib.core.hub import TINY
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.core.models import TINY_SIZES, byte_tokenizer, loading
from pipeline_lib.generator.decoding import decode
from pipeline_lib.generator.settings import Sampling


class LanguageModel(NamedTuple):
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase

    def save(self, path: Path) -> None:
        with write_folder(path, "generator") as folder:
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)

    def with_weights(self, weights: dict[str, torch.Tensor]) -> "LanguageModel":
        """A new model of this one's architecture, free of the adapters and sharding that training put on it."""
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(self.model.config)
        model.load_state_dict(weights, assign=True)
        model.tie_weights()
        model.generation_config = self.model.generation_config
        return LanguageModel(model, self.tokenizer)

    def complete(self, prompts: Sequence[str], sampling: Sampling, seed: int) -> list[str]:
        torch.manual_seed(seed)
        with suppress(torch.OutOfMemoryError):
            tokens = decode(self.model.eval(), self.tokenizer, prompts, sampling)
            return list(self.tokenizer.batch_decode(tokens, skip_special_tokens=True))
        if len(prompts) == 1:
            raise UserError("The GPU's memory is too small for this model and one prompt. Put it behind a `server`.")
        note(f"The GPU's memory is too small for {len(prompts)} prompts at once. Taking half at a time.")
        half = len(prompts) // 2
        return self.complete(prompts[:half], sampling, seed) + self.complete(prompts[half:], sampling, seed + half)


def load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    if name == TINY:
        return byte_tokenizer()
    if Path(name, MANIFEST).exists():
        read_manifest(Path(name), "generator")
    with loading(name) as (source, options):
        tokenizer = AutoTokenizer.from_pretrained(source, **options)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


def load(name: str, full_precision: bool = False, placed: bool = False) -> LanguageModel:
    """A Hub name, a folder, or `tiny`. Training all weights needs `full_precision`: bf16 loses small updates.

    A trainer places its own model. One that is `placed` goes onto the GPUs, over as many as there are.
    """
    tokenizer = load_tokenizer(name)
    if name == TINY:
        ids = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
        config = Qwen3Config(vocab_size=len(tokenizer), num_key_value_heads=1, head_dim=16, **ids, **TINY_SIZES)
        torch.manual_seed(0)
        return LanguageModel(AutoModelForCausalLM.from_config(config).to(device() if placed else "cpu"), tokenizer)
    dtype = torch.bfloat16 if use_bf16() and not full_precision else torch.float32
    where = "auto" if placed and device() == "cuda" else None
    with loading(name) as (source, options):
        model = AutoModelForCausalLM.from_pretrained(source, dtype=dtype, device_map=where, **options)
    return LanguageModel(model, tokenizer)
