"""What a report is made of: sections of pictures, tables and a tree of concepts."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

Figures = Mapping[str, Any]
"""Figures as a stage's JSON holds them, nested by name. One that is undefined is left out."""

MISSING = "–"


class Table(NamedTuple):
    """A table of text, with a note on how to read it."""

    title: str
    note: str
    rows: Sequence[Mapping[str, str]]
    """Each row's cells by their headings, which are the same in every row. There is at least one row."""

    @property
    def headings(self) -> list[str]:
        return list(self.rows[0])


class Picture(NamedTuple):
    """An image that is held in its own address, so that the page needs no other file."""

    data_url: str
    caption: str


class ConceptNode(NamedTuple):
    """A concept with the class's mean mastery of it, which is None if it isn't traced."""

    name: str
    mastery: float | None
    children: list["ConceptNode"]


class Section(NamedTuple):
    """One part of the report, under a heading of its own."""

    title: str
    pictures: Sequence[Picture]
    tables: Sequence[Table] = ()
    tree: ConceptNode | None = None


def cell(figures: Figures | None, *keys: str, form: str = ".4f") -> str:
    """Format the figure that the keys lead to, or return a dash if there is none.

    A figure with a `mean` is a difference. It is shown with its sign, and with its interval if it has one.
    """
    figure: Any = figures
    for key in keys:
        if figure is not None:
            figure = figure.get(key)
    if figure is None:
        return MISSING
    if not isinstance(figure, Mapping):
        return format(figure, form)
    signed = f"+{form}"
    if "low" not in figure:
        return format(figure["mean"], signed)
    return f"{figure['mean']:{signed}} ({figure['low']:{signed}} to {figure['high']:{signed}})"


def mastery_tree(rows: pl.DataFrame) -> ConceptNode:
    """Return the root of a tree, from rows of `name, mastery` and the row of their `parent`, which comes earlier."""
    nodes: list[ConceptNode] = []
    for name, mastery, parent in rows.select("name", "mastery", "parent").iter_rows():
        node = ConceptNode(name, mastery, children=[])
        if parent >= 0:
            nodes[parent].children.append(node)
        nodes.append(node)
    return nodes[0]
