"""What the readers of published data sets share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ijson
import polars as pl

from pipeline_lib.core.messages import UserError


@contextmanager
def expecting(path: Path, what: str) -> Iterator[None]:
    """Turn a parser's failure inside the block into a message about `path`."""
    try:
        yield
    except (
        ValueError,
        KeyError,
        TypeError,
        ijson.JSONError,
        pl.exceptions.PolarsError,
    ) as error:
        cause = f"it lacks {error}" if type(error) is KeyError else str(error).partition("\n")[0]
        raise UserError(f"{path} is not {what}: {cause}. Download it again, and don't re-save it.") from None


def load_json(path: Path) -> Any:
    with expecting(path, "JSON"):
        return json.loads(path.read_bytes())


def json_lines(path: Path) -> Iterator[Any]:
    with path.open("rb") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def with_options(stem: str, options: dict[str, str] | None) -> str:
    return "\n".join([stem.strip(), *(f"{letter}. {option}" for letter, option in (options or {}).items())])


def right_or_wrong(column: str) -> pl.Expr:
    """1 or 0, and null for anything else."""
    score = pl.col(column).cast(pl.Float64, strict=False)
    return pl.when(score.is_in([0.0, 1.0])).then(score).cast(pl.Int8)
