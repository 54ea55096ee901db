"""A concept tree as arrays, with every parent before its children."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_lib.course.checks import inspect_hierarchy
from pipeline_lib.course.tables import CONCEPTS, conform


def unused_id(wanted: str, taken: set[str]) -> str:
    """An id for a node of ours that is none of the user's. It is added to `taken`."""
    while wanted in taken:
        wanted += "+"
    taken.add(wanted)
    return wanted


def under_one_root(concepts: pl.DataFrame) -> pl.DataFrame:
    if concepts["parent_id"].null_count() == 1:
        return concepts
    root = unused_id("all", set(concepts["concept_id"]))
    row = conform(pl.DataFrame({"concept_id": root, "name": "All concepts"}), CONCEPTS)
    return pl.concat([row, concepts.with_columns(pl.col("parent_id").fill_null(root))])


class Tree:
    """Nodes are numbered depth first from the root, which is node 0."""

    def __init__(self, concepts: pl.DataFrame) -> None:
        concepts = under_one_root(concepts).sort("concept_id")
        ids = concepts["concept_id"].to_list()
        below = defaultdict(list)
        for row, parent_id in enumerate(concepts["parent_id"]):
            below[parent_id].append(row)
        rows: list[int] = []
        parents = []
        stack = [(below[None][0], -1)]
        while stack:
            row, parent = stack.pop()
            stack += [(child, len(rows)) for child in reversed(below[ids[row]])]
            rows.append(row)
            parents.append(parent)
        self.concepts = concepts[rows]
        self.ids = self.concepts["concept_id"]
        self.names = self.concepts["name"]
        self.parent: NDArray[np.int32] = np.array(parents, np.int32)

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def leaves(self) -> NDArray[np.intp]:
        return np.setdiff1d(np.arange(len(self)), self.parent)

    @property
    def levels(self) -> int:
        return inspect_hierarchy(dict(self.concepts.select("concept_id", "parent_id").iter_rows())).levels

    def subtree(self, node: int) -> slice:
        outside = np.flatnonzero(self.parent[node + 1 :] < node)
        return slice(node, node + 1 + int(outside[0]) if len(outside) else len(self))

    def totals(self, own: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each node, the sum of `own` over its subtree."""
        totals = own.copy()
        for node in range(len(self) - 1, 0, -1):
            totals[self.parent[node]] += totals[node]
        return totals
