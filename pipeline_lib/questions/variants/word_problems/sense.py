"""Which trials of new numbers leave a story as sensible as it was, and the exercise at its level."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pipeline_lib.questions.variants.word_problems.answers import Answer
from pipeline_lib.questions.variants.word_problems.fixed import is_label
from pipeline_lib.questions.variants.word_problems.formulas import (
    UNEVEN_DIVISIONS,
    Column,
    Formula,
    Mask,
    Trials,
    slots,
    steps,
)
from pipeline_lib.questions.variants.word_problems.numerals import TOLERANCE, decimal_places, is_close, is_whole
from pipeline_lib.questions.variants.word_problems.plan import Plan
from pipeline_lib.questions.variants.word_problems.story import Story

_STEP_FACTORS = {"easy": (0.15, 1.1), "medium": (0.4, 2.0), "hard": (0.8, 3.5)}
"""The least and the most that a step's result may be, as multiples of the original's."""
_AGE_FACTORS = (0.7, 1.3)
_MOST_MULTIPLE_GROWTH = 1.75
_SMALL_MULTIPLE = 60
_SMALL_LEEWAY = 4
_SIZELESS = ("digit", "digits", "remainder", "shortfall", "factors", "ratio", "ascending", "descending")
_PARTS_OF_A_WHOLE = (
    r"\b(remaining|other|rest|last|final|next|first) \$?(\d|two|three|four|five|six|seven|eight|nine|ten)"
)
ABOUT_AGES = r"\byears? old|year-old|\bages?\b|how old|\bolder\b|\byounger\b|\bborn\b"

_CEILINGS = (
    (r"hours?\b.*(day|daily|night)|(day|daily|night).*hours?\b", (24,)),
    (r"\b(tests?|exams?|quiz|quizzes|grades?|marks)\b|%|percent", (100,)),
    (ABOUT_AGES, (95, 105)),
    (r"\bextra \w+ days? (a|per|each) week|\bmore days? (a|per|each) week", (7,)),
    (r"\bangle", (89, 179, 359)),
)
"""Wording, and the bounds that no number or step of such a story may cross."""


def conditions(story: Story, answer: Answer, plan: Plan, trials: Trials, difficulty: str) -> Iterator[Mask]:
    """Give, for each thing that has to hold, the trials in which it does."""
    for first, second in plan.agreements:
        yield _equal(trials[first], trials[second])
    yield from _answer_is_new(answer, plan.formula, trials)
    yield from _numbers_keep_their_order(story, trials)
    yield from _fractions_stay_lowest(story, trials)
    yield from _shares_stay_whole(story, plan, trials)
    for step in dict.fromkeys(step for formula in (plan.formula, *plan.rearrangements) for step in steps(formula)):
        yield from _step_keeps_its_kind(step, plan.formula, trials)
    yield from _steps_keep_their_size(story, plan.formula, trials, difficulty)
    yield from _parts_keep_to_their_wholes(story, plan, trials)
    yield from _world_allows(story, answer, plan.formula, trials)


def _equal(first: Column, second: Column | float) -> Mask:
    return np.abs(first - second) < TOLERANCE


def _whole(column: Column) -> Mask:
    return _equal(column, np.rint(column))


def _same_order(first: Column, second: Column, old_first: float, old_second: float) -> Mask:
    if is_close(old_first, old_second):
        return _equal(first, second)
    return first < second - TOLERANCE if old_first < old_second else first > second + TOLERANCE


def _answer_is_new(answer: Answer, formula: Formula, trials: Trials) -> Iterator[Mask]:
    column = trials[formula]
    yield ~_equal(column, answer.value)
    if answer.style.form in ("fraction", "ratio"):
        yield ~_whole(column) | is_whole(answer.value)
    if answer.style.form == "percent":
        yield _whole(100 * column) | (not is_whole(100 * answer.value))


def _numbers_keep_their_order(story: Story, trials: Trials) -> Iterator[Mask]:
    """Keep the order among amounts, prices, fractions and times, but not between one kind and another."""
    kinds: dict[str, list[Formula]] = {}
    is_all_priced = not story.says(r"\b(dollars?|bucks|cents?|pounds?|euros?)\b(?<!in dollars)")
    for operand in story.operands:
        number = story.numbers[slots(operand)[0]]
        if number.role in ("term", "ratio") or is_label(story, number):
            continue
        kind = "clock" if number.style.form == "clock" else operand.operator
        if is_all_priced and story.before(number).endswith(("$", "£", "€")):
            kind = "money"
        kinds.setdefault(kind, []).append(operand)
    for operands in kinds.values():
        ordered = sorted(operands, key=lambda operand: operand.value)
        for low, high in zip(ordered, ordered[1:], strict=False):
            yield _same_order(trials[low], trials[high], low.value, high.value)


def _fractions_stay_lowest(story: Story, trials: Trials) -> Iterator[Mask]:
    """Keep proper fractions proper, and change a fraction or a ratio only into one in its lowest terms."""
    for slot, (first, second) in enumerate(zip(story.numbers, story.numbers[1:], strict=False)):
        if second.role == "denominator" or first.role == second.role == "ratio":
            top, bottom = trials.numbers[slot : slot + 2]
            is_unchanged = (top == first.value) & (bottom == second.value)
            yield is_unchanged | (np.gcd(top.astype(int), bottom.astype(int)) == 1)
            yield _same_order(top, bottom, first.value, second.value)


def _shares_stay_whole(story: Story, plan: Plan, trials: Trials) -> Iterator[Mask]:
    """Keep a third of a number whole if it was, though the formula takes the third of something else."""
    amounts = [story.leaf(slot) for slot in slots(plan.formula) if story.numbers[slot].role == "plain"]
    for share in story.operands:
        is_a_share = share.operator == "fraction" or (not share.parts and story.numbers[share.slot].role == "term")
        for amount in amounts if is_a_share and share.value < 0.5 else ():
            if is_whole(share.value * amount.value) and share.value * amount.value > 1:
                yield _whole(trials[share] * trials[amount])


def _step_keeps_its_kind(step: Formula, last: Formula, trials: Trials) -> Iterator[Mask]:
    """Keep a result positive, as tidy as it was, and as much of a task."""
    column = trials[step]
    if step.value > TOLERANCE:
        yield column > TOLERANCE
    elif step.operator != "digit":
        yield _same_order(column, np.zeros_like(column), step.value, 0)
    yield ~_equal(column, 1) | (is_close(step.value, 1) and step != last)
    if TOLERANCE < step.value < 1 and step.operator != "ratio":
        yield column < 1
    places = decimal_places(step.value)
    has_fractions = any(part.operator == "fraction" for part in step.parts)
    if step.operator == "ratio":
        top, bottom = (np.rint(trials[part]).astype(int) for part in step.parts)
        could_be_reduced = math.gcd(*(round(part.value) for part in step.parts)) > 1
        yield (np.gcd(top, bottom) > 1) == could_be_reduced
    elif places == 0 or (places is not None and not has_fractions):
        has_decimals = any(not is_whole(part.value) for part in step.parts)
        yield _whole(column * 10 ** (max(places, 2) if places and has_decimals else places))
    if step.operator in UNEVEN_DIVISIONS:
        quotient = trials[step.parts[0]] / trials[step.parts[1]]
        yield ~_whole(quotient) & (quotient > min(2, int(step.parts[0].value / step.parts[1].value)))
    if step.operator in ("gcd", "lcm"):
        yield from _shares_factors_as_before(step, trials)
    if step.operator in ("digit", "round"):
        number = trials[step.parts[0]]
        yield np.floor(np.log10(number)) == np.floor(np.log10(step.parts[0].value))
        yield ~_equal(column, number)
    if step.operator == "digit":
        for place in (10, 100):
            yield (number < place) | (number // place % 10 != number // (place / 10) % 10)


def _shares_factors_as_before(step: Formula, trials: Trials) -> Iterator[Mask]:
    """Keep a common factor or multiple from becoming one of the numbers, their product, or much larger."""
    column = trials[step]
    for part in step.parts:
        yield ~_equal(column, trials[part]) | is_close(step.value, part.value)
    if step.operator == "lcm":
        yield column <= max(_MOST_MULTIPLE_GROWTH * step.value, _SMALL_MULTIPLE)
        if step.value < np.prod([part.value for part in step.parts]):
            yield column < np.prod([trials[part] for part in step.parts], axis=0)


def _steps_keep_their_size(story: Story, formula: Formula, trials: Trials, difficulty: str) -> Iterator[Mask]:
    least, most = _AGE_FACTORS if story.says(ABOUT_AGES) else _STEP_FACTORS[difficulty]
    for step in steps(formula):
        if step.operator not in _SIZELESS and step.value >= 1:
            yield trials[step] <= most * step.value + _SMALL_LEEWAY
            yield trials[step] >= least * step.value - _SMALL_LEEWAY


def _parts_keep_to_their_wholes(story: Story, plan: Plan, trials: Trials) -> Iterator[Mask]:
    """Keep relations among the numbers that the formula doesn't check, as in "20 pies: 15 sold and the other 5 not"."""
    used = {*slots(plan.formula), *(slot for slot, _ in plan.derived)}
    amounts = [operand for operand in story.operands if not operand.parts and operand.value > 1]
    for unused in (amount for amount in amounts if amount.slot not in used):
        for step in steps(plan.formula):
            if step.operator == "+" and step.value <= unused.value:
                yield _same_order(trials[step], trials[unused], step.value, unused.value)
    speaks_of_parts = story.says(_PARTS_OF_A_WHOLE)
    for whole in amounts:
        smaller = [amount for amount in amounts if amount.value < whole.value]
        for parts in dict.fromkeys([*combinations(smaller, 2), *combinations(smaller, 3), tuple(smaller)]):
            if len(parts) < 2:
                continue
            total = sum(part.value for part in parts)
            is_unchecked = any(amount.slot not in used for amount in (whole, *parts))
            if (is_unchecked and total <= whole.value) or (speaks_of_parts and is_close(total, whole.value)):
                yield _same_order(np.sum([trials[part] for part in parts], axis=0), trials[whole], total, whole.value)
            elif is_unchecked and is_close(math.prod(part.value for part in parts), whole.value):
                yield _equal(np.prod([trials[part] for part in parts], axis=0), trials[whole])


def _world_allows(story: Story, answer: Answer, formula: Formula, trials: Trials) -> Iterator[Mask]:
    quantities = [*story.operands, *steps(formula)]
    for wording, ceilings in _CEILINGS:
        for ceiling in ceilings if story.says(wording) else ():
            yield from (trials[quantity] <= ceiling for quantity in quantities if quantity.value <= ceiling)
    if answer.style.form == "clock":
        for hour in (1, 12, 13, 24):
            yield (trials[formula] < 60 * hour) == (answer.value < 60 * hour)
    if story.says(r"\btriang") and not story.says(r"\barea\b"):
        for sides in combinations([*story.operands, formula], 3):
            if 2 * max(side.value for side in sides) < sum(side.value for side in sides):
                lengths = np.array([trials[side] for side in sides])
                yield 2 * lengths.max(axis=0) < lengths.sum(axis=0)
