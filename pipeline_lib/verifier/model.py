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

from pipeline_lib.core.artifacts import FORMAT_VERSION, open_folder, read_table, write_folder, write_table
from pipeline_lib.course.tables import codes
from pipeline_lib.verifier.encoder import Encoding, encode, load_encoder
from pipeline_lib.verifier.kernel import Kernel

_FOLDER_KIND = "verifier"
_ENCODER_FOLDER = "encoder"
_CONCEPTS_FILE = "concepts.parquet"
_KERNEL_FILE = "kernel.safetensors"
_EPSILON = 1e-8


def alignment(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Apply Eq. 7 to [questions, concepts] scores: the sigmoid of each score, standardised over its row.

    The temperature is 1, as in the authors' code. At the paper's 0.07 every reward rounds to 1.
    """
    mean = scores.mean(axis=1, keepdims=True)
    deviation = scores.std(axis=1, keepdims=True)
    standardised = (scores - mean) / (deviation + _EPSILON)
    return np.asarray(1 / (1 + np.exp(-standardised)))


@dataclass
class Verifier:
    """Says which concept a question tests, and how well it is aligned with the concept that it was meant for."""

    encoder: SentenceTransformer
    concepts: pl.DataFrame
    """`module, concept_id, vector`. A vector's product with a question's embedding adds to the kernel's score."""
    kernel: Kernel | None

    def verify(self, questions: Sequence[str], concept_ids: Sequence[str]) -> pl.DataFrame:
        """Return a row for each question, given the concept that it is meant for.

        `alignment` is Eq. 7 for that concept. `predicted_concept` is the best-scoring concept of the same module.
        """
        return self.verify_encoded(encode(self.encoder, questions), concept_ids)

    def verify_encoded(self, encoding: Encoding, concept_ids: Sequence[str]) -> pl.DataFrame:
        """Do as `verify` does, for questions that this verifier's encoder has already encoded."""
        scores = self._scores(encoding)
        meant = codes(pl.Series(concept_ids, dtype=pl.String), self.concepts["concept_id"]).to_numpy()
        alignment_with_meant = alignment(scores)[np.arange(len(meant)), meant]

        module_of = self.concepts["module"].rank("dense").to_numpy()
        in_meant_module = module_of == module_of[meant, None]
        best = np.where(in_meant_module, scores, -np.inf).argmax(axis=1)
        return pl.DataFrame({"alignment": alignment_with_meant, "predicted_concept": self.concepts["concept_id"][best]})

    def _scores(self, encoding: Encoding) -> NDArray[np.float64]:
        """Return the [questions, concepts] scores, over the concepts of every module."""
        scores: NDArray[np.float64] = encoding.embeddings.double().numpy() @ self.concepts["vector"].to_numpy().T
        if self.kernel is not None:
            scores += self.kernel.scores(encoding.layer_maxima, encoding.token_states).numpy()
        return scores

    def save(self, path: Path) -> None:
        with write_folder(path, _FOLDER_KIND) as folder:
            self.encoder.save(str(folder / _ENCODER_FOLDER), create_model_card=False)
            write_table(folder / _CONCEPTS_FILE, self.concepts)
            if self.kernel is not None:
                save_file(self.kernel._asdict(), folder / _KERNEL_FILE, {"format_version": str(FORMAT_VERSION)})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Load a saved verifier, or refuse it if its weights or its table have changed since it was saved."""
        open_folder(path, _FOLDER_KIND)
        kernel_file = path / _KERNEL_FILE
        return cls(
            encoder=load_encoder(str(path / _ENCODER_FOLDER)),
            concepts=read_table(path / _CONCEPTS_FILE),
            kernel=Kernel(**load_file(kernel_file)) if kernel_file.exists() else None,
        )
