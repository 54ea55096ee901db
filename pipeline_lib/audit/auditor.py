"""The auditor: a lexical classifier of the concept that a question tests.

It only measures. No reward, gate or choice may use it, or it would cease to be a check on the verifier.
"""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from pipeline_lib.course.splits import digests
from pipeline_lib.course.tables import FOLDS
from pipeline_lib.questions.study_table import TRAINING_BANK
from pipeline_lib.questions.wording import mask_numbers, unwrap_numbers

# The first character counts as a word too, so that a bank of bare sums such as "3 + 4 = ?" has a vocabulary.
_WORD = r"\b\w\w+\b|^\S"
_NO_FOLD = -1


def classify(training: pl.DataFrame, texts: pl.Series) -> pl.Series:
    """Predict each text's concept by a linear SVM on the TF-IDF of word and letter n-grams.

    `training` has `concept_id` and `text`. If it holds a single concept, every text is given that one.
    """
    if training["concept_id"].n_unique() < 2 or texts.is_empty():
        return pl.Series([training["concept_id"].first()] * len(texts), dtype=pl.String)
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=_WORD)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, letters), LinearSVC(random_state=0))
    model.fit([unwrap_numbers(text) for text in training["text"]], training["concept_id"].to_list())
    predicted = model.predict([unwrap_numbers(text) for text in texts])
    return pl.Series(predicted.tolist())


def audit(training: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """Add the column `audited`: the concept that the auditor sees in each `question` of one module.

    The rows that are training questions themselves are classified fold by fold, so that none is classified by a model
    that saw it or a copy of it. All other rows are classified by a model that saw the whole of `training`.
    """
    training_folds = _folds(training["text"])
    is_training = pl.col("writer") == TRAINING_BANK
    unseen_fold = pl.when(is_training).then(_folds(questions["question"])).otherwise(_NO_FOLD)
    numbered = questions.with_row_index("row").with_columns(unseen_fold=unseen_fold)

    parts = []
    for (fold,), rows in numbered.group_by("unseen_fold"):
        other_folds = training.filter(training_folds != fold)
        parts.append(rows.with_columns(audited=classify(other_folds, rows["question"])))
    return pl.concat(parts).sort("row").drop("row", "unseen_fold")


def _folds(texts: pl.Series) -> pl.Series:
    """Give each text a fold, which it shares with all texts that differ from it only in their numbers."""
    return digests(texts.map_elements(mask_numbers, pl.String), seed=0) % FOLDS


class Accuracies(NamedTuple):
    """The share of held-out questions whose concept each classifier gets right."""

    verifier: float
    tfidf_svm: float


def compare_with_verifier(splits: Iterable[pl.DataFrame], concepts: pl.DataFrame) -> dict[str, Accuracies]:
    """Return each module's accuracies, as means over the splits that hold out any of its questions.

    A split is the bank's `concept_id, text, held_out`, with the verifier's `predicted_concept`. `concepts` gives each
    concept's `module`.
    """
    rows = []
    for split in splits:
        with_modules = split.join(concepts, on="concept_id", maintain_order="left")
        for (module,), bank in with_modules.group_by("module"):
            if bank["held_out"].any():
                rows.append((module, *_accuracies(bank)))
    by_split = pl.DataFrame(rows, ["module", *Accuracies._fields], orient="row")
    by_module = by_split.group_by("module").mean().sort("module")
    return {module: Accuracies(*means) for module, *means in by_module.iter_rows()}


def _accuracies(bank: pl.DataFrame) -> Accuracies:
    held_out = bank.filter("held_out")
    audited = classify(bank.filter(~pl.col("held_out")), held_out["text"])
    shares = held_out.select(
        verifier=(pl.col("predicted_concept") == pl.col("concept_id")).mean(),
        tfidf_svm=(pl.col("concept_id") == audited).mean(),
    )
    return Accuracies(**shares.row(0, named=True))
