"""The alignment verifier (KT4EQG §3.5): a sentence encoder, and a learned vector per concept."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from transformers import BertConfig, BertModel

from pipeline_lib.core.artifacts import read_manifest, read_table, write_folder, write_table
from pipeline_lib.core.devices import device
from pipeline_lib.core.models import TINY, TINY_SIZES, byte_tokenizer, loading
from pipeline_lib.course.tables import codes


def load_encoder(name: str) -> SentenceTransformer:
    with loading(name), tempfile.TemporaryDirectory() as folder:
        if name == TINY:
            tokenizer = byte_tokenizer()
            torch.manual_seed(0)
            BertModel(BertConfig(vocab_size=len(tokenizer), **TINY_SIZES)).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        return SentenceTransformer(folder if name == TINY else name, device=device())


def alignment(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """Eq. 7 on [questions, concepts], with τ = 1 as in the authors' code: at 0.07 every reward rounds to 1."""
    standard = (scores - scores.mean(axis=1, keepdims=True)) / (scores.std(axis=1, keepdims=True) + 1e-8)
    return np.asarray(1 / (1 + np.exp(-standard)))


@dataclass
class Verifier:
    encoder: SentenceTransformer
    concepts: pl.DataFrame
    """`module`, `concept_id`, and a unit `vector`."""

    def judge(self, questions: Sequence[str], concept_ids: Sequence[str]) -> pl.DataFrame:
        """For each question, its `alignment` with the concept, and the one of that module it `tests` most."""
        embedded = self.encoder.encode(list(questions), normalize_embeddings=True, show_progress_bar=False)
        vectors, modules = (
            self.concepts["vector"].to_numpy(),
            self.concepts["module"].rank("dense").to_numpy(),
        )
        scores = embedded.reshape(-1, vectors.shape[1]) @ vectors.T
        meant = codes(pl.Series(concept_ids, dtype=pl.String), self.concepts["concept_id"]).to_numpy()
        best = np.where(modules == modules[meant, None], scores, -np.inf).argmax(axis=1)
        aligned = alignment(scores)[np.arange(len(meant)), meant].astype(float)
        return pl.DataFrame({"alignment": aligned, "tests": self.concepts["concept_id"][best]})

    def save(self, path: Path) -> None:
        with write_folder(path, "verifier") as folder:
            self.encoder.save(str(folder / "encoder"), create_model_card=False)
            write_table(folder / "concepts.parquet", self.concepts)

    @classmethod
    def load(cls, path: Path) -> Self:
        read_manifest(path, "verifier")
        return cls(load_encoder(str(path / "encoder")), read_table(path / "concepts.parquet"))
