"""Remember the tree that was built for a course.

Clustering is unstable: with one more week of answers it would give most concepts another parent, and everything that
was trained on the old tree would have to be trained again.
"""

from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import polars as pl

from pipeline_lib.concepts.extend import extend_tree
from pipeline_lib.concepts.shape import needs_built_tree, with_tree
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import write_json
from pipeline_lib.core.messages import note
from pipeline_lib.course.tables import CONCEPTS, Course, conform
from pipeline_lib.memory.store import TREES, Memory

if TYPE_CHECKING:
    from pipeline_lib.concepts.induce import Namer


def with_remembered_tree(
    course: Course, memory: Memory, seed: int, naming_model: str | None = None, namer: "Namer | None" = None
) -> Course:
    """Give the course its own tree if it has one. Otherwise recall the built one, or build one and remember it.

    A recalled tree takes in any new concepts and moves no others. Each seed has a tree of its own, because a tree is
    built from one seed's training students, who include another seed's test students.
    """
    if not needs_built_tree(course):
        return with_tree(course, seed)
    is_this_tree = (pl.col("seed") == seed) & pl.col("naming_model").eq_missing(pl.lit(naming_model, pl.String))

    if not memory.is_writable:
        note(f"{memory.folder} can't be written, so no change to the built tree is remembered.")
        return _recall_or_build(course, memory.read(TREES).filter(is_this_tree), seed, namer)

    with memory.locked():
        trees = memory.read(TREES)
        earlier = trees.filter(is_this_tree)
        course = _recall_or_build(course, earlier, seed, namer)
        today = conform(course.concepts.with_columns(seed=seed, naming_model=pl.lit(naming_model)), TREES.schema)
        if not today.equals(earlier):
            memory.replace(TREES, pl.concat([trees.filter(~is_this_tree), today]))
    return course


def _recall_or_build(course: Course, earlier: pl.DataFrame, seed: int, namer: "Namer | None") -> Course:
    if earlier.is_empty():
        return with_tree(course, seed, namer)
    concepts = extend_tree(course.train, earlier.select(CONCEPTS.names()), seed)
    return replace(course, concepts=Tree(concepts).concepts)


def forget_trees(memory: Memory) -> None:
    """Forget the built trees, so that the next one is built from today's answers."""
    with memory.locked():
        # DVC ignores the trees, as a stage writes them. It does see this file, and so runs that stage again.
        write_json(memory.folder / "rebuilt.json", {"time": datetime.now(UTC).isoformat()})
        memory.replace(TREES, TREES.schema.to_frame())
