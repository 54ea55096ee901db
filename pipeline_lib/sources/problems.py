"""Gather the problems in a user's files, so that one run reports them all."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from pipeline_lib.core.messages import UserError


@dataclass
class Problems:
    """The problems found so far, each as a line that names its file and row."""

    most_rows: int | None = 5
    """How many rows to name for each kind of problem. None names them all."""
    found: list[str] = field(default_factory=list)

    def add(self, path: Path, rows: pl.DataFrame, message: str) -> None:
        """Record a problem for each of `rows`, by its `row` number. `message` may name their columns in braces."""
        shown = rows[: self.most_rows]
        for row in shown.iter_rows(named=True):
            self.found.append(f"{path}, row {row['row']}: {message.format(**row)}")
        not_shown = rows.height - shown.height
        if not_shown:
            self.found.append(f"{path}: {not_shown} more like that; `kt4eqg check` lists them.")

    def stop_if_any(self) -> None:
        """Raise one error that lists every problem, if there are any."""
        if self.found:
            raise UserError("\n".join(self.found))
