"""Answers as arrays, which is how every tracer sees them.

A `Catalogue` numbers a course's questions and concepts, and turns a table of responses into a `Log` of those numbers.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.messages import note
from pipeline_lib.course.tables import codes, main_rows
from pipeline_lib.questions.lookup import as_originals

Floats = NDArray[np.float64]
Ints = NDArray[np.integer]

ROWS_AT_ONCE = 500_000
"""About how many rows of a log are worked on together, which bounds the memory that a prediction takes."""

CATALOGUE_QUESTIONS = pl.Schema(dict.fromkeys(("question_id", "concept_id", "difficulty", "content_id"), pl.String))
"""What a tracer keeps of each question. With `content_id`, an answer logged under a question's text is found."""

_STUDENTS_PER_VALIDATION_STUDENT = 10
_MILLISECONDS_PER_SECOND = 1000


def spans(starts: Ints, lengths: Ints) -> NDArray[np.int64]:
    """Join the ranges that begin at `starts`. Starts [5, 20] and lengths [2, 3] give [5, 6, 20, 21, 22]."""
    starts_in_result = np.cumsum(lengths) - lengths
    return np.repeat(starts - starts_in_result, lengths) + np.arange(lengths.sum())


def _boundaries(lengths: Ints) -> NDArray[np.int64]:
    """Return where each run of these lengths starts when they lie end to end, and then where the last one ends."""
    return np.append(0, lengths.cumsum())


class Log(NamedTuple):
    """The rows of some students. Each student's rows lie together and in order: first answers, then any probes.

    A probe asks what a tracer would predict after all the answers. It is no evidence, even for a later probe.
    """

    starts: NDArray[np.int64]
    """[students + 1]: student `s` has the rows from `starts[s]` up to `starts[s + 1]`."""
    answered: NDArray[np.int64]
    """[students]: how many of the student's rows are answers."""
    item: NDArray[np.int32]
    """[rows]: the question, as the `Catalogue` numbers it."""
    correct: NDArray[np.int8]
    """[rows]: 1 for a right answer and 0 for a wrong one. For a probe it means nothing."""
    time: Floats
    """[rows]: the time in seconds since 1970, or NaN where it is unknown."""

    @property
    def student_count(self) -> int:
        return len(self.answered)

    @property
    def student(self) -> NDArray[np.int32]:
        """[rows]: the number of each row's student."""
        return np.arange(self.student_count, dtype=np.int32).repeat(np.diff(self.starts))

    def in_parts(self, probes_each: int = 0) -> Iterator["LogPart"]:
        """Yield the log in parts that fit in memory once each student gains that many probes. No student is split."""
        earlier_probes = probes_each * np.arange(self.student_count)
        part_of_student = (self.starts[:-1] + earlier_probes) // ROWS_AT_ONCE
        for part in np.unique(part_of_student):
            students = np.flatnonzero(part_of_student == part)
            yield LogPart(students, self.take(students))

    def take(self, students: Ints) -> "Log":
        """Return the log of these students, in this order. A student who is listed twice appears twice."""
        lengths = np.diff(self.starts)[students]
        rows = spans(self.starts[students], lengths)
        return Log(
            starts=_boundaries(lengths),
            answered=self.answered[students],
            item=self.item[rows],
            correct=self.correct[rows],
            time=self.time[rows],
        )

    def with_answers(self, items: Ints, correct: Ints | int) -> "Log":
        """Return the log, which must have no probes, with answers to [students, k] more items at the end of each."""
        added = (items >= 0).sum(axis=1)
        return self._with_rows(items, correct)._replace(answered=self.answered + added)

    def with_probes(self, items: Ints) -> "Log":
        """Return the log with probes of [students, k] items after each student's rows."""
        return self._with_rows(items, correct=1)

    def _with_rows(self, items: Ints, correct: Ints | int) -> "Log":
        """Add rows after each student's own, at that student's latest time. An item of -1 adds no row."""
        is_added = items >= 0
        added = is_added.sum(axis=1)
        insert_at = self.starts[1:].repeat(added)
        outcomes = np.broadcast_to(correct, items.shape)
        return Log(
            starts=self.starts + _boundaries(added),
            answered=self.answered,
            item=np.insert(self.item, insert_at, items[is_added]),
            correct=np.insert(self.correct, insert_at, outcomes[is_added]),
            time=np.insert(self.time, insert_at, self._latest_times().repeat(added)),
        )

    def _latest_times(self) -> Floats:
        """[students]: the time of each student's last row, or NaN for a student with no answers."""
        last_rows = self.starts[1:] - 1
        padded = np.append(self.time, np.nan)  # This gives even a log with no rows something at index -1.
        return np.where(self.answered > 0, padded[last_rows], np.nan)


class LogPart(NamedTuple):
    """Some of a log's students."""

    students: NDArray[np.intp]
    """Their numbers in the whole log."""
    log: Log


