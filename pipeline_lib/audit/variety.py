"""Novelty and diversity, by the cosine between questions' letter n-grams. Other numbers alone are no change."""

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics import pairwise_distances_argmin_min

from pipeline_lib.course.text import masked


def _vectors(texts: pl.Series) -> csr_matrix:
    letters = HashingVectorizer(analyzer="char", ngram_range=(5, 5), binary=True, alternate_sign=False)
    return letters.transform(pl.select(masked(pl.lit(texts)).str.pad_end(5)).to_series().to_list())


def novelty(texts: pl.Series, bank: pl.Series) -> pl.Series:
    """From 0, for a copy of a bank question, to 1."""
    return pl.Series("novelty", pairwise_distances_argmin_min(_vectors(texts), _vectors(bank), metric="cosine")[1])


def diversity(questions: pl.DataFrame) -> float | None:
    """The mean distance between two questions of one concept, averaged over concepts that have two."""
    distances = []
    for _, group in questions.group_by("concept_id", maintain_order=True):
        if (size := group.height) > 1:
            vectors = _vectors(group["question"])
            alike = np.square(vectors.sum(axis=0)).sum() - vectors.multiply(vectors).sum()
            distances.append(1 - alike / (size * (size - 1)))
    return float(np.mean(distances)) if distances else None
