"""Listing the small formulas over a story's numbers that give its answer.

Several usually do. Each gets a cost that grows with its steps, with the numbers that it leaves out, and with whatever
it needs that the wording doesn't suggest. The cheapest is shown as the working, and all near it have to agree.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from pipeline_lib.questions.variants.word_problems import cues
from pipeline_lib.questions.variants.word_problems.fixed import counts_what_is_listed, is_label
from pipeline_lib.questions.variants.word_problems.formulas import UNEVEN_DIVISIONS, Fit, Formula, constant
from pipeline_lib.questions.variants.word_problems.numerals import MOST_PLACES, TOLERANCE, is_whole, key
from pipeline_lib.questions.variants.word_problems.story import Story

RIVAL_MARGIN = 2.25
"""A formula that costs at most this much more than the cheapest could be the true one."""
MOST_COST = 4.25
"""A costlier formula is never believed."""
_DECOYS_EACH_SIDE = 15
_MOST_OPERANDS = 4
_MOST_NUMBERS = 6
_MOST_CONSTANTS = 4
_LEFT_OUT = 2.0
_LABEL_LEFT_OUT = 0.25
_COUNT_LEFT_OUT = 1.25
_COUNT_IN_WORDS_LEFT_OUT = 0.75
_TERM_LEFT_OUT = 3.0
_IMPLIED_CONSTANT = 0.5
_POSSIBLE_DOUBLING = 1.5
_SURPRISE_CONSTANT = 3.0
_EXPECTED_REUSE = 0.75
_SURPRISE_REUSE = 3.0
_NO_WORK = 3.0

Operands = tuple[Formula, ...]


class Findings(NamedTuple):
    fits: list[Fit]
    """The cheapest formula that gives the answer, and its rivals."""
    decoy_costs: list[float]
    """For each wrong answer near the right one and as round, the cost of the cheapest formula that gives it."""


def search(story: Story, answer: float) -> Findings:
    """Find the formulas that give the answer, and try the same with decoys to see how easily a fit comes by chance."""
    decoys = dict.fromkeys(_decoys(answer), math.inf)
    targets = {key(answer), *decoys}
    builder = _Builder(cues.operator_costs(story))
    choices = _choices_of_operands(story) if len(story.operands) <= _MOST_NUMBERS else ()
    fits: list[Fit] = []
    best = math.inf
    for cost, operands in sorted(choices, key=lambda choice: choice[0] + len(choice[1])):
        if cost + len(operands) - 1 > (best + RIVAL_MARGIN if best <= MOST_COST else MOST_COST):
            break
        for fit in builder.combine(operands, targets):
            value = key(fit.formula.value)
            if value in decoys:
                decoys[value] = min(decoys[value], cost + fit.cost)
            else:
                fits.append(Fit(cost + fit.cost, fit.formula))
                best = min(best, cost + fit.cost)
    kept = [fit for fit in fits if fit.cost <= best + RIVAL_MARGIN and best <= MOST_COST]
    return Findings(kept, list(decoys.values()))


def _decoys(answer: float) -> list[float]:
    """List numbers around an answer that end in as many zeros, or have as many decimal places."""
    grains = [10.0**power for power in range(-MOST_PLACES, 7)]
    grain = max((grain for grain in grains if grain < answer and is_whole(answer / grain)), default=answer / 10)
    around = [answer + count * grain for count in range(-_DECOYS_EACH_SIDE, _DECOYS_EACH_SIDE + 1) if count]
    return [key(value) for value in around if value > TOLERANCE and key(value) != key(answer)]


def _choices_of_operands(story: Story) -> Iterator[tuple[float, Operands]]:
    """Price each way to choose some of the story's numbers, and to add constants or one of them a second time."""
    implied = cues.implied_constants(story)[:_MOST_CONSTANTS]
    if any(operand.value < 1 or operand.operator == "percent" for operand in story.operands):
        implied.append(1)
    extras: list[tuple[float, Operands]] = [(0.0, ())]
    extras += [(_IMPLIED_CONSTANT, (constant(value),)) for value in implied]
    extras += [(2 * _IMPLIED_CONSTANT, tuple(map(constant, pair))) for pair in combinations(implied, 2)]
    extras += [(_SURPRISE_CONSTANT, (constant(value),)) for value in (1, 2) if value not in implied]
    if cues.may_double(story) and 2 not in implied:
        extras.append((_POSSIBLE_DOUBLING, (constant(2),)))
    reuse = _EXPECTED_REUSE if cues.may_reuse_a_number(story) else _SURPRISE_REUSE
    left_out = {operand: _cost_of_leaving_out(story, operand) for operand in story.operands}
    for size in range(1, _MOST_OPERANDS + 1):
        for chosen in combinations(story.operands, size):
            cost = sum(price for operand, price in left_out.items() if operand not in chosen)
            for extra_cost, extra in extras + [(reuse, (operand,)) for operand in chosen]:
                if size + len(extra) == 1:
                    yield cost + _NO_WORK, chosen
                elif size + len(extra) <= _MOST_OPERANDS:
                    yield cost + extra_cost, chosen + extra


