"""Load, run and save a causal language model."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase, Qwen3Config

from pipeline_lib.core.artifacts import MANIFEST, open_folder, read_manifest, write_folder
from pipeline_lib.core.devices import device, use_bf16
from pipeline_lib.core.hub import TINY
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.core.models import TINY_SIZES, byte_tokenizer, loading
from pipeline_lib.generator.decoding import decode
from pipeline_lib.generator.settings import Sampling

_FOLDER_KIND = "generator"


class LanguageModel(NamedTuple):
    """A causal model in this process, with its tokenizer."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase

    def save(self, path: Path) -> None:
        """Write an artifact folder that transformers and vLLM can also load."""
        with write_folder(path, _FOLDER_KIND) as folder:
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)

    def complete(self, prompts: Sequence[str], sampling: Sampling, seed: int) -> list[str]:
        """Return the text that follows each prompt. They go as one batch, which is halved until the GPU holds it."""
        torch.manual_seed(seed)
        # Inside an `except` block the traceback would keep the failed batch's tensors alive during the next try.
        with suppress(torch.OutOfMemoryError):
            token_ids = decode(self.model.eval(), self.tokenizer, prompts, sampling)
            return list(self.tokenizer.batch_decode(token_ids, skip_special_tokens=True))

        if len(prompts) == 1:
            raise UserError("The GPU's memory is too small for this model and one prompt. Put it behind a `server`.")
        note(f"The GPU's memory is too small for {len(prompts)} prompts at once. Taking half at a time.")
        half = len(prompts) // 2
        return self.complete(prompts[:half], sampling, seed) + self.complete(prompts[half:], sampling, seed + half)


def weight_dtype() -> torch.dtype:
    """Return the type in which this machine runs and saves a model's weights."""
    return torch.bfloat16 if use_bf16() else torch.float32


def load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    """Load the tokenizer of a Hub model, a folder or `tiny`. The weights are not read, even to check them."""
    if name == TINY:
        return byte_tokenizer()
    if _is_artifact(name):
        read_manifest(Path(name), _FOLDER_KIND)
    with loading(name) as (source, options):
        tokenizer = AutoTokenizer.from_pretrained(source, **options)
    if not tokenizer.pad_token:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def load(name: str, full_precision: bool = False, placed: bool = False) -> LanguageModel:
    """Load a Hub model, a folder or `tiny`. A folder that we wrote is refused if its weights have changed since.

    Training all weights needs `full_precision`, as bf16 loses small updates. A model that is `placed` goes onto the
    GPUs, over as many as there are. Any other stays on the CPU, for a trainer to place.
    """
    tokenizer = load_tokenizer(name)
    if name == TINY:
        return LanguageModel(_tiny_model(tokenizer).to(device() if placed else "cpu"), tokenizer)
    if _is_artifact(name):
        open_folder(Path(name), _FOLDER_KIND)
    dtype = torch.float32 if full_precision else weight_dtype()
    device_map = "auto" if placed and device() == "cuda" else None
    with loading(name) as (source, options):
        model = AutoModelForCausalLM.from_pretrained(source, dtype=dtype, device_map=device_map, **options)
    return LanguageModel(model, tokenizer)


def _is_artifact(name: str) -> bool:
    return Path(name, MANIFEST).exists()


def _tiny_model(tokenizer: PreTrainedTokenizerBase) -> PreTrainedModel:
    """Build a very small Qwen3 with random float32 weights, which are the same every time."""
    config = Qwen3Config(
        vocab_size=len(tokenizer),
        num_key_value_heads=1,
        head_dim=16,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
        **TINY_SIZES,
    )
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config)
