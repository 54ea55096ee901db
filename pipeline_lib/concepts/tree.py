"""A concept tree as arrays, with every parent before its children."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_lib.course.limits import inspect_hierarchy
from pipeline_lib.course.tables import CONCEPTS, conform

ROOT = 0
"""The root's node number."""
ROOT_ID = "all"
ROOT_NAME = "All concepts"
"""The id and the name of a root that we add."""

_NO_PARENT = -1


def unused_id(wanted: str, taken: set[str]) -> str:
    """Return an id for a node of ours, with as many `+` as keep it apart from those `taken`, and add it to them."""
    while wanted in taken:
        wanted += "+"
    taken.add(wanted)
    return wanted


def parents_by_id(concepts: pl.DataFrame) -> dict[str, str | None]:
    """Map each concept's id to its parent's, or to None for a root."""
    return dict(concepts.select("concept_id", "parent_id").iter_rows())


def _under_one_root(concepts: pl.DataFrame) -> pl.DataFrame:
    """Add a root above the concepts that have no parent, unless there is exactly one."""
    if concepts["parent_id"].null_count() == 1:
        return concepts
    root_id = unused_id(ROOT_ID, set(concepts["concept_id"]))
    root = conform(pl.DataFrame({"concept_id": root_id, "name": ROOT_NAME}), CONCEPTS)
    return pl.concat([root, concepts.with_columns(pl.col("parent_id").fill_null(root_id))])


class Tree:
    """Concepts under one root, as nodes that are numbered depth first, with siblings in the order of their ids.

    So the root is node 0, a subtree is a run of consecutive nodes, and the order of the given rows doesn't matter.
    `concepts`, `ids`, `names` and `parent` each have an entry per node. The root's `parent` is -1.
    """

    def __init__(self, concepts: pl.DataFrame) -> None:
        concepts = _under_one_root(concepts).sort("concept_id")
        ids = concepts["concept_id"].to_list()
        rows_by_parent_id = defaultdict(list)
        for row, parent_id in enumerate(concepts["parent_id"]):
            rows_by_parent_id[parent_id].append(row)
        (root_row,) = rows_by_parent_id[None]

        row_of_node: list[int] = []
        parent_of_node = []
        to_visit = [(root_row, _NO_PARENT)]
        while to_visit:
            row, parent = to_visit.pop()
            node = len(row_of_node)
            row_of_node.append(row)
            parent_of_node.append(parent)
            child_rows = rows_by_parent_id[ids[row]]
            to_visit += [(child_row, node) for child_row in reversed(child_rows)]

        self.concepts = concepts[row_of_node]
        self.ids = self.concepts["concept_id"]
        self.names = self.concepts["name"]
        self.parent: NDArray[np.int32] = np.array(parent_of_node, np.int32)

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def leaves(self) -> NDArray[np.intp]:
        """The nodes that have no children, in order."""
        return np.setdiff1d(np.arange(len(self)), self.parent)

    @property
    def levels(self) -> int:
        """The number of nodes on the longest path down from the root."""
        return inspect_hierarchy(parents_by_id(self.concepts)).levels

    def subtree(self, node: int) -> slice:
        """Return the run of nodes that holds `node` and its descendants."""
        after_node = node + 1
        # The subtree ends at the first later node that hangs from one of `node`'s ancestors.
        offsets_outside = np.flatnonzero(self.parent[after_node:] < node)
        if len(offsets_outside) == 0:
            return slice(node, len(self))
        return slice(node, after_node + int(offsets_outside[0]))

    def totals(self, own: NDArray[np.int64]) -> NDArray[np.int64]:
        """Given a count for each node, return for each node the sum over its subtree."""
        totals = own.copy()
        for node in reversed(range(ROOT + 1, len(self))):
            totals[self.parent[node]] += totals[node]
        return totals
