"""Reading and writing single numbers: in digits, in words, as fractions and as times of day."""

import re
from fractions import Fraction
from typing import Literal, NamedTuple

TOLERANCE = 1e-7
"""Two values closer than this are the same number."""
LARGEST_VALUE = 1e7
"""Beyond this, floating-point error could pass the tolerance, so a question with such a number is refused."""
MOST_PLACES = 4
"""A value that needs more decimal places than this is written as a fraction."""
_LARGEST_DENOMINATOR = 10_000

_UNITS = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_UNIT_WORDS = _UNITS.split()
_TEN_WORDS = _TENS.split()
_WORD_VALUES = dict(zip(_UNIT_WORDS + _TEN_WORDS, [*range(20), *range(20, 100, 10)], strict=True))

_DIGIT_WORD = "|".join(_UNIT_WORDS[1:10])
_BELOW_100 = rf"(?:(?:{'|'.join(_TEN_WORDS)})(?:[- ](?:{_DIGIT_WORD}))?|{'|'.join(_UNIT_WORDS)})\b"
_BELOW_1000 = rf"{_BELOW_100}(?: hundred\b(?:(?: and)? {_BELOW_100})?)?"
IN_WORDS = rf"\b{_BELOW_1000}(?: thousand\b(?:(?:,| and)? {_BELOW_1000})?)?"
IN_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+\.\d+|(?<![\w.])\.\d+|\d+)"


class Style(NamedTuple):
    """How a number is written."""

    form: Literal["digits", "words", "clock", "fraction", "ratio", "percent"] = "digits"
    """A clock's value is in minutes, a ratio's is its quotient, and that of 25% is 0.25."""
    places: int = 0
    """The fewest decimal places to show."""
    has_commas: bool = False
    is_capitalised: bool = False


def is_close(first: float, second: float) -> bool:
    return abs(first - second) < TOLERANCE


def key(value: float) -> float:
    """Make values that differ only by floating-point error the same, so that they can be looked up."""
    return (value * 1e6 + 0.5) // 1 / 1e6


def is_whole(value: float) -> bool:
    return abs(value - round(value)) < TOLERANCE


def decimal_places(value: float) -> int | None:
    """Count the decimal places that a value needs, or return None for one such as a third."""
    for places in range(MOST_PLACES + 1):
        if is_close(value, round(value, places)):
            return places
    return None


def as_fraction(value: float) -> Fraction:
    return Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)


def read(written: str) -> tuple[float, Style]:
    """Give the value and the style of a number in digits, in words, or as a time such as 3:45."""
    if ":" in written:
        hours, minutes = written.split(":")
        return 60 * int(hours) + int(minutes), Style("clock")
    if written[0].isalpha():
        return _value_of_words(written), Style("words", is_capitalised=written[0].isupper())
    places = len(written.partition(".")[2])
    return float(written.replace(",", "")), Style(places=places, has_commas="," in written)


def _value_of_words(written: str) -> int:
    thousands = 0
    rest = 0
    for word in re.findall(r"[a-z]+", written.lower()):
        if word == "thousand":
            thousands = 1000 * rest
            rest = 0
        elif word == "hundred":
            rest *= 100
        elif word != "and":
            rest += _WORD_VALUES[word]
    return thousands + rest


def write(value: float, style: Style) -> str:
    """Write a value exactly, in the given style where that can show it."""
    if style.form == "words" and is_whole(value):
        words = _in_words(round(value))
        return words.capitalize() if style.is_capitalised else words
    if style.form == "clock":
        hours, minutes = divmod(round(value), 60)
        return f"{hours}:{minutes:02d}"
    if style.form == "ratio":
        ratio = as_fraction(value)
        return f"{ratio.numerator}:{ratio.denominator}"
    if style.form == "percent":
        return write(100 * value, Style()) + "%"
    places = decimal_places(value)
    if style.form == "fraction" or places is None:
        return str(as_fraction(value))
    separator = "," if style.has_commas else ""
    return f"{value:{separator}.{max(places, style.places)}f}"


def _in_words(number: int) -> str:
    if number < 20:
        return _UNIT_WORDS[number]
    if number < 100:
        tens, units = divmod(number, 10)
        return _TEN_WORDS[tens - 2] + (f"-{_UNIT_WORDS[units]}" if units else "")
    size, name = (100, "hundred") if number < 1000 else (1000, "thousand")
    count, rest = divmod(number, size)
    return f"{_in_words(count)} {name}" + (f" {_in_words(rest)}" if rest else "")


def article_for(value: float) -> str:
    """Choose between "a" and "an" before a number: a 7-foot pole, an 8-foot pole, an 11-year-old."""
    return "an" if _in_words(int(value)).startswith("e") else "a"
