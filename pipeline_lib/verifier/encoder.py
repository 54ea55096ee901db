"""The sentence encoder, and what is read off it."""

import tempfile
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import batch_to_device
from torch import Tensor
from torch.nn.functional import normalize
from transformers import BertConfig, BertModel

from pipeline_lib.core.devices import device, use_bf16
from pipeline_lib.core.hub import TINY
from pipeline_lib.core.messages import progress
from pipeline_lib.core.models import TINY_SIZES, byte_tokenizer, loading
from pipeline_lib.course.text import plain


def load_encoder(name: str) -> SentenceTransformer:
    with loading(name) as (source, options), tempfile.TemporaryDirectory() as folder:
        if name == TINY:
            tokenizer = byte_tokenizer()
            torch.manual_seed(0)
            BertModel(BertConfig(vocab_size=len(tokenizer), **TINY_SIZES)).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        layers = {"output_hidden_states": True}
        source = folder if name == TINY else source
        return SentenceTransformer(source, device=device(), config_kwargs=layers, **options).eval()


def tokenised(encoder: SentenceTransformer, texts: Sequence[str]) -> dict[str, Tensor]:
    cleaned = plain(pl.Series(texts, dtype=pl.String)).str.replace_all("$$", "", literal=True)
    return dict(batch_to_device(encoder.preprocess(cleaned.to_list()), encoder.device))


class Reading(NamedTuple):
    embeddings: Tensor
    """[texts, width], of unit length."""
    maxima: Tensor
    """[texts, layers × width]: over a text's tokens."""
    states: list[Tensor]
    """For each text, [tokens, width] from the last layer."""

    def take(self, rows: Sequence[int]) -> "Reading":
        return Reading(self.embeddings[list(rows)], self.maxima[list(rows)], [self.states[row] for row in rows])


@torch.no_grad()
def read(encoder: SentenceTransformer, texts: Sequence[str]) -> Reading:
    order = np.argsort([len(text) for text in texts], kind="stable")
    embeddings, maxima, states = [], [], []
    for start in progress(range(0, len(texts), 32), "Encoding batches"):
        batch = tokenised(encoder, [texts[row] for row in order[start : start + 32]])
        with torch.autocast(device(), torch.bfloat16, enabled=use_bf16()):
            output = encoder(batch)
        embeddings.append(normalize(output["sentence_embedding"].float()))
        for layers, real in zip(torch.stack(output["all_layer_embeddings"], 2), batch["attention_mask"], strict=True):
            maxima.append(layers[real > 0].amax(0).flatten().float())
            states.append(layers[real > 0, -1].half().cpu())
    return Reading(torch.cat(embeddings).cpu(), torch.stack(maxima).cpu(), states).take(order.argsort().tolist())
