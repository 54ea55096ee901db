"""Reduce a log of answers to what KT²'s EM needs from it: the distinct patterns of answers in each subtree.

While patterns are being found, each is written as a key, which is a run of integers: its node, its counts of answers
by level and outcome, and the numbers of its children's patterns. All keys lie end to end in one list.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from pipeline_lib.tracers.kt2.inference import LEVELS, OUTCOMES, ROOT, Answers
from pipeline_lib.tracers.log import Floats, Ints

ANSWER_KINDS = LEVELS * OUTCOMES
NO_NODE = -1

# Where the counts and the children start within a key. The node comes first.
COUNTS_OFFSET = 1
CHILDREN_OFFSET = COUNTS_OFFSET + ANSWER_KINDS

# The hash is kept short enough that its product with the multiplier fits in 63 bits.
HASH_MASK = 2**42 - 1
HASH_MULTIPLIER = 1_000_003
HASH_SHIFT = 17


class Patterns(NamedTuple):
    """The answers, reduced to the distinct things that students did within a node's subtree.

    A subtree's upward message depends only on the answers in it, and the expected counts are linear in what comes
    down. So students who did the same in a subtree share one pattern, and one computation. Children come before
    their parents. Indices are unsigned, which spares Numba a check on each use.
    """

    node: Ints
    """[patterns]: the node at the top of the subtree."""
    counts: Floats
    """[patterns, levels, outcomes]: the answers on that node itself."""
    has_answers: NDArray[np.bool_]
    """[patterns]: false where the counts are sure to be zero, as on most inner nodes."""
    first_child: Ints
    """[patterns + 1]: where each pattern's part of `children` starts."""
    children: Ints
    """The patterns of each pattern's child nodes. A child with no answer in its subtree may be left out."""
    root_students: Floats
    """[patterns]: how many students have this as their pattern at the root."""


@njit(cache=True)
def find_patterns(parent: Ints, answers: Answers) -> Patterns:
    """Return the distinct patterns in `answers`. The cost follows the nodes that students reach, not the whole tree."""
    nodes = len(parent)
    rows = len(answers.node)

    # The patterns found so far. Numba infers a container's type from its entries, so the empty ones are given a dummy.
    keys = [0][:0]
    key_starts = [0]
    pattern_by_hash = {-1: -1}
    root_students = [0.0][:0]

    # The current student's counts, and the nodes that have one of their answers in the subtree.
    counts = np.zeros((nodes, ANSWER_KINDS), np.int64)
    is_reached = np.zeros(nodes, np.bool_)
    reached = np.empty(nodes, np.int64)
    reached_count = 0

    # The current student's pattern at each node, and a linked list of each node's children that have a pattern.
    pattern_at = np.full(nodes, -1)
    next_child = np.full(nodes, NO_NODE)
    next_sibling = np.full(nodes, NO_NODE)

    for row in range(rows):
        # 1. Count the answer, and mark its path to the root.
        node = answers.node[row]
        counts[node, OUTCOMES * answers.level[row] + answers.correct[row]] += 1
        while node >= ROOT and not is_reached[node]:
            is_reached[node] = True
            reached[reached_count] = node
            reached_count += 1
            node = parent[node]
        if row + 1 < rows and answers.student[row + 1] == answers.student[row]:
            continue

        # 2. After a student's last answer, write the key of each marked node, children first, and clear the node.
        reached[:reached_count].sort()
        for index in range(reached_count - 1, -1, -1):
            node = reached[index]
            is_reached[node] = False
            keys.append(node)
            for kind in range(ANSWER_KINDS):
                keys.append(counts[node, kind])
                counts[node, kind] = 0
            while next_child[node] != NO_NODE:
                child = next_child[node]
                keys.append(pattern_at[child])
                next_child[node] = next_sibling[child]

            # 3. Look the key up, and add the node to its parent's list.
            pattern_at[node] = _intern_last_key(keys, key_starts, pattern_by_hash)
            is_new = pattern_at[node] == len(root_students)
            if is_new:
                root_students.append(0.0)
            if node != ROOT:
                next_sibling[node] = next_child[parent[node]]
                next_child[parent[node]] = node
        root_students[pattern_at[ROOT]] += 1
        reached_count = 0

    return _unpack_keys(keys, key_starts, np.array(root_students))


@njit(cache=True)
def _intern_last_key(keys: list[int], key_starts: list[int], pattern_by_hash: dict[int, int]) -> int:
    """Return the pattern number of the key at the end of `keys`. The key stays there only if it is new."""
    start = key_starts[-1]
    length = len(keys) - start
    slot = 0
    for index in range(start, len(keys)):
        mixed = slot ^ (slot >> HASH_SHIFT)
        slot = (mixed * HASH_MULTIPLIER + keys[index] + 1) & HASH_MASK

    # Different keys may have one hash. The later of them takes the next free slot.
    while slot in pattern_by_hash:
        candidate = pattern_by_hash[slot]
        candidate_start = key_starts[candidate]
        is_same = key_starts[candidate + 1] - candidate_start == length
        for offset in range(length):
            is_same = is_same and keys[candidate_start + offset] == keys[start + offset]
        if is_same:
            del keys[start:]
            return candidate
        slot += 1

    pattern = len(key_starts) - 1
    pattern_by_hash[slot] = pattern
    key_starts.append(len(keys))
    return pattern


@njit(cache=True)
def _unpack_keys(keys: list[int], key_starts: list[int], root_students: Floats) -> Patterns:
    """Return the patterns that the keys describe, as arrays."""
    patterns = len(root_students)
    node = np.empty(patterns, np.uint32)
    counts = np.empty((patterns, ANSWER_KINDS))
    first_child = np.zeros(patterns + 1, np.uint64)
    children = np.empty(len(keys) - CHILDREN_OFFSET * patterns, np.uint32)
    children_written = 0
    for pattern in range(patterns):
        start = key_starts[pattern]
        node[pattern] = keys[start]
        for kind in range(ANSWER_KINDS):
            counts[pattern, kind] = keys[start + COUNTS_OFFSET + kind]
        for index in range(start + CHILDREN_OFFSET, key_starts[pattern + 1]):
            children[children_written] = keys[index]
            children_written += 1
        first_child[pattern + 1] = children_written
    has_answers = counts.sum(axis=1) > 0
    return Patterns(node, counts.reshape(patterns, LEVELS, OUTCOMES), has_answers, first_child, children, root_students)
