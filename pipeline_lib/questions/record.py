"""The record of one question, whichever source it comes from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, Literal, Self

import polars as pl

from pipeline_lib.questions.identity import content_id

SourceName = Literal["bank", "variant", "generated"]
Check = Literal["teacher", "formula", "solver"]

RECORDS = pl.Schema(
    {
        "question_id": pl.String(),
        "concept_id": pl.String(),
        "text": pl.String(),
        "source": pl.String(),
        "options": pl.List(pl.String),
        "answer": pl.String(),
        "solution": pl.String(),
        "difficulty": pl.String(),
        "origin": pl.String(),
        "origin_digest": pl.String(),
        "check": pl.String(),
    }
)
"""Questions as they are stored: a column for each field of `Question`."""

_KEYED_LETTER = re.compile(r"(?:option )?[(\[]?([A-H])(?:[.)\]]?$|[.)] )", re.IGNORECASE)  # "B", "(b)", "B. 45"
_OPTION_START = re.compile(r"\n([A-H])[.)] ")


@dataclass(frozen=True)
class Question:
    """A question, its answer, and why that answer can be trusted."""

    question_id: str
    """The bank's own id, or for a new question its `content_id` or `variant_id`. Answers are logged under it."""
    concept_id: str
    text: str
    """The question without its options."""
    source: SourceName
    options: tuple[str, ...] = ()
    answer: str | None = None
    solution: str | None = None
    """The worked steps to the answer."""
    difficulty: str | None = None
    origin: str | None = None
    """What a new question was made from: the id of a variant's bank question, or the model that wrote it."""
    origin_digest: str | None = None
    """The `digest` that a variant's bank question had when the variant was made."""
    check: Check | None = None
    """Who or what vouches for the question. One that has no check is a draft, and is never served."""

    @classmethod
    def from_text(cls, full_text: str, question_id: str | None = None, **fields: Any) -> Self:
        """Make a question from text that may end in lettered options. With no id given, it gets its `content_id`."""
        text, options = split_options(full_text)
        return cls(question_id=question_id or content_id(full_text), text=text, options=options, **fields)

    @property
    def full_text(self) -> str:
        """The question as a student reads it: its text, and then a line for each option."""
        lettered = [f"{letter}. {option}" for letter, option in zip(ascii_uppercase, self.options, strict=False)]
        return "\n".join([self.text, *lettered])

    @property
    def key(self) -> str | None:
        """The right answer itself: where `answer` is an option's letter, that option's text."""
        option_of = dict(zip(ascii_uppercase, self.options, strict=False))
        if self.answer is None or (self.answer in self.options and self.answer not in option_of):
            return self.answer
        letter = _KEYED_LETTER.match(self.answer)
        return option_of.get(letter[1].upper(), self.answer) if letter else self.answer

    @property
    def digest(self) -> str:
        """A hash that changes with anything that a variant is made from."""
        return content_id("\0".join([self.question_id, self.full_text, self.answer or "", self.solution or ""]))

    @property
    def is_draft(self) -> bool:
        return self.check is None

    @property
    def based_on(self) -> str | None:
        """The id of a variant's bank question."""
        return self.origin if self.source == "variant" else None


def split_options(full_text: str) -> tuple[str, tuple[str, ...]]:
    """Separate a question's text from its options: two or more lines that start "A. " or "A) ", "B. " and so on."""
    text, *letters_and_options = _OPTION_START.split(full_text)
    letters = "".join(letters_and_options[0::2])
    options = tuple(letters_and_options[1::2])
    if len(options) >= 2 and ascii_uppercase.startswith(letters):
        return text, options
    return full_text, ()


def to_table(questions: Iterable[Question]) -> pl.DataFrame:
    return pl.DataFrame([vars(question) | {"options": list(question.options)} for question in questions], RECORDS)


def from_table(table: pl.DataFrame) -> list[Question]:
    return [Question(options=tuple(row.pop("options")), **row) for row in table.to_dicts()]
