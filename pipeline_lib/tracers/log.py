"""Answers as arrays, which is how every tracer sees them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.messages import note
from pipeline_lib.course.tables import codes

Floats = NDArray[np.float64]
Ints = NDArray[np.integer]
ROWS_AT_ONCE = 500_000


def spans(starts: Ints, lengths: Ints) -> NDArray[np.int64]:
    """The ranges from each start, one after another."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


class Log(NamedTuple):
    """Each student's rows, together and in order: first their answers, then any probes.

    A probe asks what a tracer would predict after all the answers. It is no evidence, even for a later probe.
    """

    starts: NDArray[np.int64]
    """[students + 1]"""
    answered: NDArray[np.int64]
    """[students]: how many of the rows are answers."""
    item: NDArray[np.int32]
    correct: NDArray[np.int8]
    time: Floats
    """Seconds, or NaN."""

    @property
    def student(self) -> NDArray[np.int32]:
        return np.arange(len(self.answered), dtype=np.int32).repeat(np.diff(self.starts))

    def in_parts(self, probes: int = 0) -> Iterator[tuple[NDArray[np.intp], "Log"]]:
        """Students and their log, in parts small enough for memory once each student gains `probes` rows."""
        part = (self.starts[:-1] + probes * np.arange(len(self.answered))) // ROWS_AT_ONCE
        for number in np.unique(part):
            yield (students := np.flatnonzero(part == number)), self.take(students)

    def take(self, students: Ints) -> "Log":
        lengths = np.diff(self.starts)[students]
        rows = spans(self.starts[students], lengths)
        return Log(
            np.append(0, lengths.cumsum()),
            self.answered[students],
            self.item[rows],
            self.correct[rows],
            self.time[rows],
        )

    def extended(self, items: Ints, answered: bool, correct: Ints | int = 1) -> "Log":
        """With [students, k] more rows, as answers or as probes, at each student's latest time. -1 adds none."""
        added = (items >= 0).sum(axis=1)
        places = self.starts[1:].repeat(added)
        latest = np.where(self.answered > 0, np.append(self.time, np.nan)[self.starts[1:] - 1], np.nan)
        return Log(
            self.starts + np.append(0, added.cumsum()),
            self.answered + added * answered,
            np.insert(self.item, places, items[items >= 0]),
            np.insert(self.correct, places, np.broadcast_to(correct, items.shape)[items >= 0]),
            np.insert(self.time, places, latest.repeat(added)),
        )


class Encoded(NamedTuple):
    students: pl.Series
    rows: NDArray[np.intp]
    """Each of the log's rows in the table. Rows with neither a known question nor a known concept are left out."""
    log: Log


@dataclass
class Catalogue:
    """What a tracer knows of a course. Its items are the questions, then one unseen question per node of the tree."""

    tree: Tree
    questions: pl.DataFrame
    """`question_id, concept_id, difficulty`: a row per concept of a question, its main one first."""
    candidates: NDArray[np.intp]
    """The nodes that may be chosen for practice."""
    average: float
    """The share of right answers in training."""
    synthetic: bool
    students: pl.Series
    """A digest of each training student's id."""

    @cached_property
    def main_questions(self) -> pl.DataFrame:
        return self.questions.unique("question_id", keep="first", maintain_order=True)

    @property
    def first_unseen(self) -> int:
        """The item of node 0."""
        return self.main_questions.height

    @cached_property
    def concepts(self) -> NDArray[np.int32]:
        """[items, most concepts]: each item's nodes, the main one first, padded with -1."""
        place = self.questions.select(pl.int_range(pl.len()).over("question_id")).to_series().to_numpy()
        table = np.full((self.first_unseen + len(self.tree), place.max() + 1), -1, np.int32)
        question = codes(self.questions["question_id"], self.main_questions["question_id"])
        table[question, place] = codes(self.questions["concept_id"], self.tree.ids)
        table[self.first_unseen :, 0] = np.arange(len(self.tree))
        return table

    def encode(self, responses: pl.DataFrame) -> Encoded:
        """A row with no question only makes its student known."""
        students = responses["student_id"].unique().sort()
        item = codes(responses["question_id"], self.main_questions["question_id"]).to_numpy()
        if new := int((item < 0).sum()) - (blank := responses["question_id"].null_count()):
            if "concept_id" in responses:
                node = codes(responses["concept_id"], self.tree.ids).to_numpy()
                item = np.where((item < 0) & (node >= 0), self.first_unseen + node, item)
            lost = int((item < 0).sum()) - blank
            note(
                f"{new} answers are to questions that the model doesn't know. {new - lost} name a known concept and "
                f"count as typical of it; {lost} are no evidence, and are predicted at the training average."
            )
        student = codes(responses["student_id"], students).to_numpy()
        rows = np.argsort(student.astype(np.min_scalar_type(len(students))), kind="stable")
        rows = rows[item[rows] >= 0]
        lengths = np.bincount(student[rows], minlength=len(students))
        time = np.full(len(rows), np.nan)
        if "timestamp" in responses and responses["timestamp"].count():
            time = responses["timestamp"].dt.epoch("ms").to_numpy()[rows] / 1000
        correct = responses["correct"].fill_null(0).to_numpy()
        log = Log(np.append(0, lengths.cumsum()), lengths, item[rows], correct[rows], time)
        return Encoded(students, rows, log)


def hold_out(log: Log, seed: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Students to fit to, and a tenth to stop on. A lone student has to serve as both."""
    students = np.random.default_rng(seed).permutation(len(log.answered))
    checking = students[: -(-len(students) // 10)]
    return np.sort(students[len(checking) :]) if len(students) > 1 else students, np.sort(checking)
