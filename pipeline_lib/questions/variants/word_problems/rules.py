"""Exercises that name their own method, such as rounding or finding a mean, which a search of formulas can't reach.

Each rule reads the wording and proposes plans. A plan is taken only if it gives the bank's answer.
"""

import re
from collections.abc import Callable, Iterator
from itertools import permutations

from pipeline_lib.questions.variants.word_problems.answers import Answer
from pipeline_lib.questions.variants.word_problems.cues import ALIKE, GREATEST, LEAST
from pipeline_lib.questions.variants.word_problems.fixed import counts_what_is_listed, is_label
from pipeline_lib.questions.variants.word_problems.formulas import Formula, apply, constant
from pipeline_lib.questions.variants.word_problems.numerals import is_close, is_whole
from pipeline_lib.questions.variants.word_problems.plan import Plan
from pipeline_lib.questions.variants.word_problems.story import Number, Story

_PLACES = {
    "one": 1,
    "unit": 1,
    "whole": 1,
    "ten": 10,
    "hundred": 100,
    "thousand": 1000,
    "tenth": 0.1,
    "hundredth": 0.01,
}
_PLACE = rf"({'|'.join(_PLACES)})s?\b(?![- ](?:thousand|million))"
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_COINS = {"penn": 1, "nickel": 5, "dime": 10, "quarter": 25}
_FEWEST_TERMS = 3
_LONG_LIST = 5

NEEDS_A_RULE = (
    rf"nearest (\d|cent|dollar|{_PLACE})|\bround(s|ed|ing)? (\S+ ){{0,3}}to\b"
    r"|\bdigits?\b|\b(hundreds|tens)\b|pattern|sequence|\bfactors?\b|\bprimes?\b|\bmultiples? of"
    r"|\bmedian\b|\bmode\b|\b(mean|range) of|\b(odd|even) (number|integer)|consecutive"
)
"""Wording under which a formula that the search finds would fit by chance."""

Rule = Callable[[Story, list[Formula]], Iterator[Plan]]


def plan_by_rule(story: Story, answer: Answer) -> Plan | None:
    """Return the one plan that the wording calls for and that gives the answer, if there is just one."""
    numbers = [o for o in story.operands if o.parts or not _is_wording(story, o)]
    amounts = [o for o in numbers if o.parts or not _is_a_head_count(story, story.numbers[o.slot])]
    rules = (_ratio,) if answer.style.form == "ratio" else _RULES
    for given in (amounts, numbers):
        plans = [plan for rule in rules for plan in rule(story, given) if is_close(plan.formula.value, answer.value)]
        if plans:
            return plans[0] if len(plans) == 1 else None
    return None


def _is_wording(story: Story, operand: Formula) -> bool:
    number = story.numbers[operand.slot]
    is_a_word = number.style.form == "words" and (number.value == 1 or story.before(number).endswith("nearest "))
    return is_a_word or number.role == "term" or is_label(story, number)


def _is_a_head_count(story: Story, number: Number) -> bool:
    """Whether a number may only say how many things the others describe, as in "Two wires are 48 cm and 60 cm"."""
    return counts_what_is_listed(story, number) or (number.style.form == "words" and number.value in (2, 3))


