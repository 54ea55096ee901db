"""A lexical concept classifier. It only measures: no reward, gate or choice may use it."""

from collections.abc import Iterable

import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from pipeline_lib.course.splits import digests
from pipeline_lib.course.tables import FOLDS
from pipeline_lib.course.text import masked, plain


def classify(training: pl.DataFrame, texts: pl.Series) -> pl.Series:
    """Each text's concept, by word and letter TF-IDF and a linear SVM fitted to `concept_id, text`."""
    if training["concept_id"].n_unique() < 2 or texts.is_empty():
        return pl.Series([training["concept_id"].first()] * len(texts), dtype=pl.String)
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\b\w\w+\b|^\S")
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, letters), LinearSVC(random_state=0))
    model.fit(plain(training["text"]).to_list(), training["concept_id"].to_list())
    return pl.Series(model.predict(plain(texts).to_list()).tolist())


def audit(training: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """Add `audited`, the concept that each `question` of one module tests.

    The training questions themselves, whose `writer` is "bank", are classified by models that saw no copy of them.
    """

    def fold(texts: pl.Series) -> pl.Series:
        return digests(pl.select(masked(pl.lit(texts))).to_series(), 0) % FOLDS

    folds = fold(training["text"])
    questions = questions.with_row_index().with_columns(
        fold=pl.when(writer="bank").then(fold(questions["question"])).otherwise(-1)
    )
    parts = [
        part.with_columns(audited=classify(training.filter(folds != number), part["question"]))
        for (number,), part in questions.group_by("fold")
    ]
    return pl.concat(parts).sort("index").drop("index", "fold")


def beside_verifier(splits: Iterable[pl.DataFrame], concepts: pl.DataFrame) -> dict[str, dict[str, float]]:
    """Each module's mean top-1 on the splits' `held_out` questions: of the verifier's `tests`, and of this."""
    rows = []
    for split in splits:
        for (module,), bank in split.join(concepts, on="concept_id", maintain_order="left").group_by("module"):
            if (held := bank.filter("held_out")).height:
                found = held["tests"], classify(bank.filter(~pl.col("held_out")), held["text"])
                rows.append((module, *((tests == held["concept_id"]).mean() for tests in found)))
    tops = pl.DataFrame(rows, ["module", "verifier", "tfidf_svm"], orient="row")
    return tops.group_by("module").mean().sort("module").rows_by_key("module", named=True, unique=True)
