"""Blend's features of a student's earlier answers: counts, streaks, gaps and how far they beat expectations.

The features are taken over the earlier answers that share a *key* with the row's question. A key is a group of
questions: those on one concept, say, or one question alone, or all of them. A row's features are written before its
own answer is looked at, and a probe adds nothing to them.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from pipeline_lib.tracers.log import Floats, Ints, Log

# An answer's surprise is its mark, 1 or 0, less the probability of a right answer that was expected.
HISTORY_FIGURES = (
    "count",  # How many earlier answers share the key.
    "pattern",  # A 1 bit, and then the marks of up to three of the latest. Right and then wrong is 0b110.
    "streak",  # The length of the current run of right answers, or minus that of wrong ones.
    "share_right",  # The share that were right, with one right and one wrong answer added.
    "relative_easiness",  # How much easier than this question they were. This one is in their mean, so it starts at 0.
    "steps_since",  # How many of the student's answers, on any key, ago the latest was.
    "seconds_since",  # How long ago the latest was, and at least SHORTEST_GAP. NaN without timestamps.
    "surprise_short",  # The sum of their surprises, fading by SHORT_DECAY with each answer on the key.
    "surprise_medium",  # The same, by MEDIUM_DECAY.
    "surprise_long",  # The same, by LONG_DECAY.
    "surprise_mean",  # The mean of their surprises, shrunk toward 0 as if two more had been no surprise.
)
"""What `histories` gives for each row."""

History = NDArray[np.void]
"""[rows] of records, with a field for each of HISTORY_FIGURES."""

SHORT_DECAY = 0.5
MEDIUM_DECAY = 0.8
LONG_DECAY = 0.95

SHORTEST_GAP = 600.0
"""In seconds. Answers are stamped when submitted, so a shorter gap would leak how long this very answer took."""

# A key with no answer yet counts as last answered at this step and time, far before any real one. Its gaps then
# grow with the row's own step and date, so the boosted decision trees can also tell those two from them.
NEVER_STEP = -10_000
NEVER_TIME = -1e10

EMPTY_PATTERN = 0b1
FULL_PATTERN_LEAD = 0b1000
PATTERN_LIMIT = 16
"""Every pattern is below this."""

_HISTORY_RECORD = np.dtype([(figure, np.float32) for figure in HISTORY_FIGURES])

# One student's running totals on one key.
_TOTALS_RECORD = np.dtype(
    [
        ("student", np.int64),
        ("count", np.int64),
        ("right", np.int64),
        ("pattern", np.int64),
        ("streak", np.int64),
        ("expected_sum", np.float64),
        ("last_step", np.int64),
        ("last_time", np.float64),
        ("surprise_short", np.float64),
        ("surprise_medium", np.float64),
        ("surprise_long", np.float64),
        ("surprise_sum", np.float64),
    ]
)


@njit(cache=True)
def histories(log: Log, keys: Ints, expected: Floats) -> History:
    """Return figures about each row's earlier answers that share a key with it.

    `keys` is [items, k], padded with -1. An answer counts toward all of its item's keys. Where there are several, the
    pattern and the two gaps are those of the first, and the other figures are means over them.
    `expected` is [rows]: the probability of a right answer that surprises are measured from.
    """
    history = np.zeros(len(log.item), _HISTORY_RECORD)
    totals_by_key = np.zeros(keys.max() + 1, _TOTALS_RECORD)
    for key in range(len(totals_by_key)):
        _reset(totals_by_key[key], -1)

    for student in range(len(log.answered)):
        first_row = log.starts[student]
        for row in range(first_row, log.starts[student + 1]):
            step = min(row - first_row, log.answered[student])  # All probes are the step after the last answer.
            is_answer = step < log.answered[student]
            figures = history[row]  # A record is a view, so writing to it writes to its array.
            key_count = 0
            for key in keys[log.item[row]]:
                if key < 0:
                    break
                totals = totals_by_key[key]
                if totals["student"] != student:  # This spares clearing every key for each student.
                    _reset(totals, student)
                if key_count == 0:
                    figures["pattern"] = totals["pattern"]
                    figures["steps_since"] = step - totals["last_step"]
                    figures["seconds_since"] = np.maximum(log.time[row] - totals["last_time"], SHORTEST_GAP)
                _add_key_figures(figures, totals, expected[row])
                key_count += 1
                if is_answer:
                    _record_answer(totals, log.correct[row], expected[row], step, log.time[row])
            if key_count > 1:
                _average_key_figures(figures, key_count)
    return history


@njit(cache=True)
def _reset(totals: np.void, student: int) -> None:
    """Give a key's totals to a student who has no answer on it yet."""
    totals["student"] = student
    totals["count"] = 0
    totals["right"] = 0
    totals["pattern"] = EMPTY_PATTERN
    totals["streak"] = 0
    totals["expected_sum"] = 0.0
    totals["last_step"] = NEVER_STEP
    totals["last_time"] = NEVER_TIME
    totals["surprise_short"] = 0.0
    totals["surprise_medium"] = 0.0
    totals["surprise_long"] = 0.0
    totals["surprise_sum"] = 0.0


@njit(cache=True)
def _record_answer(totals: np.void, correct: int, expected: float, step: int, time: float) -> None:
    """Add an answer to a key's totals."""
    pattern = totals["pattern"] * 2 + correct
    if pattern >= PATTERN_LIMIT:  # It holds four answers, so the oldest is dropped.
        pattern = FULL_PATTERN_LEAD + pattern % FULL_PATTERN_LEAD
    totals["pattern"] = pattern
    if correct:
        totals["streak"] = max(totals["streak"], 0) + 1
    else:
        totals["streak"] = min(totals["streak"], 0) - 1
    totals["count"] += 1
    totals["right"] += correct
    totals["expected_sum"] += expected
    totals["last_step"] = step
    totals["last_time"] = time
    totals["surprise_short"] = SHORT_DECAY * totals["surprise_short"] + correct - expected
    totals["surprise_medium"] = MEDIUM_DECAY * totals["surprise_medium"] + correct - expected
    totals["surprise_long"] = LONG_DECAY * totals["surprise_long"] + correct - expected
    totals["surprise_sum"] = totals["surprise_sum"] + correct - expected


@njit(cache=True)
def _add_key_figures(figures: np.void, totals: np.void, expected: float) -> None:
    """Add one key's part to those of a row's figures that are means over its keys."""
    padded_count = totals["count"] + 2
    mean_expected = (totals["expected_sum"] + expected) / (totals["count"] + 1)
    figures["count"] += totals["count"]
    figures["streak"] += totals["streak"]
    figures["share_right"] += (totals["right"] + 1) / padded_count
    figures["relative_easiness"] += mean_expected - expected
    figures["surprise_short"] += totals["surprise_short"]
    figures["surprise_medium"] += totals["surprise_medium"]
    figures["surprise_long"] += totals["surprise_long"]
    figures["surprise_mean"] += totals["surprise_sum"] / padded_count


@njit(cache=True)
def _average_key_figures(figures: np.void, key_count: int) -> None:
    """Turn the sums of `_add_key_figures` into means."""
    figures["count"] /= key_count
    figures["streak"] /= key_count
    figures["share_right"] /= key_count
    figures["relative_easiness"] /= key_count
    figures["surprise_short"] /= key_count
    figures["surprise_medium"] /= key_count
    figures["surprise_long"] /= key_count
    figures["surprise_mean"] /= key_count
