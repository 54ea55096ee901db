"""Novelty and diversity, by the cosine distance between questions' letter n-grams.

Numbers are masked first, so a question with other numbers counts as the same question.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics import pairwise_distances_argmin_min

from pipeline_lib.questions.wording import mask_numbers

_NGRAM_LENGTH = 5


def novelty(texts: pl.Series, bank: pl.Series) -> pl.Series:
    """Return each text's distance to the nearest bank question: 0 for a copy, and 1 if they share no n-gram."""
    _, distances = pairwise_distances_argmin_min(_unit_vectors(texts), _unit_vectors(bank), metric="cosine")
    return pl.Series("novelty", distances)


def diversity(questions: pl.DataFrame) -> float | None:
    """Return the mean distance between two questions of one concept, averaged over the concepts that have two.

    `questions` has `concept_id` and `question`. The result is None if no concept has two.
    """
    by_concept = questions.partition_by("concept_id")
    distances = [_mean_distance(rows["question"]) for rows in by_concept if rows.height > 1]
    return float(np.mean(distances)) if distances else None


def _mean_distance(texts: pl.Series) -> float:
    """Return the mean distance over pairs of texts, in time that is linear in their number."""
    vectors = _unit_vectors(texts)
    # The squared length of the vectors' sum is the total cosine of all ordered pairs, each text with itself included.
    total_cosine = np.square(vectors.sum(axis=0)).sum()
    cosine_with_selves = vectors.multiply(vectors).sum()
    pairs = len(texts) * (len(texts) - 1)
    return float(1 - (total_cosine - cosine_with_selves) / pairs)


def _unit_vectors(texts: pl.Series) -> csr_matrix:
    """Return a row for each text that says which n-grams it has. A short text is padded, so that it has one."""
    lengths = (_NGRAM_LENGTH, _NGRAM_LENGTH)
    vectorizer = HashingVectorizer(analyzer="char", ngram_range=lengths, binary=True, alternate_sign=False)
    return vectorizer.transform([mask_numbers(text).ljust(_NGRAM_LENGTH) for text in texts])
