"""Give a course a tree: its own if it has one, else a built one."""

from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from pipeline_lib.concepts.tree import Tree
from pipeline_lib.course.tables import Course

if TYPE_CHECKING:
    from pipeline_lib.concepts.induce import Namer


def with_tree(course: Course, seed: int, namer: "Namer | None" = None) -> Course:
    concepts = course.concepts
    if concepts["parent_id"].is_null().all() and concepts.height > 1:
        from pipeline_lib.concepts.induce import build_tree  # scikit-learn takes a second to import.

        concepts = build_tree(course.train, seed, namer)
    return replace(course, concepts=Tree(concepts).concepts)


def flattened(course: Course) -> Course:
    """The concepts that have questions, side by side under one root: what a tree has to beat."""
    asked = course.concepts.filter(pl.col("concept_id").is_in(course.questions["concept_id"].implode()))
    return replace(course, concepts=asked.with_columns(parent_id=pl.lit(None, pl.String)))