def _rounding(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    place = re.search(rf"nearest {_PLACE}", story.words)
    if place and len(numbers) == 1:
        yield Plan(apply("round", numbers[0], constant(_PLACES[place[1]])))


def _one_digit(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    if len(numbers) != 1 or not story.says(r"\bdigit\b"):
        return
    places = [_PLACES[name] for name in re.findall(rf"{_PLACE} (?:place|digit|column)", story.words)]
    length = len(str(int(numbers[0].value)))
    if story.says(r"\bfirst digit"):
        places.append(10 ** (length - 1))
    if len(places) == 1:
        digit = apply("digit", numbers[0], constant(places[0]))
        yield Plan(apply("*", digit, constant(places[0])) if story.asks("value|worth") else digit)
    if len(places) == 2 and story.says(r"swap|switch|exchang"):
        swapped = dict(zip(places, reversed(places), strict=True))
        powers = [10**power for power in reversed(range(length))]
        yield Plan(apply("digits", *(apply("digit", numbers[0], constant(swapped.get(p, p))) for p in powers)))


def _place_values(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    terms = []
    for number in numbers:
        place = None if number.parts else re.match(rf" {_PLACE}", story.after(story.numbers[number.slot]))
        if place is None:
            return
        terms.append(number if _PLACES[place[1]] == 1 else apply("*", number, constant(_PLACES[place[1]])))
    if terms:
        yield Plan(apply("+", *terms) if len(terms) > 1 else terms[0])


def _arranged_digits(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    if story.says(r"\bdigits\b") and len(numbers) > 1 and all(0 < number.value < 10 for number in numbers):
        if story.says(r"\b(odd|even|multiple|divisible)\b"):
            return
        if story.asks("largest|greatest|biggest"):
            yield Plan(apply("descending", *numbers))
        if story.asks("smallest|least"):
            yield Plan(apply("ascending", *numbers))


def _position_asked(story: Story) -> int | None:
    positions = [place for place, word in enumerate(_ORDINALS, 1) if story.asks(rf"\b({word}|{place}(st|nd|rd|th))\b")]
    return positions[0] if len(positions) == 1 else None


def _listed_sequence(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    """Continue terms that go up or down by equal steps, or grow by a constant factor."""
    if len(numbers) < _FEWEST_TERMS or not story.says("pattern|sequence|comes next") or any(n.parts for n in numbers):
        return
    first, second = numbers[:2]
    if second.value > first.value > 0:
        ways = [("+", apply("-", second, first)), ("*", apply("/", second, first))]
    else:
        ways = [("-", apply("-", first, second))]
    for operator, change in ways:
        following = [apply(operator, number, change) for number in numbers[1:]]
        pairs = list(zip(numbers[2:], following, strict=False))
        if not all(is_close(number.value, expected.value) for number, expected in pairs):
            continue
        derived = tuple((number.slot, expected) for number, expected in pairs)
        if story.asks(r"by how much|difference|(each|every) (step|time)"):
            yield Plan(change, derived=derived)
        elif not story.asks("total|in all|altogether|sum"):
            term = following[-1]
            for _ in range(len(numbers) + 1, _position_asked(story) or 0):
                term = apply(operator, term, change)
            yield Plan(term, derived=derived)


def _described_sequence(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    position = _position_asked(story)
    if position is None or position < 3 or not story.says(r"(start|begin)s? (at|with|from)"):
        return
    if len(numbers) == 2 and story.says("up by|increas|adds?"):
        yield Plan(apply("+", numbers[0], apply("*", constant(position - 1), numbers[1])))
    if len(numbers) == 2 and story.says("down by|decreas|subtracts?"):
        yield Plan(apply("-", numbers[0], apply("*", constant(position - 1), numbers[1])))
    if len(numbers) == 1 and story.says("doubl|tripl"):
        term = numbers[0]
        for _ in range(position - 1):
            term = apply("*", term, constant(2 if story.says("doubl") else 3))
        yield Plan(term)


def _factors_and_multiples(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    if story.says(r"\b(prime|odd|even)\b"):
        return
    if len(numbers) == 1 and story.asks("how many factors"):
        yield Plan(apply("factors", numbers[0]))
    if len(numbers) == 1 and story.says(r"(largest|greatest) factor.*(less|smaller|other) than"):
        yield Plan(apply("largest factor", numbers[0]))
    if (
        len(numbers) == 2
        and story.says("multiples? of")
        and story.says(r"(first|smallest).*(greater|more|larger) than")
    ):
        yield Plan(apply("*", apply("+", apply("floor", numbers[1], numbers[0]), constant(1)), numbers[0]))


def _common_factor_or_multiple(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    if len(numbers) < 2 or not all(is_whole(number.value) and number.value > 1 for number in numbers):
        return
    if not story.says(ALIKE + "|common") or story.says(r"\b(more|less|fewer) than|between|at least"):
        return
    if story.asks(GREATEST) or story.says(r"as \w+ as possible"):
        factor = apply("gcd", *numbers)
        if len(numbers) == 2 and sorted(number.value for number in numbers) == [factor.value, factor.value**2]:
            return  # It could as well be a division.
        yield Plan(factor)
        if story.asks("how many") and factor.value < min(number.value for number in numbers):
            yield from (Plan(apply("/", number, factor)) for number in [*numbers, apply("+", *numbers)])
    elif story.asks(LEAST) or story.says("common multiple"):
        multiple = apply("lcm", *numbers)
        yield Plan(multiple)
        if story.says(r"\b(packs?|packages?|box(es)?|bags?|sets?|times|laps|every)\b"):
            yield from (Plan(apply("/", multiple, number)) for number in numbers)


def _share_by_ratio(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    """Go from one amount to another through a ratio. Either may be a part, the total or the difference."""
    parts = [number for number in numbers if not number.parts and story.numbers[number.slot].role == "ratio"]
    amounts = [number for number in numbers if number not in parts]
    if len(parts) < 2 or len(amounts) != 1:
        return
    shares = [*parts, apply("+", *parts)]
    if len(parts) == 2 and story.says(r"\b(more|less|fewer|difference)\b"):
        shares.append(apply("-", *sorted(parts, key=lambda part: -part.value)))
    for given, asked in permutations(shares, 2):
        held = frozenset(part.slot for part in parts if len(parts) > 2)
        yield Plan(apply("*", apply("/", amounts[0], given), asked), held=held)


def _coins(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    worths = []
    for number in numbers:
        coin = None if number.parts else re.match(rf" ({'|'.join(_COINS)})", story.after(story.numbers[number.slot]))
        if coin is None:
            return
        worths.append(number if _COINS[coin[1]] == 1 else apply("*", number, constant(_COINS[coin[1]])))
    if len(worths) > 1 and story.asks("how much|value|worth|cents"):
        yield Plan(apply("+", *worths))
        yield Plan(apply("/", apply("+", *worths), constant(100)))


def _statistics(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    if len(numbers) < 3:
        return
    if story.asks(r"\b(mean|average)\b"):
        yield Plan(apply("/", apply("+", *numbers), constant(len(numbers))))
    elif story.asks(r"\bmedian\b"):
        yield Plan(apply("median", *numbers))
    elif story.asks(r"\brange\b"):
        yield Plan(apply("-", apply("greatest", *numbers), apply("least", *numbers)))
    elif len(numbers) >= _LONG_LIST and story.asks("total|in all|together"):
        yield Plan(apply("+", *numbers))


def _choice_of_number(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    which = r"which (number|decimal|fraction|one) is (the )?"
    if len(numbers) > 1 and story.asks(which + r"(great|larg|bigg)(er|est)\?"):
        yield Plan(apply("greatest", *numbers))
    if len(numbers) > 1 and story.asks(which + r"(smaller|smallest|less|least)\?"):
        yield Plan(apply("least", *numbers))


def _side_of_square(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    if len(numbers) == 1 and story.says(r"\bsquare\b.*\barea (of|is) \d"):
        side = apply("root", numbers[0])
        yield Plan(apply("*", side, constant(4)) if story.asks("perimeter") else side)


def _ratio(story: Story, numbers: list[Formula]) -> Iterator[Plan]:
    """Compare two amounts, or either with their total or their difference."""
    if len(numbers) == 2:
        small, large = sorted(numbers, key=lambda number: number.value)
        for pair in permutations([*numbers, apply("+", *numbers), apply("-", large, small)], 2):
            if not (pair[0].is_step and pair[1].is_step):
                yield Plan(apply("ratio", *pair))


_RULES: tuple[Rule, ...] = (
    _rounding,
    _one_digit,
    _place_values,
    _arranged_digits,
    _listed_sequence,
    _described_sequence,
    _factors_and_multiples,
    _common_factor_or_multiple,
    _share_by_ratio,
    _coins,
    _statistics,
    _choice_of_number,
    _side_of_square,
)
