"""Noticing a formula that uses a number against its wording, which is the mark of a chance fit."""

import re

from pipeline_lib.questions.variants.word_problems.formulas import UNEVEN_DIVISIONS, Formula, slots, steps
from pipeline_lib.questions.variants.word_problems.story import Story

_MISUSE = 1.5
_WORD_ONE = 0.75
"""The word "one" is more often a pronoun than an amount."""
_ADDITIVE = ("+", "-")
_IS_A_DIFFERENCE = re.compile(r" (?!times)([a-z]+ ){0,3}(more|less|fewer|older|younger|[a-z]+er) ([a-z]+ ){0,2}than\b")
_IS_A_SHARE = re.compile(r"}? (of (?!an? )|as |times |the )")
_IS_A_MULTIPLIER = re.compile(r" times (as|the|more|that|a|her|his|[a-z]+er)\b(?! (day|week|month|year))")
_ALLOWED_BY = {
    "floor": r"\b(full|complete\w*|whole|entire\w*|most|maximum|fill\w*|can|could|able|left\w*|remain\w*|extra)\b",
    "remainder": r"\b(each|every|per|equal\w*|even\w*|same|into|among|full|as many|left ?over|needs?|costs?|holds?)\b",
}
"""For a division that doesn't come out, wording without which the story hasn't said what becomes of the rest."""
_KINDS = {
    "speed": r"mph|km/h|(miles|kilomet\w+|km|feet|met(er|re)s) (per|an|a) (hour|second|minute)",
    "area": r"square \w+|sq\b",
    "dollars": r"dollars?|euros?",
    "cents": r"cents?",
    "seconds": r"seconds",
    "minutes": r"minutes?",
    "hours": r"hours?",
    "days": r"days?",
    "weeks": r"weeks?",
    "months": r"months?",
    "years": r"years?",
    "miles": r"miles?",
    "feet": r"feet|foot|ft",
    "inches": r"inch(es)?",
    "metres": r"met(er|re)s?|m",
    "centimetres": r"centimet(er|re)s?|cm",
    "pounds": r"pounds?|lbs?",
    "ounces": r"ounces?|oz",
    "grams": r"grams?|g",
    "kilograms": r"kilograms?|kg",
}
"""Units, of which no two can be added as they stand."""
_LENGTHS = ("miles", "feet", "inches", "metres", "centimetres")
_KIND_AFTER = {kind: re.compile(rf"[- ]?({pattern})\b") for kind, pattern in _KINDS.items()}


def oddity(story: Story, formula: Formula) -> float:
    """Price what is odd in a formula's use of the story, on top of what the search has priced."""
    numbers = [story.numbers[slot] for slot in slots(formula)]
    uses_the_word_one = any(number.value == 1 and number.style.form == "words" for number in numbers)
    return _MISUSE * goes_against_the_wording(story, formula) + _WORD_ONE * uses_the_word_one


def goes_against_the_wording(story: Story, formula: Formula) -> bool:
    """Whether a formula leaves out a multiplier, or has a step that makes no sense with the story's units."""
    used = slots(formula)
    if any(_is_multiplier(story, operand) and slots(operand)[0] not in used for operand in story.operands):
        return True
    return any(_is_misstep(story, step) for step in steps(formula))


def _is_misstep(story: Story, step: Formula) -> bool:
    left, right = step.parts
    if any(part.is_step and part.value == 1 for part in step.parts) and step.operator in ("*", "/"):
        return True  # A step that changes nothing only serves to use up numbers.
    if step.operator in UNEVEN_DIVISIONS and (left.value < 2 * right.value or _is_a_stretch(story, right)):
        return True  # Things are seldom shared out one each.
    if step.operator in _ALLOWED_BY and not story.says(_ALLOWED_BY[step.operator]):
        return True
    if step.operator not in _ADDITIVE:
        return _is_difference(story, left) or _is_difference(story, right) or _squares_a_unit(story, step)
    kinds = {_kind(story, left), _kind(story, right)} - {None}
    if len(kinds) > 1:
        return True
    return not (_may_be_added(story, left, right) and _may_be_added(story, right, left))


def _is_a_stretch(story: Story, divisor: Formula) -> bool:
    """Whether a group's size would have to be worked out by more than adding, which is rare beside a remainder."""
    return _is_multiplier(story, divisor) or (divisor.is_step and divisor.operator != "+")


def _may_be_added(story: Story, one: Formula, other: Formula) -> bool:
    """Whether something is no multiplier, or is added to the whole that it is a share of, or to another share."""
    if not _is_multiplier(story, one):
        return True
    if other.operator in _ADDITIVE:
        return all(_may_be_added(story, one, part) for part in other.parts)
    is_the_whole = other.operator == "constant" and other.value == 1
    return is_the_whole or (one.value < 1 and other.value < 1 and _is_multiplier(story, other))


def _squares_a_unit(story: Story, step: Formula) -> bool:
    """Whether dollars are multiplied by dollars, or the like. Only lengths may be, as they make an area."""
    left, right = (_kind(story, part) for part in step.parts)
    return step.operator == "*" and left is not None and left == right and left not in _LENGTHS


def _is_difference(story: Story, operand: Formula) -> bool:
    """Whether a number says how much more or less one thing is, as in "4 years older than"."""
    return operand.operator == "number" and _IS_A_DIFFERENCE.match(story.after(story.numbers[operand.slot])) is not None


def _is_multiplier(story: Story, operand: Formula) -> bool:
    """Whether a number scales another, as "twice", "20%" and the 3 of "3 times as many" do."""
    if operand.operator == "fraction":
        return _IS_A_SHARE.match(story.after(story.numbers[operand.parts[1].slot])) is not None
    if operand.operator != "number":
        return operand.operator == "percent"
    number = story.numbers[operand.slot]
    if number.role == "term":
        is_a_share = number.value < 1 and _IS_A_SHARE.match(story.after(number)) is not None
        return is_a_share or (story.text[number.start].isalpha() and number.value in (2, 3, 4))
    return _IS_A_MULTIPLIER.match(story.after(number)) is not None


def _kind(story: Story, formula: Formula) -> str | None:
    """Say what a number, or a sum of numbers, measures, if its unit tells."""
    if formula.operator in _ADDITIVE:
        return _kind(story, formula.parts[0]) or _kind(story, formula.parts[1])
    if formula.operator != "number":
        return None
    number = story.numbers[formula.slot]
    if story.before(number).endswith(("$", "£", "€")):
        return "dollars"
    after = story.after(number)
    return next((kind for kind, pattern in _KIND_AFTER.items() if pattern.match(after)), None)
