"""Give a course a tree: its own if it has one, and else a built one."""

from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from pipeline_lib.concepts.tree import Tree
from pipeline_lib.course.tables import Course

if TYPE_CHECKING:
    from pipeline_lib.concepts.induce import Namer


def needs_built_tree(course: Course) -> bool:
    """Whether the course has several concepts, and none of them has a parent."""
    return course.concepts.height > 1 and course.concepts["parent_id"].is_null().all()


def with_tree(course: Course, seed: int, namer: "Namer | None" = None) -> Course:
    """Return the course with its concepts under one root, in `Tree`'s order. Test students never shape the tree."""
    concepts = course.concepts
    if needs_built_tree(course):
        from pipeline_lib.concepts.induce import build_tree  # scikit-learn takes a second to import.

        concepts = build_tree(course.train, seed, namer)
    return replace(course, concepts=Tree(concepts).concepts)


def flattened(course: Course) -> Course:
    """Keep only the concepts that have questions, side by side with no parents. This is what a tree has to beat."""
    has_questions = pl.col("concept_id").is_in(course.questions["concept_id"].implode())
    concepts = course.concepts.filter(has_questions).with_columns(parent_id=pl.lit(None, pl.String))
    return replace(course, concepts=concepts)
