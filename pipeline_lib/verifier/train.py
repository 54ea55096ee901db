"""Fit the verifier to a bank's training questions."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl
import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor
from torch.nn.functional import normalize

from pipeline_lib.course.tables import codes
from pipeline_lib.questions.held_out import hold_out_questions
from pipeline_lib.verifier.contrast import train_contrastively
from pipeline_lib.verifier.encoder import Encoding, encode, load_encoder
from pipeline_lib.verifier.kernel import Kernel
from pipeline_lib.verifier.model import Verifier
from pipeline_lib.verifier.settings import VerifierSettings

_MOST_EXAMPLES = 12_000  # The kernel's memory grows with their square.
_NAME_WEIGHT = 2  # In a concept's vector, its name counts as this many questions.
_ENOUGH_FOR_THE_KERNEL = 5  # With this many training questions, a concept is scored by the kernel alone.
_FALLBACK_WEIGHT = 2  # Beside the kernel, the weight of the vector of a concept that has no questions.


class VerifierFit(NamedTuple):
    """A trained verifier, and what training it gave besides."""

    verifier: Verifier
    judged: pl.DataFrame
    """Every question, held out or not, with its `alignment` and `predicted_concept`."""
    pretrained_encoding: Encoding
    """The questions as the encoder saw them before any training. It is the same under every split."""


def train_verifier(
    concepts: pl.DataFrame,
    questions: pl.DataFrame,
    settings: VerifierSettings,
    seed: int,
    pretrained_encoding: Encoding | None = None,
) -> VerifierFit:
    """Fit to the questions of a `TrainingBank` that are not `held_out`, and judge all of them.

    Given the `pretrained_encoding` of an earlier fit to the same questions, it doesn't compute that again.
    """
    texts = questions["text"].to_list()
    rows = _training_rows(questions, seed)
    labels = torch.tensor(codes(questions["concept_id"], concepts["concept_id"])[rows].to_list())

    encoder = load_encoder(settings.model)
    if pretrained_encoding is None:
        pretrained_encoding = encode(encoder, texts)
    encoding = pretrained_encoding

    torch.manual_seed(seed)
    vectors = _concept_vectors(encoder, concepts, encoding.embeddings[rows], labels)
    if settings.epochs:
        vectors = train_contrastively(encoder, [texts[row] for row in rows], labels, vectors, settings)
        encoding = encode(encoder, texts)

    kernel = None
    if settings.kernel:
        examples = encoding.take(rows)
        kernel = Kernel.fit(examples.layer_maxima, examples.token_states, labels, len(concepts))
        vectors = _fallback_vectors(vectors, labels)

    verifier = Verifier(encoder, concepts.select("module", "concept_id", vector=vectors.numpy()), kernel)
    verdicts = verifier.verify_encoded(encoding, questions["concept_id"].to_list())
    return VerifierFit(verifier, questions.hstack(verdicts), pretrained_encoding)


def _training_rows(questions: pl.DataFrame, seed: int) -> list[int]:
    """Return the rows to train on, in order. If there are too many, the largest concepts lose some at random."""
    training = questions.with_row_index("row").filter(~pl.col("held_out"))
    place_in_concept = pl.int_range(pl.len()).shuffle(seed).over("concept_id")
    kept = training.sort(place_in_concept, "row").head(_MOST_EXAMPLES)
    return kept["row"].sort().to_list()


def _concept_vectors(
    encoder: SentenceTransformer, concepts: pl.DataFrame, embeddings: Tensor, labels: Tensor
) -> Tensor:
    """Return [concepts, width] unit vectors: the mean direction of each concept's questions.

    The concept's name, after its topic, counts as two more questions. The mean of its siblings counts as one.
    """
    titles = concepts.select(pl.concat_str("topic", "name", separator=" > ", ignore_nulls=True)).to_series()
    title_embeddings = encode(encoder, titles.to_list()).embeddings
    own_sums = (_NAME_WEIGHT * title_embeddings).index_add(0, labels, embeddings)

    topic_numbers = concepts.select(pl.struct("module", "topic").rank("dense") - 1).to_series()
    topic_of = torch.tensor(topic_numbers.to_list())
    topic_sums = torch.zeros_like(own_sums).index_add(0, topic_of, own_sums)
    sibling_directions = normalize(topic_sums[topic_of] - own_sums)
    has_topic = torch.tensor(concepts["topic"].is_not_null().to_list())
    return normalize(own_sums + torch.where(has_topic[:, None], sibling_directions, 0))


def _fallback_vectors(vectors: Tensor, labels: Tensor) -> Tensor:
    """Scale the concepts' vectors for use beside the kernel, which knows little of a concept with few questions.

    The fewer questions a concept has, the more its vector counts. With enough of them, the vector is zero.
    """
    question_counts = labels.bincount(minlength=len(vectors))[:, None]
    centred = vectors - vectors.mean(dim=0)
    scaled = centred * _FALLBACK_WEIGHT / (1 + question_counts)
    return torch.where(question_counts < _ENOUGH_FOR_THE_KERNEL, scaled, 0)


def cross_validate(
    concepts: pl.DataFrame, questions: pl.DataFrame, settings: VerifierSettings, seeds: Iterable[int]
) -> Iterator[pl.DataFrame]:
    """For each seed, hold out other questions, fit a verifier to the rest, and yield all of them as it judges them."""
    pretrained_encoding = None
    for seed in seeds:
        fit = train_verifier(concepts, hold_out_questions(questions, seed), settings, seed, pretrained_encoding)
        pretrained_encoding = fit.pretrained_encoding
        yield fit.judged
