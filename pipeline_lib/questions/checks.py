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

_PICTURE_NOUN = r"(figure|diagram|picture|image|illustration|chart|graph|drawing)s?"
_HERE_IS = r"(below|above|here) is an?"
_TWO_WORDS_AT_MOST = r"([\w-]+ ){0,2}"
_PICTURE_WORDINGS = [
    rf"\b(the|this|these|each|following|{_HERE_IS}) {_TWO_WORDS_AT_MOST}{_PICTURE_NOUN}\b",
    # "Below is a table", unless the table follows in the text.
    rf"\b{_HERE_IS} {_TWO_WORDS_AT_MOST}(table|map|grid)\b[^|\n:<$(]*(\Z|\n[A-H][.)] )",
    r"\b(figure|fig\.) ?[\d($]",
    r"\b(shown|pictured|illustrated|shaded)\b",
    r"\b(table|map|grid|shape|pattern|number line)s? (below|above)\b",
    r"\b(following|in the) (map|grid)\b",
    r"\b(below|above)\W*\Z",
    r"\b(table|shape|map|grid) on the (left|right)\b",
    r"\b(following|in the) table\b[^|\n]*\Z",
    r"image_\d|<img|!\[",
    r"[如下上右左看]图|图中",
]
_PICTURE = re.compile("|".join(_PICTURE_WORDINGS), re.IGNORECASE)
_NO_PICTURE = re.compile(r"picture ?(book|card|frame)", re.IGNORECASE)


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


def needs_picture(text: str) -> bool:
    """Whether the text refers to a figure that it doesn't hold. It errs toward yes."""
    return bool(_PICTURE.search(_NO_PICTURE.sub("", text)))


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
