"""Load, save and sample a causal language model."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    Qwen3Config,
)

from pipeline_lib.core.artifacts import MANIFEST, read_manifest, write_folder
from pipeline_lib.core.devices import device, use_bf16
from pipeline_lib.core.messages import UserError, progress
from pipeline_lib.core.models import TINY, TINY_SIZES, byte_tokenizer, loading
from pipeline_lib.core.settings import Settings


class SampleSettings(Settings):
    per_concept: PositiveInt
    batch_size: PositiveInt
    max_new_tokens: PositiveInt
    temperature: PositiveFloat
    top_p: float = Field(gt=0, le=1)

    def draw(self, tokens: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        """Nucleus sampling among the 50 likeliest tokens, as logits whose maximum is the token drawn.

        The stock sampler sorts the whole vocabulary at each step, which on a CPU costs as much as the model.
        """
        top, choices = logits.topk(50)
        chances = (top / self.temperature).softmax(-1)
        drawn = (chances * (chances.cumsum(-1) - chances < self.top_p)).multinomial(1)
        return torch.zeros_like(logits).scatter_(1, choices.gather(1, drawn), 1.0)


class LanguageModel(NamedTuple):
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase

    def save(self, path: Path) -> None:
        with write_folder(path, "generator") as folder:
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)

    def sample(self, prompts: Sequence[str], settings: SampleSettings, seed: int) -> list[str]:
        """`per_concept` completions for each prompt in turn."""
        torch.manual_seed(seed)
        repeated = [prompt for prompt in prompts for _ in range(settings.per_concept)]
        written = []
        for start in progress(range(0, len(repeated), settings.batch_size), "Sampling batches"):
            batch = self.tokenizer(
                repeated[start : start + settings.batch_size],
                add_special_tokens=False,
                padding=True,
                padding_side="left",
                return_tensors="pt",
            ).to(self.model.device)
            tokens = self.model.eval().generate(
                **batch,
                max_new_tokens=settings.max_new_tokens,
                do_sample=False,
                logits_processor=[settings.draw],
                use_cache=True,
                eos_token_id=self.tokenizer.eos_token_id,
                pad_token_id=self.tokenizer.pad_token_id,
            )
            written += self.tokenizer.batch_decode(tokens[:, batch["input_ids"].shape[1] :], skip_special_tokens=True)
        return written


def load(name: str, full_precision: bool = False) -> LanguageModel:
    """A Hub name, a folder, or `tiny`. Training all weights needs `full_precision`: bf16 loses small updates."""
    with loading(name):
        if name == TINY:
            tokenizer = byte_tokenizer()
            ids = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
            config = Qwen3Config(vocab_size=len(tokenizer), num_key_value_heads=1, head_dim=16, **ids, **TINY_SIZES)
            torch.manual_seed(0)
            return LanguageModel(AutoModelForCausalLM.from_config(config).to(device()), tokenizer)
        if Path(name, MANIFEST).exists():
            read_manifest(Path(name), "generator")
        tokenizer = AutoTokenizer.from_pretrained(name)
        if not tokenizer.chat_template:
            raise UserError(f"The model {name!r} has no chat template. Name an instruction-tuned model.")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        dtype = torch.bfloat16 if use_bf16() and not full_precision else torch.float32
        return LanguageModel(AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(device()), tokenizer)