class Encoded(NamedTuple):
    """A table of responses as a log, with the way back to the table."""

    students: pl.Series
    """The id of each of the log's students, sorted."""
    rows: NDArray[np.intp]
    """Each of the log's rows in the table. Rows with neither a known question nor a known concept are left out."""
    log: Log


@dataclass
class Catalogue:
    """What a tracer knows of a course. It is saved with the tracer, and so holds nothing about any one student.

    Its *items* are the course's questions, followed by one unseen question for each node of the tree. An unseen
    question stands for any question on that concept that the course doesn't list, such as a generated one.
    """

    tree: Tree
    questions: pl.DataFrame
    """The columns of CATALOGUE_QUESTIONS, with a row per concept of a question, its main one first."""
    candidates: NDArray[np.intp]
    """The nodes that may be chosen for practice."""
    average: float
    """The share of right answers in training."""
    synthetic: bool
    """Whether the course's answers were made up."""

    @cached_property
    def main_questions(self) -> pl.DataFrame:
        """A row per question, with its main concept. A question's row number is its item."""
        return main_rows(self.questions)

    @property
    def first_unseen(self) -> int:
        """The item of node 0's unseen question. That of node `n` is `first_unseen + n`."""
        return self.main_questions.height

    @cached_property
    def concepts(self) -> NDArray[np.int32]:
        """[items, most concepts]: each item's nodes, the main one first, padded with -1."""
        item = codes(self.questions["question_id"], self.main_questions["question_id"])
        node = codes(self.questions["concept_id"], self.tree.ids)
        place_in_question = pl.int_range(pl.len()).over("question_id")
        column = self.questions.select(place_in_question).to_series().to_numpy()

        table = np.full((self.first_unseen + len(self.tree), column.max() + 1), -1, np.int32)
        table[item, column] = node
        table[self.first_unseen :, 0] = np.arange(len(self.tree))
        return table

    def encode(self, responses: pl.DataFrame) -> Encoded:
        """Turn a table of responses into a log, keeping the order of each student's rows.

        A row with no question only makes its student known. The columns `timestamp` and `concept_id` are optional.
        """
        item = self._items(responses)
        student_ids = responses["student_id"].unique().sort()
        student = codes(responses["student_id"], student_ids).to_numpy()

        # NumPy's stable sort is a radix sort, and so much faster, for integers of 16 bits or fewer.
        narrowest_type = np.min_scalar_type(len(student_ids))
        rows = np.argsort(student.astype(narrowest_type), kind="stable")
        rows = rows[item[rows] >= 0]

        answered = np.bincount(student[rows], minlength=len(student_ids))
        log = Log(
            starts=_boundaries(answered),
            answered=answered,
            item=item[rows],
            correct=responses["correct"].fill_null(0).to_numpy()[rows],
            time=_seconds(responses, rows),
        )
        return Encoded(student_ids, rows, log)

    def _items(self, responses: pl.DataFrame) -> NDArray[np.int32]:
        """Return each row's item, or -1 if it has none, and tell the user of questions that aren't known.

        A variant counts as its bank question. Any other unknown question counts as the unseen question of its row's
        `concept_id`, if that concept is known.
        """
        known_ids = self.main_questions["question_id"]
        item = codes(responses["question_id"], known_ids).to_numpy()
        if (item < 0).any():
            item = codes(as_originals(responses, known_ids)["question_id"], known_ids).to_numpy()
        without_question = responses["question_id"].null_count()
        unknown = int((item < 0).sum()) - without_question
        if unknown == 0:
            return item

        if "concept_id" in responses:
            node = codes(responses["concept_id"], self.tree.ids).to_numpy()
            only_concept_is_known = (item < 0) & (node >= 0)
            item = np.where(only_concept_is_known, self.first_unseen + node, item)
        unusable = int((item < 0).sum()) - without_question
        note(
            f"{unknown} answers are to questions that the model doesn't know. "
            f"{unknown - unusable} name a known concept and count as typical of it; "
            f"{unusable} are no evidence, and are predicted at the training average."
        )
        return item


def _seconds(responses: pl.DataFrame, rows: Ints) -> Floats:
    """Return the timestamps of these rows in seconds, with NaN for those that have none."""
    if "timestamp" not in responses or responses["timestamp"].count() == 0:
        return np.full(len(rows), np.nan)
    return responses["timestamp"].dt.epoch("ms").to_numpy()[rows] / _MILLISECONDS_PER_SECOND


class ValidationSplit(NamedTuple):
    """A log's students, by number and sorted, as those to fit to and those to stop early on."""

    fitting: NDArray[np.intp]
    validation: NDArray[np.intp]


def hold_out(log: Log, seed: int) -> ValidationSplit:
    """Draw a tenth of the students, rounded up, for validation. A lone student has to serve on both sides."""
    students = np.random.default_rng(seed).permutation(log.student_count)
    if len(students) == 1:
        return ValidationSplit(fitting=students, validation=students)
    size = math.ceil(len(students) / _STUDENTS_PER_VALIDATION_STUDENT)
    return ValidationSplit(fitting=np.sort(students[size:]), validation=np.sort(students[:size]))
