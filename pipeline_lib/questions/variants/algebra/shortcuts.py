"""Keep the quick way through a calculation: a run of numbers, a friendly factor, or a pair with a round total."""

from fractions import Fraction
from itertools import combinations, pairwise

from pipeline_lib.questions.variants.algebra import tree
from pipeline_lib.questions.variants.algebra.dice import Dice
from pipeline_lib.questions.variants.algebra.tree import Node, Unsupported

FRIENDLY_FACTORS = (25, 125, 10, 100, 1000, 10000, 98, 99, 101, 102, 998, 999, 1001)
"""Numbers that are in a calculation because there is a quick way to multiply or divide by them."""
PARTNERS = ((25, 4), (125, 8), (5, 2))
"""Factors whose product is a power of ten."""
LEAST_PATTERNED_FACTOR = 9999
"""Nobody is asked to multiply by so large a number unless its digits have a pattern."""
SHORTEST_RUN = 4
MOST_SPREAD_OF_A_RUN = 1.25
MOST_UNRELATED_NUMBERS = 8
LARGEST_TIMES_TABLE = 12


def link_shortcuts(calculation: Node, dice: Dice) -> None:
    """Decide in advance what replaces the numbers that a shortcut depends on."""
    leaves = [node for node in tree.walk(calculation) if node.kind == "number"]
    numbers = [int(leaf.text) for leaf in leaves if leaf.text.isdigit()]
    only_adds = not tree.contains(calculation, "times", "product", "divide", "fraction", "root", "power")
    if only_adds and len(numbers) == len(leaves) and _is_run(numbers):
        _shift_run(numbers, dice)
    elif len(set(leaves)) > MOST_UNRELATED_NUMBERS:
        raise Unsupported("So long a calculation has a pattern, and it was not found.")
    elif only_adds and len(leaves) > 2:
        _keep_near_hundreds(numbers, dice)
        _keep_round_totals(numbers, dice)
        _keep_endings(leaves, dice)
    elif not only_adds and not tree.contains(calculation, "product", "fraction", "root", "power"):
        _keep_friendly_factors(calculation, numbers, dice)
        _keep_near_hundreds(numbers, dice)
        _keep_round_totals(numbers, dice)


def _is_run(numbers: list[int]) -> bool:
    """Tell whether the numbers are evenly spaced or close together."""
    gaps = {later - earlier for earlier, later in pairwise(numbers)}
    return len(numbers) >= SHORTEST_RUN and (len(gaps) == 1 or max(numbers) <= MOST_SPREAD_OF_A_RUN * min(numbers))


def _shift_run(numbers: list[int], dice: Dice) -> None:
    """Move all the numbers by one distance, which is round if they are large."""
    least = min(numbers)
    distance = dice.fresh(least) - least
    dice.shift(numbers, distance if least < 50 else round(distance, -1 if least < 200 else -2))


def _keep_friendly_factors(calculation: Node, numbers: list[int], dice: Dice) -> None:
    if max(numbers, default=0) <= LARGEST_TIMES_TABLE:
        return
    kept = list(FRIENDLY_FACTORS)
    if len(numbers) > 2:
        kept += [factor for pair in PARTNERS if set(pair) <= set(numbers) for factor in pair]
    if tree.contains(calculation, "times"):
        kept += [number for number in numbers if number >= LEAST_PATTERNED_FACTOR and number % 100]
    for number in kept:
        dice.fix(number, number)


def _keep_near_hundreds(numbers: list[int], dice: Dice) -> None:
    """Replace 299 by a number such as 499."""
    for number in numbers:
        nearest = round(number, -2)
        if nearest and 0 < abs(number - nearest) <= 2:
            dice.fix(number, 100 * dice.fresh(nearest // 100) + number - nearest)


def _keep_round_totals(numbers: list[int], dice: Dice) -> None:
    """Keep a pair whose sum or difference is a multiple of 100."""
    unround = dict.fromkeys(number for number in numbers if number > 10 and number % 10)
    for first, second in combinations(unround, 2) if len(numbers) > 2 else ():
        hundreds = second - second % 100
        if (first + second) % 100 == 0:
            dice.fix(second, hundreds + -dice.whole(first) % 100)
        elif (first - second) % 100 == 0:
            dice.fix(second, hundreds + dice.whole(first) % 100)


def _keep_endings(leaves: list[Node], dice: Dice) -> None:
    """Keep each whole number's last digit and each decimal's fractional part, which decide the easy pairs."""
    for leaf in leaves:
        whole, part = divmod(Fraction(leaf.text), 1)
        if part:
            dice.fix_decimal(leaf, tree.number(dice.fresh(whole) + part, as_decimal=True))
        elif whole > 20 and whole % 10:
            dice.fix(whole, max(10, round(dice.fresh(whole) - whole % 10, -1)) + whole % 10)
