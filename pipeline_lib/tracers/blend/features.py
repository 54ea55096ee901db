"""Blend's features: what other students did in the same situation, and what this student did before.

`FEATURE_NAMES` lists them all. Easiness and ability are both in log-odds of a right answer, so they add up.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from pipeline_lib.tracers.blend.ability import Ability, abilities
from pipeline_lib.tracers.blend.effects import Effect, Effects
from pipeline_lib.tracers.blend.history import HISTORY_FIGURES, PATTERN_LIMIT, History, histories
from pipeline_lib.tracers.log import Catalogue, Floats, Ints, Log

Columns = dict[str, NDArray[Any]]
"""Features by name, each as a [rows] array."""


def _names(group: str, figures: Iterable[str]) -> list[str]:
    return [f"{group}.{figure}" for figure in figures]


_RESULT_FIGURES = ("share_right", "surprise_short", "surprise_medium", "surprise_long", "surprise_mean")

FEATURE_NAMES = (
    # How easy other students found the question: the sum, and then its parts.
    "question_easiness",
    *_names("concept", Effect._fields),
    *_names("set", Effect._fields),
    *_names("item", Effect._fields),
    # How easy they found the situation, as `_situation_keys` defines each, and the sum with all of the above.
    *_names("again", Effect._fields),
    *_names("item_again", Effect._fields),
    *_names("after_item", Effect._fields),
    *_names("concept_progress", Effect._fields),
    *_names("set_progress", Effect._fields),
    *_names("after_concept", Effect._fields),
    "easiness",
    # The estimate that the trees correct, and the student's ability as a slow and a fast filter have it.
    "logit",
    *_names("slow_ability", Ability._fields),
    *_names("fast_ability", Ability._fields),
    "fast_ability.total",
    # The student's latest answers. A surprise is an answer less the probability that `logit` gave it.
    "previous_easiness",
    "previous_right",
    "surprise_1_back",
    "surprise_2_back",
    "surprise_3_back",
    # How many concepts the question has.
    "concept_count",
    # The student's results on attempts of this kind, such as a retry after a wrong answer, and on questions this easy.
    *_names("same_attempt_kind", _RESULT_FIGURES),
    *_names("same_easiness", _RESULT_FIGURES),
    # The seconds that led up to the student's last answer, and to the one before it.
    "gap_1_back",
    "gap_2_back",
    # The student's earlier answers, from all of them down to those to this very question.
    *_names("overall", HISTORY_FIGURES),
    *_names("same_topic", HISTORY_FIGURES),
    *_names("same_concept", HISTORY_FIGURES),
    *_names("same_set", HISTORY_FIGURES),
    *_names("same_item", HISTORY_FIGURES),
)
"""The columns of the feature table. Saved trees know a feature by its place here, so the order must not change."""

# The evidence at which each table's shifts are halved.
CONCEPT_SHRINKAGE = 3
SET_SHRINKAGE = 5
ITEM_SHRINKAGE = 1
SITUATION_SHRINKAGE = 6

# The variance that a skill gains per answer, in the slow and in the fast filter.
SLOW_DRIFT = 0.02
FAST_DRIFT = 0.15

ABILITY_WEIGHT = 0.8
"""How much of the slow filter's ability goes into the estimate that the trees correct."""

EASINESS_BANDS = (-0.5, 0.3, 1.2)
"""The log-odds at which questions are cut into four bands of easiness."""

COUNT_BANDS = 32
"""A count of answers has fewer binary digits than this."""

NO_ANSWER = -1
"""What a look back gives when the student has not yet answered that many questions."""

ROWS_PER_BLOCK = 2048
"""The table is filled this many rows at a time, so that the rows being written stay in the processor's cache."""


class Features(NamedTuple):
    """The trees' input for a log."""

    table: NDArray[np.float32]
    """[rows, features], in the order of FEATURE_NAMES."""
    logit: Floats
    """[rows]: the log-odds of a right answer that the trees start from."""


