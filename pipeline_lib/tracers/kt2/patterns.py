"""Reduce a log of answers to what EM needs from it."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from pipeline_lib.tracers.kt2.inference import Answers
from pipeline_lib.tracers.log import Floats, Ints


class Patterns(NamedTuple):
    """The answers, reduced to the distinct things that students did within a node's subtree.

    A subtree's upward message depends only on the answers in it, and the expected counts are linear in
    what comes down. So students who did the same in a subtree share one pattern, and one computation.
    Children come before their parents. Indices are unsigned, which spares Numba a check on each use.
    """

    node: Ints
    """[patterns]"""
    counts: Floats
    """[patterns, difficulty, correct]: the answers on the node itself."""
    has_answers: NDArray[np.bool_]
    """[patterns]: false where the counts are sure to be zero, as on most inner nodes."""
    first_child: Ints
    """[patterns + 1]: where each pattern's part of `children` starts."""
    children: Ints
    students: Floats
    """[patterns]: how many students have this as their pattern at the root."""


@njit(cache=True)
def find_patterns(parent: Ints, answers: Answers) -> Patterns:
    """Rows come by student."""
    nodes = len(parent)
    own = np.zeros((nodes, 6), np.int64)
    latest_child, sibling, pattern_at = np.full((3, nodes), -1)
    touched, seen = np.empty(nodes, np.int64), np.zeros(nodes, np.bool_)
    keys = [0][:0]  # For each pattern: its node, six counts and its children.
    starts, students = [0], [0.0][:0]
    by_hash = {-1: -1}  # The entry only tells Numba the types.
    size = 0
    for row in range(len(answers.node)):
        at = answers.node[row]
        own[at, 2 * answers.level[row] + answers.correct[row]] += 1
        while at >= 0 and not seen[at]:
            seen[at], touched[size] = True, at
            at, size = parent[at], size + 1
        if row + 1 < len(answers.node) and answers.student[row + 1] == answers.student[row]:
            continue
        touched[:size].sort()
        for index in range(size - 1, -1, -1):
            at = touched[index]
            keys.append(at)
            for column in range(6):
                keys.append(own[at, column])
                own[at, column] = 0
            while latest_child[at] >= 0:
                keys.append(pattern_at[latest_child[at]])
                latest_child[at] = sibling[latest_child[at]]
            pattern_at[at], seen[at] = _intern(keys, starts, by_hash), False
            if pattern_at[at] == len(students):
                students.append(0.0)
            if at:
                sibling[at], latest_child[parent[at]] = latest_child[parent[at]], at
        students[pattern_at[0]] += 1
        size = 0

    found = len(students)
    node, counts = np.empty(found, np.uint32), np.empty((found, 3, 2))
    first_child, children = np.zeros(found + 1, np.uint64), np.empty(len(keys) - 7 * found, np.uint32)
    for pattern in range(found):
        start = starts[pattern]
        node[pattern] = keys[start]
        for column in range(6):
            counts[pattern, column // 2, column % 2] = keys[start + 1 + column]
        first_child[pattern + 1] = starts[pattern + 1] - 7 * (pattern + 1)
        for index in range(starts[pattern] - 7 * pattern, starts[pattern + 1] - 7 * (pattern + 1)):
            children[index] = keys[index + 7 * (pattern + 1)]
    return Patterns(node, counts, counts.reshape(found, 6).sum(axis=1) > 0, first_child, children, np.array(students))


@njit(cache=True)
def _intern(keys: list[int], starts: list[int], by_hash: dict[int, int]) -> int:
    """The number of the key at the end of `keys`, which stays there only if it is new."""
    start, length = starts[-1], len(keys) - starts[-1]
    digest = 0
    for index in range(start, len(keys)):
        digest = ((digest ^ digest >> 17) * 1_000_003 + keys[index] + 1) & (2**42 - 1)
    while digest in by_hash:
        other = by_hash[digest]
        same = starts[other + 1] - starts[other] == length
        for offset in range(length):
            same = same and keys[starts[other] + offset] == keys[start + offset]
        if same:
            del keys[start:]
            return other
        digest += 1
    by_hash[digest] = len(starts) - 1
    starts.append(len(keys))
    return len(starts) - 2
