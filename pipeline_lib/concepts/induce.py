"""Build a tree for a course that has none, by clustering its concepts from the top down."""

from collections.abc import Callable, Iterator
from math import ceil
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from pipeline_lib.concepts.embedding import embed_concepts
from pipeline_lib.concepts.tree import ROOT_ID, ROOT_NAME, unused_id
from pipeline_lib.course.tables import CONCEPTS, Course

Namer = Callable[[list[list[str]]], list[str | None]]
"""From the names of each group's most typical members to a name for each group, or None where it has none to give."""

_MAX_GROUP_SIZE = 6  # A larger group is split.
_MAX_DEPTH = 12
_USUAL_BRANCHES = 4
_CONCEPTS_PER_SUBJECT = 50
_MAX_SUBJECTS = 64
_TYPICAL_MEMBERS = 8


class _Group(NamedTuple):
    """A cluster of concepts, which are given by their rows in the course's table."""

    place: tuple[int, ...]
    """Its place in the tree: (2, 1) is the first subgroup of the root's second, and () is the root."""
    members: NDArray[np.intp]
    """Every concept below it, those of its subgroups too."""
    typical: NDArray[np.intp]
    """The members that lie nearest to its centre, the nearest first."""
    subgroups: list["_Group"]


def build_tree(course: Course, seed: int, namer: Namer | None = None) -> pl.DataFrame:
    """Return a CONCEPTS table of new groups, and the course's concepts as their leaves. Pass training students only."""
    vectors = embed_concepts(course, seed)
    root = _cluster(vectors, members=np.arange(len(vectors)), place=(), seed=seed)
    groups = list(_depth_first(root))
    names = [ROOT_NAME, *_name_groups(groups[1:], course.concepts["name"], namer)]

    taken_ids = set(course.concepts["concept_id"])
    id_by_place = {group.place: unused_id(_wanted_id(group), taken_ids) for group in groups}
    group_rows = []
    parent_of_concept = np.empty(course.concepts.height, object)
    for group, name in zip(groups, names, strict=True):
        group_id = id_by_place[group.place]
        parent_id = None if group is root else id_by_place[group.place[:-1]]
        group_rows.append({"concept_id": group_id, "name": name, "parent_id": parent_id})
        parent_of_concept[group.members] = group_id  # Its subgroups come later, and take their own members over.

    leaves = course.concepts.with_columns(parent_id=pl.Series(parent_of_concept.tolist()))
    return pl.concat([pl.DataFrame(group_rows, CONCEPTS), leaves])


def _cluster(vectors: NDArray[np.float64], members: NDArray[np.intp], place: tuple[int, ...], seed: int) -> _Group:
    """Make a group of the `members`, and split it again and again until its parts are small."""
    member_vectors = vectors[members]
    closeness = member_vectors @ member_vectors.mean(axis=0)
    typical = members[np.argsort(-closeness, kind="stable")[:_TYPICAL_MEMBERS]]
    subgroups = []
    if len(members) > _MAX_GROUP_SIZE and len(place) < _MAX_DEPTH:
        for number, part in enumerate(_split(members, member_vectors, seed), 1):
            subgroups.append(_cluster(vectors, part, (*place, number), seed))
    return _Group(place, members, typical, subgroups)


def _split(members: NDArray[np.intp], member_vectors: NDArray[np.float64], seed: int) -> list[NDArray[np.intp]]:
    """Divide the members by k-means, and return the parts, largest first. A member left alone is in no part."""
    distinct_vectors = len(np.unique(member_vectors, axis=0))
    branches = min(_branches_for(len(members)), distinct_vectors)
    if branches == 1:
        return []
    labels = KMeans(branches, n_init=4, random_state=seed).fit_predict(member_vectors)
    clusters = [members[labels == label] for label in range(branches)]
    parts = [cluster for cluster in clusters if len(cluster) > 1]
    return sorted(parts, key=lambda part: (-len(part), part.min()))


def _branches_for(size: int) -> int:
    """Choose how many parts to split a group of `size` concepts into."""
    for_three_levels = round(size ** (1 / 3))
    # Thousands of concepts span many subjects, and too few branches would leave one as a ragbag.
    one_per_subject = min(size // _CONCEPTS_PER_SUBJECT, _MAX_SUBJECTS)
    wanted = max(_USUAL_BRANCHES, for_three_levels, one_per_subject)
    most_that_fill = ceil(size / _USUAL_BRANCHES)
    return min(wanted, most_that_fill)


def _depth_first(group: _Group) -> Iterator[_Group]:
    yield group
    for subgroup in group.subgroups:
        yield from _depth_first(subgroup)


def _wanted_id(group: _Group) -> str:
    """Return an id such as "group 2.1", which one of the user's concepts may already have."""
    if not group.place:
        return ROOT_ID
    return "group " + ".".join(map(str, group.place))


def _name_groups(groups: list[_Group], concept_names: pl.Series, namer: Namer | None) -> list[str]:
    """Name each group by the `namer` or, where it gives no name, after its typical members."""
    examples = [_example_names(group, concept_names) for group in groups]
    proposals = namer(examples) if namer else [None] * len(groups)
    return [proposal or _name_after(names) for proposal, names in zip(proposals, examples, strict=True)]


def _example_names(group: _Group, concept_names: pl.Series) -> list[str]:
    """List the names of a group's typical members. One from each subgroup comes first, so that the list spans them."""
    from_subgroups = [concept_names[int(subgroup.typical[0])] for subgroup in group.subgroups]
    from_whole = [name for name in concept_names[group.typical] if name not in from_subgroups]
    return from_subgroups + from_whole


def _name_after(member_names: list[str]) -> str:
    if len(member_names) <= 2:
        return " & ".join(member_names)
    first, second, *_ = member_names
    return f"{first}, {second} & more"