class _Rows:
    """A log's rows, with what is known of each one's question and a way to look back at the student's answers."""

    def __init__(self, catalogue: Catalogue, log: Log, sets: Ints) -> None:
        self.catalogue = catalogue
        self.log = log
        # The ids have 64 bits, since the keys of situations are products of them.
        self.item = log.item.astype(np.int64)
        self.concept = catalogue.concepts[log.item, 0].astype(np.int64)
        self.set = sets[log.item].astype(np.int64)

        student = log.student
        self._first_row = log.starts[student]
        self.earlier_answers = np.minimum(np.arange(len(log.item)) - self._first_row, log.answered[student])
        self.previous_item = self.look_back(self.item)
        self.previous_right = self.look_back(log.correct) == 1
        self.is_retry = self.item == self.previous_item

    def look_back(self, values: NDArray[Any], lag: int = 1) -> NDArray[Any]:
        """Return [rows]: `values` at the student's answer `lag` back, or NO_ANSWER. Probes are skipped."""
        earlier_row = np.maximum(self._first_row + self.earlier_answers - lag, 0)
        return np.where(self.earlier_answers >= lag, values[earlier_row], NO_ANSWER)


def build_features(catalogue: Catalogue, log: Log, effects: Effects, loadings: Floats, sets: Ints) -> Features:
    """Return the features of every row. `loadings` and `sets` are the items' `trait_loadings` and `question_sets`."""
    rows = _Rows(catalogue, log, sets)
    columns: Columns = {}

    # 1. How easy the question is. Its set and the item itself are judged allowing for the ability of who answered.
    average = np.full(len(log.item), np.log(catalogue.average / (1 - catalogue.average)))
    by_concept = effects.effect("concept", rows.concept, average, CONCEPT_SHRINKAGE)
    general_loading = loadings[:, :1].copy()
    rough_ability = abilities(log, catalogue.concepts, general_loading, average + by_concept.shift, SLOW_DRIFT)
    baseline = average + rough_ability.total()
    by_set = effects.effect("set", rows.set, baseline, SET_SHRINKAGE)
    by_item = effects.effect("item", rows.item, baseline, ITEM_SHRINKAGE)
    question_easiness = average + by_concept.shift + by_set.shift + by_item.shift
    columns["question_easiness"] = question_easiness
    columns |= _record_columns("concept", by_concept)
    columns |= _record_columns("set", by_set)
    columns |= _record_columns("item", by_item)

    # 2. What the student did before, at each scope from the whole course to this question.
    expected = expit(question_easiness)
    for scope, keys in _scope_keys(catalogue, sets).items():
        columns |= _history_columns(scope, histories(log, keys, expected))

    # 3. How easy the situation is: this question after that one, or this concept after these answers.
    easiness = question_easiness.copy()
    for situation, keys in _situation_keys(rows, columns).items():
        effect = effects.effect(situation, keys, baseline, SITUATION_SHRINKAGE)
        easiness += effect.shift
        columns |= _record_columns(situation, effect)
    columns["easiness"] = easiness

    # 4. How able the student is. Sets are numbered after the nodes, so that the slow filter has a skill for each.
    set_keys = sets[:, None]
    set_and_concept_keys = np.hstack([len(catalogue.tree) + set_keys, catalogue.concepts])
    slow_ability = abilities(log, set_and_concept_keys, loadings, easiness, SLOW_DRIFT)
    fast_ability = abilities(log, set_keys, loadings, easiness, FAST_DRIFT)
    logit = easiness + ABILITY_WEIGHT * slow_ability.total()
    columns["logit"] = logit
    columns |= _record_columns("slow_ability", slow_ability)
    columns |= _record_columns("fast_ability", fast_ability)
    columns["fast_ability.total"] = fast_ability.total()

    # 5. How the student has done against that estimate: lately, on attempts of this kind, and on questions this easy.
    p_right = expit(logit)
    columns |= _latest_answer_columns(rows, easiness, p_right)
    attempt_kind = _attempt_kind(rows, columns["same_item.count"])
    columns |= _history_columns("same_attempt_kind", _history_by_kind(log, attempt_kind, p_right))
    easiness_band = np.digitize(easiness, EASINESS_BANDS)
    columns |= _history_columns("same_easiness", _history_by_kind(log, easiness_band, p_right))

    columns["concept_count"] = (catalogue.concepts >= 0).sum(axis=1)[rows.item]
    return Features(_as_table(columns, len(log.item)), logit)


def _scope_keys(catalogue: Catalogue, sets: Ints) -> dict[str, Ints]:
    """Return the [items, k] keys that group answers at each scope. A topic is the parent of a main concept."""
    items = len(catalogue.concepts)
    main_concept = catalogue.concepts[:, :1]
    return {
        "overall": np.zeros((items, 1), np.int32),
        "same_topic": np.maximum(catalogue.tree.parent[main_concept], 0),  # The root is its own topic.
        "same_concept": catalogue.concepts,
        "same_set": sets[:, None],
        "same_item": np.arange(items, dtype=np.int32)[:, None],
    }


