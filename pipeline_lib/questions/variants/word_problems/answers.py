"""A bank's answer: its value, and the wording around it that a new value is put into."""

import re
from typing import NamedTuple

from pipeline_lib.questions.variants.word_problems import numerals
from pipeline_lib.questions.variants.word_problems.numerals import IN_DIGITS, Style
from pipeline_lib.questions.variants.word_problems.story import Story

_LONGEST = 80
_ANSWER = re.compile(
    r"(?P<before>[$\\£€ ]*)"
    rf"(?P<number>(?P<top>\d+)(?P<mark>[:/])(?P<bottom>\d+)|{IN_DIGITS})"
    r"(?P<after>[$\\%°]*(?: ?[ (][A-Za-z()/'.$%²³ -]*)?)"
)
_PERCENT = re.compile(r"%|\bper ?cent", re.IGNORECASE)
_CHANGES_THE_NUMBER = re.compile(r"\b(hundred|thousand|million|billion|half|and|or|x|y)\b", re.IGNORECASE)


class Answer(NamedTuple):
    value: float
    """As a `Style` has it: 0.25 for 25%, and minutes for a time."""
    style: Style
    before: str
    after: str
    is_money: bool

    def write(self, value: float) -> str:
        """Write another value as the bank wrote this one."""
        style = self.style
        if self.is_money and not numerals.is_whole(value):
            style = style._replace(places=2)
        return self.before + numerals.write(value, style).removesuffix("%") + self.after


def read_answer(key: str, story: Story) -> Answer | None:
    """Read an answer that is one number, with or without a unit."""
    match = _ANSWER.fullmatch(key.strip()) if len(key) <= _LONGEST else None
    if match is None or _CHANGES_THE_NUMBER.search(match["after"]):
        return None
    if match["mark"] == ":" and not story.says(r"\bratios?\b"):
        if len(match["bottom"]) != 2:
            return None
        value, style = numerals.read(match["number"])
    elif match["mark"]:
        if int(match["bottom"]) == 0:
            return None
        value = int(match["top"]) / int(match["bottom"])
        style = Style("ratio" if match["mark"] == ":" else "fraction")
    elif _PERCENT.search(match["after"]):
        value = numerals.read(match["number"])[0] / 100
        style = Style("percent")
    else:
        value, style = numerals.read(match["number"])
        if not match["number"].endswith("0"):
            style = style._replace(places=0)
    is_money = re.search(r"[$£€]|dollar", key.replace("$$", "")) is not None
    is_money |= re.search(r"\.\d\d\b", key) is not None and story.says("[$£€]")
    after = _plural(match["after"]) if value == 1 else match["after"]
    return None if after is None else Answer(value, style, match["before"], after, is_money)


def _plural(unit: str) -> str | None:
    """Give the unit of an answer of 1 as other answers need it, or None if its plural may be irregular."""
    if re.search(r"[^s]s\b", unit) or not re.search(r"[A-Za-z]{3}", unit):
        return unit
    noun = re.fullmatch(r"(\W*[A-Za-z]+)((?: of [a-z ]+)?\W*)", unit)
    if noun is None or re.search(r"([sxzhfyo]|fe|man|child|person|foot|sheep|deer|ouse|oose)$", noun[1]):
        return None
    return f"{noun[1]}s{noun[2]}"
