"""Recognise the columns that we want in a table's header, wherever it stands and however it is spelled."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import polars as pl

MAX_HEADER_ROW = 50
"""How far down a header may be, below a title or notes."""

ALIASES = {
    "student_id": ("student", "userid", "learnerid"),
    "question_id": ("problemid", "itemid"),
    "concept_id": ("concept", "skillid", "skill", "objectiveid"),
    "correct": ("iscorrect",),
    "timestamp": ("datetime", "date"),
    "parent_id": ("parent",),
    "text": ("questiontext",),
    "name": ("conceptname",),
}
"""The other headings that each of our columns is found under, in order of preference."""


def normalise_heading(heading: object) -> str:
    """Drop case, spaces and punctuation, so that "Student ID" matches `student_id`."""
    return re.sub(r"[\W_]+", "", str(heading or "")).casefold()


class Grid(NamedTuple):
    """A table as its file holds it, before any column is chosen."""

    header: Sequence[object]
    cells: pl.DataFrame
    """The rows below the header. Columns are taken by position, since headings may be blank or repeat."""
    first_row: int
    """The number that messages give to the first row of `cells`."""

    @classmethod
    def below_header(cls, header: Sequence[object], rows: pl.DataFrame, header_index: int) -> "Grid":
        """Take what follows the header in all of a file's `rows`, and number it from 1, as a spreadsheet does."""
        start = header_index + 1
        return cls(header, rows[start:], first_row=start + 1)


class HeaderMatch(NamedTuple):
    """The row of a table that looks most like its header."""

    row_index: int
    required_found: int
    """How many of the required columns that row names."""


@dataclass(frozen=True)
class Columns:
    """The columns to read from a table, by our names for them."""

    required: Sequence[str]
    optional: Sequence[str]
    renamed: Mapping[str, str]
    """From our name for a column to the user's."""

    def find(self, header: Sequence[object]) -> dict[str, list[int]]:
        """Map each column that the header holds to its positions, of which a repeated heading has several.

        A column is sought under the user's name for it, then under ours, then under its aliases.
        """
        headings = [normalise_heading(cell) for cell in header]
        found = {}
        for column in (*self.required, *self.optional):
            names = (self.renamed.get(column, column), column, *ALIASES.get(column, ()))
            for name in map(normalise_heading, names):
                if name in headings:
                    found[column] = [position for position, heading in enumerate(headings) if heading == name]
                    break
        return found

    def best_header(self, rows: Iterable[Sequence[object]]) -> HeaderMatch:
        """Find the first of a table's top rows that names the most required columns."""
        best = HeaderMatch(row_index=0, required_found=0)
        for row_index, row in enumerate(islice(rows, MAX_HEADER_ROW)):
            required_found = len(self.find(row).keys() & set(self.required))
            if required_found > best.required_found:
                best = HeaderMatch(row_index, required_found)
        return best

    def all_required_in(self, match: HeaderMatch) -> bool:
        return match.required_found == len(self.required)
