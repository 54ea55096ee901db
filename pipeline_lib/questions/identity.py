"""When two questions are the same question, and the id that follows from that."""

import hashlib
import re
import unicodedata
from functools import lru_cache

_OPTION_LABEL = re.compile(r"^\s*([A-H])[.)]\s", re.MULTILINE)
_ID_PREFIX = "new-"  # With it, no spreadsheet takes an id such as 1e5 for a number.
_ID_BYTES = 8

VARIANT_SUFFIX = rf"\.{_ID_PREFIX}[0-9a-f]{{{2 * _ID_BYTES}}}$"
"""The pattern of what follows the bank question's id in a variant's."""


@lru_cache(maxsize=100_000)
def content_id(question: str) -> str:
    """Return an id made from a question as the student reads it: its text, and then any options.

    Two questions are the same question exactly when these ids are equal. Spacing, the way that accents are encoded
    and the mark after an option's letter make no difference. Case and numbers do: "Co" is not "CO".

    Classes store these ids, so the id of a given question must never change.
    """
    text = unicodedata.normalize("NFC", question)
    text = _OPTION_LABEL.sub(r"\1. ", text)
    text = " ".join(text.split())
    return _ID_PREFIX + hashlib.blake2b(text.encode(), digest_size=_ID_BYTES).hexdigest()


def variant_id(original_id: str, question: str) -> str:
    """Return a variant's id. It starts with its bank question's, so any tracer knows what it is a variant of."""
    return f"{original_id}.{content_id(question)}"
