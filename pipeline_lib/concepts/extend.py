"""Bring a built tree up to date with its course, without moving any concept that it already holds.

Building the tree again would regroup most concepts after only a few more answers.
"""

from collections.abc import Collection, Iterable, Mapping

import polars as pl

from pipeline_lib.concepts.tree import parents_by_id, unused_id
from pipeline_lib.course.tables import Course, codes

_BATCH_CONCEPTS = 256  # New concepts are compared with the earlier ones this many at a time, to bound the memory.


def extend_tree(course: Course, earlier: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Return the CONCEPTS table that puts the course's concepts into the groups of an earlier tree.

    `course` has concepts with no parents, and training students only. `earlier` is what `build_tree` or this function
    returned for an earlier state of it, and its groups are the rows that are some row's parent.

    - A concept that was there keeps its group, and has the name and description that the course gives it today.
    - A new concept joins the group of the most similar earlier concept, or the root if none is left.
    - A concept that has gone is dropped, and so is any group that this leaves empty. The others keep their names.
    - If a new concept has a group's id, it is the group's id that changes, since questions refer to the concept's.
    """
    is_group = pl.col("concept_id").is_in(earlier["parent_id"].drop_nulls().implode())
    groups = earlier.filter(is_group)
    earlier_group_of = parents_by_id(earlier.filter(~is_group))
    concept_ids = course.concepts["concept_id"].to_list()
    kept_ids = [concept_id for concept_id in concept_ids if concept_id in earlier_group_of]
    new_ids = [concept_id for concept_id in concept_ids if concept_id not in earlier_group_of]

    group_of = {concept_id: earlier_group_of[concept_id] for concept_id in kept_ids}
    if not kept_ids:
        root_id = groups.filter(pl.col("parent_id").is_null())["concept_id"].item()
        group_of = dict.fromkeys(new_ids, root_id)
    elif new_ids:
        for new_id, similar_id in _most_similar(course, new_ids, kept_ids, seed).items():
            group_of[new_id] = earlier_group_of[similar_id]

    occupied_ids = _with_ancestors(group_of.values(), parents_by_id(groups))
    groups = groups.filter(pl.col("concept_id").is_in(list(occupied_ids)))
    leaves = course.concepts.with_columns(parent_id=pl.Series([group_of[concept_id] for concept_id in concept_ids]))

    changed_ids = _ids_to_change(groups["concept_id"].to_list(), concept_ids)
    groups = groups.with_columns(pl.col("concept_id", "parent_id").replace(changed_ids))
    leaves = leaves.with_columns(pl.col("parent_id").replace(changed_ids))
    return pl.concat([groups, leaves])


def _most_similar(course: Course, new_ids: list[str], kept_ids: list[str], seed: int) -> dict[str, str]:
    """Map each new concept to the kept concept that is most like it, or to the first of several that tie.

    Similarity is the dot product, which sums the cosines of the embedding's views. So a view that a new concept lacks,
    such as its results before anyone has answered, favours nobody.
    """
    from pipeline_lib.concepts.embedding import embed_concepts  # scikit-learn takes a second to import.

    vectors = embed_concepts(course, seed)
    new_vectors = vectors[codes(pl.Series(new_ids), course.concepts["concept_id"]).to_numpy()]
    kept_vectors = vectors[codes(pl.Series(kept_ids), course.concepts["concept_id"]).to_numpy()]
    similar_ids = []
    for start in range(0, len(new_ids), _BATCH_CONCEPTS):
        similarities = new_vectors[start : start + _BATCH_CONCEPTS] @ kept_vectors.T
        similar_ids += [kept_ids[position] for position in similarities.argmax(axis=1)]
    return dict(zip(new_ids, similar_ids, strict=True))


def _with_ancestors(group_ids: Iterable[str | None], parent_of: Mapping[str, str | None]) -> set[str]:
    """Return these groups and every group above them."""
    found = set()
    for group_id in group_ids:
        while group_id is not None and group_id not in found:
            found.add(group_id)
            group_id = parent_of[group_id]
    return found


def _ids_to_change(group_ids: Collection[str], concept_ids: Collection[str]) -> dict[str, str]:
    """Map each group's id that is also a concept's to an id that is neither."""
    taken_ids = {*group_ids, *concept_ids}
    colliding_ids = sorted(set(group_ids) & set(concept_ids))
    return {group_id: unused_id(group_id, taken_ids) for group_id in colliding_ids}
