"""Cut a tree down to leaves that have enough questions, as KT²'s authors do."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import NonNegativeInt

from pipeline_lib.concepts.tree import Tree, unused_id
from pipeline_lib.core.messages import note
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import Course, codes


class TreeSettings(Settings):
    prune: bool
    merge_threshold: NonNegativeInt | None
    naming_model: str | None


def pruned(course: Course, settings: TreeSettings) -> Course:
    if not settings.prune:
        return course
    threshold = settings.merge_threshold
    if threshold is None:  # The authors' 20 for XES3G5M's 7,600 questions, and less for a smaller bank.
        threshold = min(20, course.main_questions.height // 380)
    kept = drop_empty(course)
    merged = merge_small(kept, threshold)
    note(
        f"Of {course.concepts.height} nodes, {kept.concepts.height} hold a question's main concept. "
        f"Merging sibling leaves of {threshold} questions or fewer leaves {merged.concepts.height}."
    )
    return merged


def question_counts(course: Course, tree: Tree) -> NDArray[np.int64]:
    """For each node, the questions whose main concept is in its subtree."""
    nodes = codes(course.main_questions["concept_id"], tree.ids).to_numpy()
    return tree.totals(np.bincount(nodes, minlength=len(tree)))


def drop_empty(course: Course) -> Course:
    """Without the branches that hold no question's main concept."""
    tree = Tree(course.concepts)
    concepts = tree.concepts.filter(question_counts(course, tree) > 0)
    questions = course.questions.filter(pl.col("concept_id").is_in(concepts["concept_id"].implode()))
    return replace(course, concepts=concepts, questions=questions)


def merge_small(course: Course, threshold: int) -> Course:
    """Merge sibling leaves of `threshold` questions or fewer: into their parent if it has no other child.

    The highest fork keeps its children, since a tree with one leaf leaves nothing to choose.
    """
    tree = Tree(course.concepts)
    counts = question_counts(course, tree)
    rows = dict(enumerate(tree.concepts.iter_rows(named=True)))
    children: list[list[int]] = [[] for _ in rows]
    for node in range(1, len(tree)):
        children[tree.parent[node]].append(node)
    fork = next((node for node, below in enumerate(children) if len(below) > 1), 0)
    taken = set(tree.ids)
    moved: dict[str, str] = {}
    for parent in range(len(tree) - 1, -1, -1):
        small = [child for child in children[parent] if not children[child] and counts[child] <= threshold]
        if len(small) == len(children[parent]):
            if parent <= fork:
                continue
            children[parent] = []
            moved |= {rows.pop(child)["concept_id"]: rows[parent]["concept_id"] for child in small}
        elif len(small) > 1:
            members = [rows.pop(child) for child in sorted(small, key=lambda child: -counts[child])]
            merged = unused_id(members[0]["concept_id"], taken)
            name = " / ".join(member["name"] for member in members[:3]) + (" / …" if len(small) > 3 else "")
            rows[small[0]] = members[0] | {"concept_id": merged, "name": name, "description": None}
            moved |= {member["concept_id"]: merged for member in members}
    for old in reversed(moved):  # Higher merges came later, so each chain resolves in one look-up.
        moved[old] = moved.get(moved[old], moved[old])
    questions = course.questions.with_columns(pl.col("concept_id").replace(moved))
    return replace(
        course,
        concepts=pl.DataFrame(list(rows.values()), course.concepts.schema),
        questions=questions.unique(["question_id", "concept_id"], keep="first", maintain_order=True),
    )
