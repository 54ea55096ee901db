"""Load a sentence encoder, and turn texts into what the verifier scores."""

import tempfile
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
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
from pipeline_lib.questions.wording import unwrap_numbers

_BATCH_SIZE = 32


class Encoding(NamedTuple):
    """What the encoder makes of some texts. Every tensor is on the CPU."""

    embeddings: Tensor
    """[texts, width]: each text's sentence embedding, of unit length."""
    layer_maxima: Tensor
    """[texts, layers × width]: each unit's largest value over a text's tokens."""
    token_states: list[Tensor]
    """For each text, the last layer's [tokens, width] states, in float16."""

    def take(self, rows: list[int]) -> "Encoding":
        """Return the encoding of the texts at these positions, in this order."""
        return Encoding(self.embeddings[rows], self.layer_maxima[rows], [self.token_states[row] for row in rows])


def load_encoder(name: str) -> SentenceTransformer:
    """Load a Hub model, a folder or `tiny` as an encoder that also returns the states of every layer."""
    with loading(name) as (source, options), tempfile.TemporaryDirectory() as scratch:
        if name == TINY:
            _save_tiny_encoder(scratch)
            source = scratch
        every_layer = {"output_hidden_states": True}
        return SentenceTransformer(source, device=device(), config_kwargs=every_layer, **options).eval()


def _save_tiny_encoder(folder: str) -> None:
    tokenizer = byte_tokenizer()
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(tokenizer), **TINY_SIZES)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def tokenise(encoder: SentenceTransformer, texts: Sequence[str]) -> dict[str, Tensor]:
    """Return the texts as one padded batch on the encoder's device, without the `$$` around their formulas."""
    without_marks = [unwrap_numbers(text).replace("$$", "") for text in texts]
    return dict(batch_to_device(encoder.preprocess(without_marks), encoder.device))


@torch.no_grad()
def encode(encoder: SentenceTransformer, texts: Sequence[str]) -> Encoding:
    """Encode the texts, in batches of similar length so that little work goes on padding."""
    shortest_first = np.argsort([len(text) for text in texts], kind="stable")
    embeddings = []
    layer_maxima = []
    token_states = []
    for start in progress(range(0, len(texts), _BATCH_SIZE), "Encoding batches"):
        batch = tokenise(encoder, [texts[row] for row in shortest_first[start : start + _BATCH_SIZE]])
        with torch.autocast(device(), torch.bfloat16, enabled=use_bf16()):
            output = encoder(batch)
        embeddings.append(normalize(output["sentence_embedding"].float()))

        batch_states = torch.stack(output["all_layer_embeddings"], dim=2)  # [texts, tokens, layers, width]
        for padded_states, mask in zip(batch_states, batch["attention_mask"], strict=True):
            states = padded_states[mask > 0]
            last_layer = states[:, -1]
            layer_maxima.append(states.amax(dim=0).flatten().float())
            token_states.append(last_layer.half().cpu())

    by_length = Encoding(torch.cat(embeddings).cpu(), torch.stack(layer_maxima).cpu(), token_states)
    original_order = shortest_first.argsort().tolist()
    return by_length.take(original_order)