def _situation_keys(rows: _Rows, columns: Columns) -> dict[str, Ints]:
    """Return each row's key in each table of situations, in the order that the tables are fitted.

    A key packs several facts into one integer, like the digits of a number. The names and the keys are saved with a
    model. `columns` must hold the histories of the concept, the set and the item.
    """
    items = len(rows.catalogue.concepts)
    nodes = len(rows.catalogue.tree)
    again = np.where(rows.is_retry, PATTERN_LIMIT, 0) + columns["same_item.pattern"].astype(np.int64)
    concept_progress = _progress(columns["same_concept.count"], columns["same_concept.pattern"])
    set_progress = _progress(columns["same_set.count"], columns["same_set.pattern"])
    # Adding 1 turns NO_ANSWER into 0.
    item_pair = rows.item * (items + 1) + rows.previous_item + 1
    concept_pair = rows.concept * (nodes + 1) + rows.look_back(rows.concept) + 1
    return {
        # Whether the student has just answered this question, and their last answers to it.
        "again": again,
        # The same, for this question in particular.
        "item_again": rows.item * (2 * PATTERN_LIMIT) + again,
        # This question, the previous one, and whether that was answered right.
        "after_item": item_pair * 2 + rows.previous_right,
        # This concept, and the student's progress on it.
        "concept_progress": rows.concept * (COUNT_BANDS * PATTERN_LIMIT) + concept_progress,
        # This set, and the student's progress on it.
        "set_progress": rows.set * (COUNT_BANDS * PATTERN_LIMIT) + set_progress,
        # This concept, the previous one, and whether that was answered right.
        "after_concept": concept_pair * 2 + rows.previous_right,
    }


def _progress(count: NDArray[np.float32], pattern: NDArray[np.float32]) -> Ints:
    """Return a key for how many answers there have been, to a power of two, and for the last three of them."""
    count_band = np.log2(count + 1).astype(np.int64)
    return count_band * PATTERN_LIMIT + pattern.astype(np.int64)


def _attempt_kind(rows: _Rows, earlier_attempts: NDArray[np.float32]) -> Ints:
    """Return a number for each row's kind of attempt at its question."""
    first_attempt, later_return, retry_after_wrong, retry_after_right = range(4)
    retry = np.where(rows.previous_right, retry_after_right, retry_after_wrong)
    no_retry = np.where(earlier_attempts > 0, later_return, first_attempt)
    return np.where(rows.is_retry, retry, no_retry)


def _history_by_kind(log: Log, kind: Ints, expected: Floats) -> History:
    """Return `histories` of the earlier rows of the same `kind`, which belongs to a row and not to its item."""
    kinds_as_items = log._replace(item=kind.astype(np.int32))
    keys = np.arange(kind.max(initial=0) + 1, dtype=np.int32)[:, None]
    return histories(kinds_as_items, keys, expected)


def _latest_answer_columns(rows: _Rows, easiness: Floats, p_right: Floats) -> Columns:
    """Return the features that describe the student's last three answers, one by one."""
    surprise = rows.log.correct - p_right
    return {
        "previous_easiness": rows.look_back(easiness),
        "previous_right": rows.previous_right,
        "surprise_1_back": rows.look_back(surprise, 1),
        "surprise_2_back": rows.look_back(surprise, 2),
        "surprise_3_back": rows.look_back(surprise, 3),
        "gap_1_back": _gap_before(rows, 1),
        "gap_2_back": _gap_before(rows, 2),
    }


def _gap_before(rows: _Rows, lag: int) -> Floats:
    """Return the seconds between the student's answer `lag` back and the one before it, or NO_ANSWER."""
    gap = rows.look_back(rows.log.time, lag) - rows.look_back(rows.log.time, lag + 1)
    return np.where(rows.earlier_answers > lag, gap, NO_ANSWER)


def _record_columns(group: str, record: Effect | Ability) -> Columns:
    return dict(zip(_names(group, record._fields), record, strict=True))


def _history_columns(group: str, history: History) -> Columns:
    return {f"{group}.{figure}": history[figure] for figure in HISTORY_FIGURES}


def _as_table(columns: Columns, rows: int) -> NDArray[np.float32]:
    """Return [rows, features]: the columns that FEATURE_NAMES lists, in its order."""
    table = np.empty((rows, len(FEATURE_NAMES)), np.float32)
    for start in range(0, rows, ROWS_PER_BLOCK):
        block = slice(start, start + ROWS_PER_BLOCK)
        for place, name in enumerate(FEATURE_NAMES):
            table[block, place] = columns[name][block]
    return table
