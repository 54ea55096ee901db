"""Problems found in a user's files, gathered so that one run reports them all."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from pipeline_lib.core.messages import UserError


@dataclass
class Problems:
    most_rows: int | None = 5
    """How many rows to name for each kind of problem."""
    found: list[str] = field(default_factory=list)

    def add(self, path: Path, rows: pl.DataFrame, message: str) -> None:
        """Report each of `rows` by its `row` number. `message` may name their columns in braces."""
        shown = rows[: self.most_rows]
        self.found += [f"{path}, row {row['row']}: {message.format(**row)}" for row in shown.iter_rows(named=True)]
        if rows.height > shown.height:
            self.found.append(f"{path}: {rows.height - shown.height} more like that; `kt4eqg check` lists them.")

    def stop_if_any(self) -> None:
        if self.found:
            raise UserError("\n".join(self.found))
