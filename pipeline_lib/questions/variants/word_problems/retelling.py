"""Putting new numbers into a bank's own worked solution, where that can be done safely."""

import re
from typing import NamedTuple

from pipeline_lib.questions.variants.word_problems.cues import implied_constants
from pipeline_lib.questions.variants.word_problems.equations import equations
from pipeline_lib.questions.variants.word_problems.fixed import is_label
from pipeline_lib.questions.variants.word_problems.formulas import Formula, nodes
from pipeline_lib.questions.variants.word_problems.names import people_in
from pipeline_lib.questions.variants.word_problems.numerals import key
from pipeline_lib.questions.variants.word_problems.story import Number, Story, read_story, rewrite
from pipeline_lib.questions.variants.word_problems.working import Values

_FEW = 3
_ANNOTATION = re.compile(r"<<[^<>]*>>|\n#### .*")


class _Mention(NamedTuple):
    """A number in the solution."""

    number: Number
    sources: list[Formula]
    """Everything in the formula that has its value."""
    must_stay: bool
    """Whether the wording around it, as in "Day 3", "the two boys" or "1 hour", would be wrong for another number."""


class Retelling(NamedTuple):
    text: str
    mentions: list[_Mention]

    def lines(self, values: Values) -> list[str] | None:
        """Retell the solution, or return None if one of its numbers could stand for two different new ones."""
        changes = []
        for number, sources, must_stay in self.mentions:
            meanings = {key(values[source]) for source in sources}
            if len(meanings) > 1:
                return None
            value = meanings.pop()
            if value != key(number.value) and must_stay:
                return None
            changes.append((number, value))
        return rewrite(self.text, changes).splitlines()


def prepare_retelling(story: Story, solution: str, formula: Formula) -> Retelling | None:
    """Match a solution's numbers with a formula's, unless it has a number, a sum or a person that can't be placed."""
    text = _ANNOTATION.sub("", solution).strip()
    if text.count("=") != len(equations(text)) or not set(people_in(text)) <= set(people_in(story.text)):
        return None
    sources: dict[float, list[Formula]] = {}
    for node in dict.fromkeys(nodes(formula)):
        sources.setdefault(key(node.value), []).append(node)
    unchanging = {1, *implied_constants(story), *(key(number.value) for number in story.numbers)}
    mentions = []
    prose = read_story(text)
    for number in prose.numbers:
        if number.role == "term" and number.value > 1 and text[number.start].isdigit():
            return None
        if number.role == "term":
            continue
        if key(number.value) in sources:
            is_wording = is_label(prose, number) or (number.style.form == "words" and number.value <= _FEW)
            must_stay = is_wording or number.value == 1 or number.role == "percent"
            mentions.append(_Mention(number, sources[key(number.value)], must_stay))
        elif key(number.value) not in unchanging and not is_label(prose, number):
            return None
    return Retelling(text, mentions)
