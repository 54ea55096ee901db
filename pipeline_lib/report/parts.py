"""What a report is made of."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl


class Table(NamedTuple):
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Picture(NamedTuple):
    source: str
    caption: str


class Section(NamedTuple):
    title: str
    figures: Sequence[Picture]
    tables: Sequence[Table] = ()
    tree: Sequence[dict[str, Any]] = ()


def cell(figures: Any, *keys: str, form: str = ".4f") -> str:
    """The figure under `keys`, with its interval if it has one, or a dash."""
    for key in keys:
        figures = figures.get(key) if figures else None
    if isinstance(figures, dict):
        spread = f" ({figures['low']:+{form}} to {figures['high']:+{form}})" if "low" in figures else ""
        return f"{figures['mean']:+{form}}{spread}"
    return "–" if figures is None else f"{figures:{form}}"


def nested(nodes: pl.DataFrame) -> list[dict[str, Any]]:
    """From rows with a `parent` that comes before them, to the root with its `children`."""
    rows: list[dict[str, Any]] = [row | {"children": []} for row in nodes.to_dicts()]
    for row in rows[1:]:
        rows[row["parent"]]["children"].append(row)
    return rows[:1]