def _cost_of_leaving_out(story: Story, operand: Formula) -> float:
    if operand.parts or story.numbers[operand.slot].role in ("term", "ratio"):
        return _TERM_LEFT_OUT
    number = story.numbers[operand.slot]
    if number.value == 1 or is_label(story, number):
        return _LABEL_LEFT_OUT
    if counts_what_is_listed(story, number):
        return _COUNT_IN_WORDS_LEFT_OUT if number.style.form == "words" else _COUNT_LEFT_OUT
    return _LEFT_OUT


class _Builder:
    """Combines operands in every way whose steps are positive and tidy, and remembers what it has built."""

    def __init__(self, costs: dict[str, float]) -> None:
        self.costs = costs
        self._built: dict[Operands, list[Fit]] = {}

    def combine(self, operands: Operands, targets: set[float] | None = None) -> list[Fit]:
        """List the formulas that use each operand once. With targets, list only those that give one."""
        if len(operands) == 1:
            only = operands[0]
            return [Fit(0.0, only)] if targets is None or key(only.value) in targets else []
        fits = []
        for left_cost, left, right_cost, right in self._halves(operands):
            for operator, value, is_swapped in self._results(left, right, is_last=targets is not None):
                if targets is None or key(value) in targets:
                    parts = (right, left) if is_swapped else (left, right)
                    fits.append(Fit(left_cost + right_cost + self.costs[operator], Formula(operator, value, parts)))
        return fits

    def _remembered(self, operands: Operands) -> list[Fit]:
        if operands not in self._built:
            self._built[operands] = self.combine(operands)
        return self._built[operands]

    def _halves(self, operands: Operands) -> Iterator[tuple[float, Formula, float, Formula]]:
        """Pair each formula over some of the operands, the first among them, with each formula over the rest."""
        others = range(1, len(operands))
        for size in others:
            for places in combinations(others, size):
                lefts = self._remembered(tuple(o for place, o in enumerate(operands) if place not in places))
                rights = self._remembered(tuple(operands[place] for place in places))
                for left in lefts:
                    for right in rights:
                        yield *left, *right

    def _results(self, left: Formula, right: Formula, is_last: bool) -> list[tuple[str, float, bool]]:
        """List each operation on two formulas, its value, and whether the right one comes first in it."""
        a = left.value
        b = right.value
        results = [("+", a + b, False), ("*", a * b, False)]
        if left == right or min(a, b) < TOLERANCE:
            return results
        if is_last or a != b:
            results.append(("-", abs(a - b), b > a))
        for quotient, is_swapped in ((a / b, False), (b / a, True)):
            if is_last or is_whole(100 * quotient):
                results.append(("/", quotient, is_swapped))
        large, small = max(a, b), min(a, b)
        if is_last and "floor" in self.costs and not is_whole(large / small):
            whole, rest = divmod(large, small)
            values = (whole, whole + 1, rest, small - rest)
            results += [(operator, value, b > a) for operator, value in zip(UNEVEN_DIVISIONS, values, strict=True)]
        if is_last and "gcd" in self.costs and is_whole(a) and is_whole(b):
            results.append(("gcd", math.gcd(round(a), round(b)), False))
        if "lcm" in self.costs and is_whole(a) and is_whole(b):
            results.append(("lcm", math.lcm(round(a), round(b)), False))
        return results
