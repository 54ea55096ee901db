"""Fit the verifier to a bank's training questions."""

from collections.abc import Iterable, Iterator

import polars as pl
import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor
from torch.nn.functional import normalize

from pipeline_lib.course.splits import hold_out_questions
from pipeline_lib.course.tables import codes
from pipeline_lib.verifier.contrast import contrast
from pipeline_lib.verifier.encoder import Reading, load_encoder, read
from pipeline_lib.verifier.kernel import Kernel
from pipeline_lib.verifier.model import Verifier
from pipeline_lib.verifier.settings import VerifierSettings

_MOST_EXAMPLES = 12_000  # The kernel takes memory as their square.
_FEW = 5


def _directions(encoder: SentenceTransformer, concepts: pl.DataFrame, embeddings: Tensor, labels: Tensor) -> Tensor:
    """A concept's mean embedding. Its name counts as two more questions, and its siblings' mean as one."""
    titles = concepts.select(pl.concat_str("topic", "name", separator=" > ", ignore_nulls=True)).to_series()
    own = (2 * read(encoder, titles.to_list()).embeddings).index_add(0, labels, embeddings)
    family = torch.tensor(concepts.select(pl.struct("module", "topic").rank("dense") - 1).to_series().to_list())
    siblings = torch.zeros_like(own).index_add(0, family, own)[family] - own
    return normalize(own + normalize(siblings) * torch.tensor(concepts["topic"].is_not_null().to_list())[:, None])


def train_verifier(
    concepts: pl.DataFrame, questions: pl.DataFrame, settings: VerifierSettings, seed: int, known: Reading | None = None
) -> tuple[Verifier, pl.DataFrame, Reading]:
    """Fit to the questions that are not `held_out`, and give verdicts on all.

    Also returns the untrained encoder's reading of them, which another split of the same ones can take as `known`.
    """
    training = questions.with_row_index().filter(~pl.col("held_out"))
    place = pl.int_range(pl.len()).shuffle(seed).over("concept_id")
    rows = training.sort(place, "index").head(_MOST_EXAMPLES)["index"].sort().to_list()
    labels = torch.tensor(codes(questions["concept_id"], concepts["concept_id"])[rows].to_list())
    encoder, texts = load_encoder(settings.model), questions["text"].to_list()
    reading = untrained = known or read(encoder, texts)
    torch.manual_seed(seed)
    vectors, kernel = _directions(encoder, concepts, reading.embeddings[rows], labels), None
    if settings.epochs:
        vectors = contrast(encoder, [texts[row] for row in rows], labels, vectors, settings)
        reading = read(encoder, texts)
    if settings.kernel:
        _, maxima, states = reading.take(rows)
        kernel = Kernel.fit(maxima, states, labels, len(concepts))
        # The kernel knows little of a concept with few questions, so there its vector speaks for it.
        counts = labels.bincount(minlength=len(concepts))[:, None]
        vectors = (vectors - vectors.mean(0)) * 2 * (counts < _FEW) / (1 + counts)
    verifier = Verifier(encoder, concepts.select("module", "concept_id", vector=vectors.numpy()), kernel)
    return verifier, questions.hstack(verifier.verdicts(reading, questions["concept_id"].to_list())), untrained


def cross_validate(
    concepts: pl.DataFrame, questions: pl.DataFrame, settings: VerifierSettings, seeds: Iterable[int]
) -> Iterator[pl.DataFrame]:
    """The questions with their verdicts, under each seed's split."""
    known = None
    for seed in seeds:
        _, judged, known = train_verifier(concepts, hold_out_questions(questions, seed), settings, seed, known)
        yield judged
