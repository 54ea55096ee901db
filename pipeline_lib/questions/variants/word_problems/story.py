"""A word problem's text, and the numbers in it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from pipeline_lib.questions.variants.word_problems import numerals
from pipeline_lib.questions.variants.word_problems.formulas import Formula
from pipeline_lib.questions.variants.word_problems.numerals import IN_DIGITS, IN_WORDS, Style

Role = Literal["plain", "percent", "numerator", "denominator", "ratio", "term"]
"""A term is a number that is part of the wording and is never rewritten: "twice", "a dozen", "two thirds"."""

_CONTEXT = 40
_MULTIPLES = {"twice": 2, "doubl": 2, "thrice": 3, "tripl": 3, "quadrupl": 4, "dozen": 12}
_SCALES = {"hundred": 100, "thousand": 1000, "million": 1e6, "billion": 1e9}
_PARTS = {
    "third": 3,
    "quarter": 4,
    "fourth": 4,
    "fifth": 5,
    "sixth": 6,
    "seventh": 7,
    "eighth": 8,
    "ninth": 9,
    "tenth": 10,
}
_PART = "|".join(_PARTS)
_NUMBER = re.compile(
    rf"(?P<clock>\b\d\d?:[0-5]\d\b(?!:))"
    rf"|(?P<whole>\d+) (?:and )?(?P<top>\d+)/(?P<bottom>[1-9]\d*)"
    rf"|(?P<numerator>\d+)/(?P<denominator>[1-9]\d*)(?![\d.]\d)"
    rf"|\\d?frac\{{(?P<latex_numerator>\d+)\}}\{{(?P<latex_denominator>[1-9]\d*)\}}"
    rf"|(?P<count>{IN_DIGITS}|{IN_WORDS}|\ban?\b)(?:"
    rf"(?P<and_a_half>[- ]and[- ](?:a|one)[- ]half)"
    rf"|(?:-| (?=\w+ (?:of|as \w+ as|as many|as much|the|more|less)\b))(?P<part>{_PART})s?\b"
    rf"|(?:(?<=\d)|(?<=\ba)|(?= \w+illion)) (?P<scale>{'|'.join(_SCALES)})\b)"
    rf"|(?P<half>(?<!first )(?<!second )\b(?:one[- ])?hal(?:f|ves|ved)\b)"
    rf"|\b(?P<multiple>{'|'.join(_MULTIPLES)})(?:e|es|ed|ing|s)?\b"
    rf"|(?P<plain>{IN_DIGITS}|{IN_WORDS})",
    re.IGNORECASE,
)
_PERCENT_SIGN = re.compile(r"\$* ?(\\?%|per ?cent\b)")
_SENTENCE_END = re.compile(r"(?<!Mr)(?<!Mrs)(?<!Ms)(?<!Dr)[.?!]\s+(?=[A-Z\d$])")


class Number(NamedTuple):
    """A number where it stands in a text."""

    start: int
    end: int
    value: float
    style: Style = Style()
    role: Role = "plain"


@dataclass(frozen=True)
class Story:
    text: str
    numbers: tuple[Number, ...]

    @cached_property
    def words(self) -> str:
        """The text in lower case, without the marks that wrap numbers."""
        return _plain(self.text)

    @cached_property
    def question(self) -> str:
        """The last sentence, as `words` has it."""
        return _plain(_SENTENCE_END.split(self.text.strip())[-1])

    @cached_property
    def operands(self) -> list[Formula]:
        """What a formula can be made of. A fraction is one operand, and so is a percentage."""
        operands = []
        for slot, number in enumerate(self.numbers):
            if number.role == "percent":
                operands.append(Formula("percent", number.value / 100, (self.leaf(slot),)))
            elif number.role == "denominator":
                value = self.numbers[slot - 1].value / number.value
                operands.append(Formula("fraction", value, (self.leaf(slot - 1), self.leaf(slot))))
            elif number.role != "numerator":
                operands.append(self.leaf(slot))
        return operands

    def leaf(self, slot: int) -> Formula:
        return Formula("number", self.numbers[slot].value, slot=slot)

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.words) is not None

    def asks(self, pattern: str) -> bool:
        return re.search(pattern, self.question) is not None

    def before(self, number: Number) -> str:
        """The words that lead up to a number."""
        return _plain(self.text[max(0, number.start - _CONTEXT) : number.start])

    def after(self, number: Number) -> str:
        """The words that follow a number."""
        return _plain(self.text[number.end : number.end + _CONTEXT])


def _plain(text: str) -> str:
    return text.lower().replace("$$", "").replace("\\", "").replace("’", "'")


def read_story(text: str) -> Story:
    speaks_of_ratios = re.search(r"\bratios?\b", text, re.IGNORECASE) is not None
    numbers: list[Number] = []
    for match in _NUMBER.finditer(text):
        if match["clock"] and speaks_of_ratios:
            colon = text.index(":", match.start())
            numbers.append(_plain_number(text, match.start(), colon))
            numbers.append(_plain_number(text, colon + 1, match.end()))
        elif match["clock"] or match["plain"]:
            numbers.append(_plain_number(text, *match.span()))
        elif match["numerator"] or match["latex_numerator"]:
            prefix = "" if match["numerator"] else "latex_"
            numbers.append(_plain_number(text, *match.span(f"{prefix}numerator"))._replace(role="numerator"))
            numbers.append(_plain_number(text, *match.span(f"{prefix}denominator"))._replace(role="denominator"))
        else:
            value = _value_of_term(match)
            numbers.append(Number(*match.span(), value, Style("fraction" if value < 1 else "digits"), "term"))
    return Story(text, tuple(numbers))


def _plain_number(text: str, start: int, end: int) -> Number:
    value, style = numerals.read(text[start:end])
    role: Role = "plain"
    if _PERCENT_SIGN.match(text, end):
        role = "percent"
    elif re.match(r" ?: ?\d", text[end : end + 4]) or re.search(r"\d ?: ?$", text[max(0, start - 4) : start]):
        role = "ratio"
    return Number(start, end, value, style, role)


def _value_of_term(match: re.Match[str]) -> float:
    if match["whole"]:
        return int(match["whole"]) + int(match["top"]) / int(match["bottom"])
    if match["half"]:
        return 0.5
    if match["multiple"]:
        return _MULTIPLES[match["multiple"].lower()]
    count = 1 if match["count"].lower() in ("a", "an") else numerals.read(match["count"])[0]
    if match["and_a_half"]:
        return count + 0.5
    if match["part"]:
        return count / _PARTS[match["part"].lower()]
    return count * _SCALES[match["scale"].lower()]


def rewrite(text: str, changes: list[tuple[Number, float]]) -> str:
    """Put new values in place of numbers, given in the order of the text, and mend "a" or "an" before them."""
    pieces = []
    position = 0
    for number, value in changes:
        if numerals.is_close(value, number.value):
            continue
        pieces.append(_with_article(text[position : number.start], value))
        style = number.style
        if text[: number.start].replace("$$", "")[-1:] in ("$", "£", "€") and not numerals.is_whole(value):
            style = style._replace(places=2)
        pieces.append(numerals.write(value, style))
        position = number.end
    return "".join(pieces) + text[position:]


_ARTICLE = re.compile(r"(\ban?|(?:^|(?<=[.?!] ))An?)( [$\\]*)$")


def _with_article(lead: str, value: float) -> str:
    match = _ARTICLE.search(lead, max(0, len(lead) - 8))
    if match is None:
        return lead
    article = numerals.article_for(value)
    return lead[: match.start()] + (article.capitalize() if match[1][0] == "A" else article) + match[2]
