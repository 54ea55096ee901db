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
    if count > LIMITS[what]:
        raise UserError(f"{where} has {count:,} {what}, and the limit is {LIMITS[what]:,}. Split or shorten it.")


class Hierarchy(NamedTuple):
    levels: int
    cycles: list[list[str]]


def inspect_hierarchy(parents: Mapping[str, str | None]) -> Hierarchy:
    """Walk up from every concept, passing each just once. An unknown parent ends a walk."""
    depth: dict[str | None, int] = {}
    cycles = []
    for start in parents:
        trail: dict[str, None] = {}
        node: str | None = start
        while node is not None and node in parents and node not in depth and node not in trail:
            trail[node] = None
            node = parents[node]
        if node in trail:
            cycles.append(list(trail)[list(trail).index(node) :])
        for level, member in enumerate(reversed(trail), depth.get(node, 0) + 1):
            depth[member] = 0 if node in trail else level
    return Hierarchy(max(depth.values(), default=0), cycles)
