"""A tree for a course that has none, from what concepts say and how results on them move together."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from pipeline_lib.concepts.tree import unused_id
from pipeline_lib.course.tables import CONCEPTS, Course, codes, conform

Namer = Callable[[list[list[str]]], list[str | None]]
"""Names each group from its most typical members' names; None where it can't."""

MOST_LEAVES = 6  # A larger group is split.
BRANCHES = 4
MOST_LEVELS = 12


def _directions(features: sparse.csr_array, size: int, seed: int) -> NDArray[np.float64]:
    """A unit vector per row, in the matrix's `size` strongest directions; zero for an empty row."""
    if not features.count_nonzero():
        return np.zeros((features.shape[0], 1))
    *_, axes = randomized_svd(normalize(features), min(size, *features.shape), random_state=seed)
    return np.asarray(normalize(features @ axes.T))


def _wording(texts: pl.Series, seed: int) -> NDArray[np.float64]:
    """Letter n-grams need no word breaks, so Chinese works too. Digits are left out: ids say nothing."""
    texts = texts.fill_null("").str.replace_all(r"\P{L}+", " ").str.strip_chars()
    if (texts == "").all():
        return np.zeros((len(texts), 1))
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True, max_features=100_000)
    return _directions(grams.fit_transform(texts), 128, seed)


def _results(course: Course, seed: int) -> NDArray[np.float64]:
    """How each student did on a concept against the questions' averages, shrunk where answers are few."""
    cells = (
        course.responses.with_columns(surprise=pl.col("correct") - pl.col("correct").mean().over("question_id"))
        .join(course.questions.select("question_id", "concept_id"), on="question_id", maintain_order="left")
        .group_by("concept_id", "student_id")
        .agg((pl.col("surprise").sum() / (pl.len() + 3)).round(9))
    )
    rows = codes(cells["concept_id"], course.concepts["concept_id"]).to_numpy()
    columns = codes(cells["student_id"], course.students["student_id"]).to_numpy()
    shape = (course.concepts.height, course.students.height)
    return _directions(sparse.csr_array((cells["surprise"].to_numpy(), (rows, columns)), shape), 16, seed)


def _embed(course: Course, seed: int) -> NDArray[np.float64]:
    texts = course.questions.filter(~pl.col("held_out")).group_by("concept_id").agg(pl.col("text").head(20))
    concepts = course.concepts.join(texts, on="concept_id", how="left", maintain_order="left")
    about = pl.concat_str("description", pl.col("text").list.join(" "), separator=" ", ignore_nulls=True)
    views = [_wording(concepts["name"], seed), _wording(concepts.select(about).to_series(), seed)]
    return np.hstack([*views, _results(course, seed)]).round(9)


def build_tree(course: Course, seed: int, namer: Namer | None = None) -> pl.DataFrame:
    """The concepts under new inner nodes, by k-means from the top down. Pass training students only."""
    vectors = _embed(course, seed)
    names = course.concepts["name"]
    taken = set(course.concepts["concept_id"])
    parent_ids = np.empty(len(names), object)
    groups: list[tuple[str, str | None]] = []
    typical: list[list[str]] = []

    def add(members: NDArray[np.intp], parent_id: str | None, number: tuple[int, ...]) -> str:
        """Add a group and those below it. Returns the name of its most typical member."""
        group = unused_id("group " + ".".join(map(str, number)) if number else "all", taken)
        own = vectors[members]
        parent_ids[members] = group
        groups.append((group, parent_id))
        central = names[members[np.argsort(-own @ own.mean(axis=0), kind="stable")[:8]]].to_list()
        sample: list[str] = []
        typical.append(sample)
        # Thousands of concepts span many subjects, and too few branches would leave one as a ragbag.
        wanted = max(BRANCHES, round(len(members) ** (1 / 3)), min(len(members) // 50, 64))
        wanted = min(wanted, -(-len(members) // BRANCHES), len(np.unique(own, axis=0)))
        if len(members) > MOST_LEAVES and wanted > 1 and len(number) < MOST_LEVELS:
            labels = KMeans(wanted, n_init=4, random_state=seed).fit_predict(own)
            parts = [part for label in range(wanted) if len(part := members[labels == label]) > 1]
            for index, part in enumerate(sorted(parts, key=lambda part: (-len(part), part[0])), 1):
                sample.append(add(part, group, (*number, index)))
        sample += [name for name in central if name not in sample]  # First one from each part, so it spans them.
        return str(central[0])

    add(np.arange(len(names)), None, ())
    given = namer(typical[1:]) if namer else [None] * len(typical[1:])
    titles = [title or _from_members(members) for title, members in zip(given, typical[1:], strict=True)]
    inner = pl.DataFrame(groups, ["concept_id", "parent_id"], orient="row")
    inner = inner.with_columns(name=pl.Series(["All concepts", *titles]))
    leaves = course.concepts.with_columns(parent_id=pl.Series(parent_ids.tolist()))
    return pl.concat([conform(inner, CONCEPTS), leaves])


def _from_members(names: list[str]) -> str:
    return " & ".join(names) if len(names) <= 2 else f"{names[0]}, {names[1]} & more"
