"""Decide whether new formulas, with their answer, are the same exercise as the original at the level asked for."""

from collections.abc import Hashable
from fractions import Fraction
from itertools import accumulate
from math import gcd, lcm

from pipeline_lib.questions.variants.algebra import tree
from pipeline_lib.questions.variants.algebra.dice import Level
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node
from pipeline_lib.questions.variants.algebra.values import value_of
from pipeline_lib.questions.variants.algebra.varying import coefficients_in

ALWAYS_ALLOWED_IN_ARITHMETIC = 20


def question_traits(formulas: Formulas) -> list[Hashable]:
    """Return what a variant's formulas must share with the original's."""
    traits: list[Hashable] = [tree.outline(formula) for formula in formulas]
    for node in tree.walk(*formulas):
        if node.kind == "number":
            traits.append(len(node.text.partition(".")[2]))
        if node.kind in ("product", "fraction", "divide", "times", "power"):
            traits.append(tuple(part == tree.ONE for part in node.parts))
        if node.kind in ("fraction", "divide", "sum", "relation"):
            traits.append(len({tree.unsigned(part) for part in node.parts}))
        if node.kind == "fraction":
            cancels = gcd(*coefficients_in(node.parts[0]), *coefficients_in(node.parts[1])) > 1
            traits.append(cancels)
        if node.kind not in ("number", "relation", "negative", "brackets") and not tree.letters_of(node):
            traits.append(_traits_of_calculation(node))
    return traits


def _traits_of_calculation(node: Node) -> Hashable:
    """Tell whether a calculation stays with whole numbers, proper fractions or positive numbers."""
    value = value_of(node)
    if not isinstance(value, Fraction):
        return "irrational"
    is_proper = node.kind == "fraction" and abs(value) < 1
    running_totals = accumulate(value_of(term) for term in tree.terms_of(node))
    denominators = [value_of(term).as_integer_ratio()[1] for term in tree.terms_of(node)]
    cancels = value.denominator < lcm(*denominators)
    return value.denominator == 1, value == 0, is_proper, cancels, tuple(total < 0 for total in running_totals)


def answer_traits(formulas: Formulas, answer: Formulas) -> list[Hashable]:
    """Return what a variant's answer must share with the original's."""
    traits: list[Hashable] = [*sorted(tree.outline(value) for value in answer)]
    traits.append(any(value in formulas for value in answer))
    if len(answer) == 1 and tree.unsigned(answer[0]).kind == "number":
        traits.append(answer[0].kind == "negative")
    if not tree.letters_of(*formulas):
        is_long = sum(node.kind == "number" for node in tree.walk(*formulas)) > 1
        traits += [is_long and value.text.isdigit() and value.text.endswith("00") for value in answer]
    return traits


def is_of_a_size(new: Formulas, old: Formulas, level: Level, is_arithmetic: bool) -> bool:
    """Tell whether no number is much larger, or has more decimal places, than the original's."""
    always_allowed = ALWAYS_ALLOWED_IN_ARITHMETIC if is_arithmetic else level.always_allowed
    is_small = _largest(new) <= max(level.growth[1] * _largest(old), always_allowed)
    return is_small and _most_places(new) <= _most_places(old)


def is_large_enough(new: Formulas, old: Formulas, level: Level) -> bool:
    return _largest(new) >= level.growth[0] * _largest(old)


def _largest(formulas: Formulas) -> float:
    return max((float(node.text) for node in tree.walk(*formulas) if node.kind == "number"), default=0)


def _most_places(formulas: Formulas) -> int:
    return max(len(node.text.partition(".")[2]) for node in tree.walk(*formulas))
