"""Describe each concept by a vector, from what it says and from how students' results on it move."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from pipeline_lib.course.tables import Course, codes

_TEXT_DIMENSIONS = 128
_RESULT_DIMENSIONS = 16
_TEXTS_PER_CONCEPT = 20
_PRIOR_ANSWERS = 3  # A student's result on a concept is shrunk as if by this many more answers, all average.
_DECIMALS = 9  # Rounding hides the last bits, which depend on the order in which threads add.


def embed_concepts(course: Course, seed: int) -> NDArray[np.float64]:
    """Return a vector for each row of `course.concepts`. Pass training students only.

    A vector joins three views of equal weight: the concept's name, its description with its questions' texts, and its
    results. Each view has length 1, or 0 where the concept has nothing to show. Only the bank's questions count.
    """
    bank_rows = course.questions.filter(source="bank")  # Every concept of each question, not only the main one.
    name_view = _embed_texts(course.concepts["name"], seed)
    content_view = _embed_texts(_contents(course.concepts, bank_rows), seed)
    result_view = _reduce(_results(course, bank_rows), _RESULT_DIMENSIONS, seed)
    return np.hstack([name_view, content_view, result_view]).round(_DECIMALS)


def _contents(concepts: pl.DataFrame, questions: pl.DataFrame) -> pl.Series:
    """Return each concept's description, followed by the texts of its first questions that aren't held out."""
    training_questions = questions.filter(~pl.col("held_out"))
    texts = training_questions.group_by("concept_id").agg(pl.col("text").head(_TEXTS_PER_CONCEPT))
    with_texts = concepts.join(texts, on="concept_id", how="left", maintain_order="left")
    content = pl.concat_str("description", pl.col("text").list.join(" "), separator=" ", ignore_nulls=True)
    return with_texts.select(content).to_series()


def _embed_texts(texts: pl.Series, seed: int) -> NDArray[np.float64]:
    """Embed texts by their letter n-grams, which need no word breaks and so suit Chinese too.

    Digits are left out, since a number in an id says nothing about the concept.
    """
    letters = texts.fill_null("").str.replace_all(r"\P{L}+", " ").str.strip_chars()
    if (letters == "").all():
        return np.zeros((len(letters), 1))
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True, max_features=100_000)
    return _reduce(vectorizer.fit_transform(letters), _TEXT_DIMENSIONS, seed)


def _results(course: Course, questions: pl.DataFrame) -> sparse.csr_array:
    """Return how far each student did better than the questions' averages on each concept, as (concepts, students)."""
    question_average = pl.col("correct").mean().over("question_id")
    shrunk_mean = pl.col("residual").sum() / (pl.len() + _PRIOR_ANSWERS)
    results = (
        course.responses.with_columns(residual=pl.col("correct") - question_average)
        .join(questions.select("question_id", "concept_id"), on="question_id", maintain_order="left")
        .group_by("concept_id", "student_id")
        .agg(result=shrunk_mean.round(_DECIMALS))
    )
    concept_rows = codes(results["concept_id"], course.concepts["concept_id"]).to_numpy()
    student_columns = codes(results["student_id"], course.students["student_id"]).to_numpy()
    shape = (course.concepts.height, course.students.height)
    return sparse.csr_array((results["result"].to_numpy(), (concept_rows, student_columns)), shape)


def _reduce(features: sparse.csr_array, dimensions: int, seed: int) -> NDArray[np.float64]:
    """Project each row on the matrix's strongest directions, and scale it to length 1. An empty row stays zero."""
    row_count, column_count = features.shape
    if features.count_nonzero() == 0:
        return np.zeros((row_count, 1))
    components = min(dimensions, row_count, column_count)
    _, _, directions = randomized_svd(normalize(features), components, random_state=seed)
    return np.asarray(normalize(features @ directions.T))
