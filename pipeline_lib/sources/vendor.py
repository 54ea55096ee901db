"""What the readers of published data sets share."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ijson
import polars as pl

from pipeline_lib.core.messages import UserError
from pipeline_lib.sources.reading import Tally

_PARSING_ERRORS = (ValueError, KeyError, TypeError, ijson.JSONError, pl.exceptions.PolarsError)


@contextmanager
def expecting(path: Path, what: str) -> Iterator[None]:
    """Turn a parser's failure inside the block into a message that `path` is not `what` it should be."""
    try:
        yield
    except _PARSING_ERRORS as error:
        first_line = str(error).partition("\n")[0]
        cause = f"it lacks {error}" if type(error) is KeyError else first_line
        raise UserError(f"{path} is not {what}: {cause}. Download it again, and don't re-save it.") from None


def load_json(path: Path) -> Any:
    with expecting(path, "JSON"):
        return json.loads(path.read_bytes())


def json_lines(path: Path) -> Iterator[Any]:
    """Yield the JSON value on each line that isn't blank."""
    with path.open("rb") as lines:
        for line in lines:
            if line.strip():
                yield json.loads(line)


def with_options(stem: str, options: Mapping[str, str] | None) -> str:
    """Return a question's text: its stem, then a line such as "A. 12" for each option that it has."""
    option_lines = [f"{letter}. {option}" for letter, option in (options or {}).items()]
    return "\n".join([stem.strip(), *option_lines])


def right_or_wrong(column: str) -> pl.Expr:
    """Return an expression for a column of scores as 1 or 0, and as null for anything else, such as partial credit."""
    score = pl.col(column).cast(pl.Float64, strict=False)
    return pl.when(score.is_in([0.0, 1.0])).then(score).cast(pl.Int8)


def keep_right_or_wrong(rows: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """Drop and count the rows whose `correct` was made null by `right_or_wrong`."""
    return tally.keep(rows, pl.col("correct").is_not_null(), "not_0_or_1")
