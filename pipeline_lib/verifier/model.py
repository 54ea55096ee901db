"""The alignment verifier (KT4EQG §3.5): a sentence encoder, a vector per concept, and our kernel on top."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer

from pipeline_lib.core.artifacts import FORMAT_VERSION, read_manifest, read_table, write_folder, write_table
from pipeline_lib.course.tables import codes
from pipeline_lib.verifier.encoder import Reading, load_encoder, read
from pipeline_lib.verifier.kernel import Kernel


def alignment(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Eq. 7 on [questions, concepts], with τ = 1 as in the authors' code: at 0.07 every reward rounds to 1."""
    standard = (scores - scores.mean(axis=1, keepdims=True)) / (scores.std(axis=1, keepdims=True) + 1e-8)
    return np.asarray(1 / (1 + np.exp(-standard)))


@dataclass
class Verifier:
    encoder: SentenceTransformer
    concepts: pl.DataFrame
    """`module`, `concept_id`, and a `vector`, whose product with a question's embedding adds to the kernel's score."""
    kernel: Kernel | None

    def verify(self, questions: Sequence[str], concept_ids: Sequence[str]) -> pl.DataFrame:
        """For each question, its `alignment` with the concept, and the one of that module it `tests` most."""
        return self.verdicts(read(self.encoder, questions), concept_ids)

    def verdicts(self, reading: Reading, concept_ids: Sequence[str]) -> pl.DataFrame:
        scores = reading.embeddings.double().numpy() @ self.concepts["vector"].to_numpy().T
        if self.kernel:
            scores += self.kernel.scores(reading.maxima, reading.states).numpy()
        modules = self.concepts["module"].rank("dense").to_numpy()
        meant = codes(pl.Series(concept_ids, dtype=pl.String), self.concepts["concept_id"]).to_numpy()
        best = np.where(modules == modules[meant, None], scores, -np.inf).argmax(axis=1)
        aligned = alignment(scores)[np.arange(len(meant)), meant]
        return pl.DataFrame({"alignment": aligned, "tests": self.concepts["concept_id"][best]})

    def save(self, path: Path) -> None:
        with write_folder(path, "verifier") as folder:
            self.encoder.save(str(folder / "encoder"), create_model_card=False)
            write_table(folder / "concepts.parquet", self.concepts)
            if self.kernel:
                save_file(self.kernel._asdict(), folder / "kernel.safetensors", {"format_version": f"{FORMAT_VERSION}"})

    @classmethod
    def load(cls, path: Path) -> Self:
        read_manifest(path, "verifier")
        kernel = Kernel(**load_file(file)) if (file := path / "kernel.safetensors").exists() else None
        return cls(load_encoder(str(path / "encoder")), read_table(path / "concepts.parquet"), kernel)
