"""What makes a course unusable: sizes beyond our limits, and a hierarchy that is no tree."""

from collections.abc import Mapping
from typing import NamedTuple

from pipeline_lib.core.messages import UserError

LIMITS = {
    "answers": 50_000_000,
    "concepts": 100_000,
    "levels in the tree": 64,
    "characters in a cell": 100_000,
}


def check_limit(what: str, count: int, where: object) -> None:
    """Refuse a `count` above `LIMITS[what]`. `where` is the message's subject, such as a path or "The course"."""
    if count > LIMITS[what]:
        raise UserError(f"{where} has {count:,} {what}, and the limit is {LIMITS[what]:,}. Split or shorten it.")


class Hierarchy(NamedTuple):
    """The shape of the concepts' links to their parents."""

    levels: int
    """The number of concepts on the longest path down from a root. It means little if there are cycles."""
    cycles: list[list[str]]
    """The ids in each cycle, with each concept followed by its parent."""


def inspect_hierarchy(parents: Mapping[str, str | None]) -> Hierarchy:
    """Measure a map from each concept to its parent, in linear time. A concept with an unknown parent is a root."""
    level_of: dict[str | None, int] = {}
    cycles = []
    for start in parents:
        # Walk up until the path leaves the map, meets a concept of an earlier walk, or meets itself.
        position_in_path: dict[str, int] = {}
        concept: str | None = start
        while concept is not None and concept in parents:
            if concept in level_of or concept in position_in_path:
                break
            position_in_path[concept] = len(position_in_path)
            concept = parents[concept]

        path = list(position_in_path)
        if concept in position_in_path:
            cycles.append(path[position_in_path[concept] :])
            level_of.update(dict.fromkeys(path, 0))
        else:
            top_level = level_of.get(concept, 0) + 1
            for level, member in enumerate(reversed(path), top_level):
                level_of[member] = level
    return Hierarchy(levels=max(level_of.values(), default=0), cycles=cycles)
