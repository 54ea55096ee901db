"""Cut a tree down to leaves that have enough questions, as KT²'s authors do.

Only the bank's questions are counted, so that answers to new questions never change the tree.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import NonNegativeInt

from pipeline_lib.concepts.tree import ROOT, Tree, unused_id
from pipeline_lib.core.messages import note
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import Course, codes

# The authors merge leaves of up to 20 of XES3G5M's 7,600 questions. A smaller bank gets a threshold in proportion.
_AUTHORS_THRESHOLD = 20
_AUTHORS_BANK_SIZE = 7_600
_NAMES_SHOWN = 3


class TreeSettings(Settings):
    """The `tree` section of `params.yaml`."""

    prune: bool
    merge_threshold: NonNegativeInt | None
    """Sibling leaves with this many questions or fewer are merged. None sets it by the size of the bank."""
    naming_model: str | None
    """The language model that names the groups of a built tree. None names them after their members."""


def pruned(course: Course, settings: TreeSettings) -> Course:
    """Drop the empty branches and merge the small leaves, if the settings ask for pruning."""
    if not settings.prune:
        return course
    threshold = settings.merge_threshold
    if threshold is None:
        in_proportion = _AUTHORS_THRESHOLD * course.bank_questions.height // _AUTHORS_BANK_SIZE
        threshold = min(_AUTHORS_THRESHOLD, in_proportion)
    without_empty = drop_empty(course)
    merged = merge_small(without_empty, threshold)
    note(
        f"Of {course.concepts.height} nodes, {without_empty.concepts.height} hold a question's main concept. "
        f"Merging sibling leaves of {threshold} questions or fewer leaves {merged.concepts.height}."
    )
    return merged


def question_counts(course: Course, tree: Tree) -> NDArray[np.int64]:
    """Count, for each node, the bank questions whose main concept is in its subtree."""
    nodes = codes(course.bank_questions["concept_id"], tree.ids).to_numpy()
    return tree.totals(np.bincount(nodes, minlength=len(tree)))


def restricted_to(course: Course, concepts: pl.DataFrame) -> Course:
    """Keep only these concepts, the questions whose main concept is one of them, and the answers to those."""
    is_kept = pl.col("concept_id").is_in(concepts["concept_id"].implode())
    main_concept_is_kept = is_kept.first().over("question_id")
    questions = course.questions.filter(is_kept, main_concept_is_kept)
    responses = course.responses
    lost_a_question = questions["question_id"].n_unique() < course.questions["question_id"].n_unique()
    if lost_a_question:  # There may be millions of answers, so they are filtered only when they have to be.
        responses = responses.filter(pl.col("question_id").is_in(questions["question_id"].implode()))
    return replace(course, concepts=concepts, questions=questions, responses=responses)


def drop_empty(course: Course) -> Course:
    """Drop the branches that hold no bank question's main concept.

    A question from outside the bank whose main concept is dropped has no place left, so it goes too, with its answers.
    """
    tree = Tree(course.concepts)
    return restricted_to(course, tree.concepts.filter(question_counts(course, tree) > 0))


def merge_small(course: Course, threshold: int) -> Course:
    """Merge sibling leaves of `threshold` questions or fewer, from the bottom up.

    They merge into their parent if it has no other child, and else into one new leaf. The highest fork keeps its
    children, since a tree with one leaf leaves nothing to choose.
    """
    tree = Tree(course.concepts)
    counts = question_counts(course, tree)
    children = _children(tree)
    forks = (node for node in range(len(tree)) if len(children[node]) > 1)
    highest_fork = next(forks, ROOT)

    rows = dict(enumerate(tree.concepts.iter_rows(named=True)))
    taken_ids = set(tree.ids)
    merged_into: dict[str, str] = {}
    for parent in reversed(range(len(tree))):
        small_leaves = [child for child in children[parent] if not children[child] and counts[child] <= threshold]
        all_are_small = len(small_leaves) == len(children[parent])
        if all_are_small and parent > highest_fork:
            for leaf in small_leaves:
                merged_into[rows.pop(leaf)["concept_id"]] = rows[parent]["concept_id"]
            children[parent] = []
        elif not all_are_small and len(small_leaves) > 1:
            largest_first = sorted(small_leaves, key=lambda leaf: -counts[leaf])
            members = [rows.pop(leaf) for leaf in largest_first]
            new_leaf = _merged_leaf(members, taken_ids)
            rows[small_leaves[0]] = new_leaf
            for member in members:
                merged_into[member["concept_id"]] = new_leaf["concept_id"]

    concepts = pl.DataFrame(list(rows.values()), course.concepts.schema)
    questions = course.questions.with_columns(pl.col("concept_id").replace(_final_targets(merged_into)))
    questions = questions.unique(["question_id", "concept_id"], keep="first", maintain_order=True)
    return replace(course, concepts=concepts, questions=questions)


def _children(tree: Tree) -> list[list[int]]:
    """List each node's children."""
    children: list[list[int]] = [[] for _ in range(len(tree))]
    for node in range(ROOT + 1, len(tree)):
        children[tree.parent[node]].append(node)
    return children


def _merged_leaf(members: list[dict[str, Any]], taken_ids: set[str]) -> dict[str, Any]:
    """Make the CONCEPTS row that replaces the rows of several siblings, which are given largest first."""
    names = [member["name"] for member in members[:_NAMES_SHOWN]]
    if len(members) > _NAMES_SHOWN:
        names.append("…")
    largest = members[0]
    concept_id = unused_id(largest["concept_id"], taken_ids)
    return {**largest, "concept_id": concept_id, "name": " / ".join(names), "description": None}


def _final_targets(merged_into: dict[str, str]) -> dict[str, str]:
    """Follow each chain of merges to its end. `merged_into` is in the order in which the merges were made."""
    final: dict[str, str] = {}
    for concept_id, target in reversed(merged_into.items()):
        final[concept_id] = final.get(target, target)
    return final
