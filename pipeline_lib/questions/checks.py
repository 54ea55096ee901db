"""What can be told of a question from its text alone. Each check is one function of that text.

The checks know the wording of English and Chinese only.
"""

import re

from pipeline_lib.questions.wording import NUMBER_WORD, mask_numbers

FEWEST_CHARACTERS = 8

_SENTENCE = re.compile(r"[^.?!。？！]{20,}")
_OPTION = re.compile(r"^[A-H][.)] .+", re.MULTILINE)
_OPTION_LABEL = re.compile(r"^\s*([A-H][.)])?\s*")
# JSON reads an unescaped \frac, \boxed, \times or \right as a control character and some letters.
_BROKEN_CHARACTER = re.compile(r"[\ufffd\x08\x0c]|[\t\r][a-z]")
_REQUEST = re.compile(
    r"[?？]|_{2}|[(（]\s*[)）]|求|计算|多少"
    r"|\b(calculate|compute|determine|evaluate|explain|fill in|find|list|simplify|solve|work out|write)\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(rf"\d|{NUMBER_WORD}|\b(twice|half)\b", re.IGNORECASE)


def is_too_short(text: str) -> bool:
    return len(text) < FEWEST_CHARACTERS


def has_unclosed_formula(text: str) -> bool:
    return text.count("$$") % 2 == 1


def has_broken_character(text: str) -> bool:
    return bool(_BROKEN_CHARACTER.search(text))


def repeats_a_sentence(text: str) -> bool:
    """Whether a long sentence comes twice, as it does when a model loops."""
    return _has_repeat(_SENTENCE.findall(text))


def repeats_an_option(text: str) -> bool:
    return _has_repeat(_OPTION.findall(text))


def _has_repeat(parts: list[str]) -> bool:
    unlabelled = [_OPTION_LABEL.sub("", part) for part in parts]
    return len(set(unlabelled)) < len(unlabelled)


def asks_something(text: str) -> bool:
    """Whether the text has a question mark, a blank to fill or an instruction such as "solve"."""
    return bool(_REQUEST.search(text))


def gives_a_number(text: str) -> bool:
    return bool(_NUMBER.search(text))


def mentions(text: str, name: str) -> bool:
    """Whether the text holds the name, in any case or spacing."""
    return mask_numbers(name) in mask_numbers(text)


FAULTS_OF_FORM = (is_too_short, has_unclosed_formula, has_broken_character, repeats_a_sentence, repeats_an_option)
"""The checks that show a text to be malformed, on any course."""
