"""Evaluate a tree at given values, exactly where that is possible, and refuse one that is too large to evaluate."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from pipeline_lib.questions.variants.algebra.tree import Node, Unsupported, contains, letters_of, walk

Value = Fraction | float
"""A float only where a root is irrational."""

MOST_LETTERS = 4
MOST_DIGITS = 250
MOST_TERMS = 300
MOST_DEGREE_OF_A_SUM = 24
MOST_DIGITS_UNDER_A_ROOT = 12
LARGEST_EXPONENT = 100
TOLERANCE = 1e-11

# Positive, because school algebra takes the letters under a root to be so, and unlikely to be anything's root or pole.
_SPOT_VALUES = [Fraction(top, 101) for top in (137, 59, 233, 173, 83, 311, 149, 269, 43, 197, 367)]
_SPOT_CHECKS = 3


def value_of(node: Node, at: Mapping[str, Value] | None = None) -> Value:
    """Return the value of an expression whose letters have the values `at`. Raise `Unsupported` if it has none."""
    if node.kind == "number":
        return _read_number(node.text)
    if node.kind == "letter":
        if at is None or node.text not in at:
            raise Unsupported(f"{node.text} has no value.")
        return at[node.text]
    first, *others = [value_of(part, at) for part in node.parts]
    match node.kind:
        case "sum" | "mixed":
            return sum(others, first)
        case "product" | "times":
            return math.prod(others, start=first)
        case "negative":
            return -first
        case "brackets":
            return first
        case "absolute":
            return -first if first < 0 else first
        case "fraction" | "divide" if others[0] != 0:
            return first / others[0]
        case "power":
            return _raise(first, Fraction(others[0]))
        case "root":
            return _raise(first, 1 / Fraction(others[0]))
    raise Unsupported("The expression has no value.")


def exact_value(node: Node, at: Mapping[str, Value] | None = None) -> Fraction:
    value = value_of(node, at)
    if not isinstance(value, Fraction):
        raise Unsupported("The value is irrational.")
    return value


@lru_cache(maxsize=4096)
def _read_number(digits: str) -> Fraction:
    return Fraction(digits)


def _raise(base: Value, exponent: Fraction) -> Value:
    if base == 0 and exponent <= 0:
        raise Unsupported("Zero has no such power.")
    if exponent.denominator == 1:
        return base**exponent.numerator
    if base < 0 and exponent.denominator % 2 == 0:
        raise Unsupported("The root is not real.")
    sign = -1 if base < 0 else 1
    root: Value = abs(float(base)) ** (1 / exponent.denominator)
    if isinstance(base, Fraction):
        top = round(abs(base.numerator) ** (1 / exponent.denominator))
        bottom = round(base.denominator ** (1 / exponent.denominator))
        if Fraction(top, bottom) ** exponent.denominator == abs(base):
            root = Fraction(top, bottom)
    return (sign * root) ** exponent.numerator


def are_equal(first: Value, second: Value) -> bool:
    if isinstance(first, Fraction) and isinstance(second, Fraction):
        return first == second
    near_zero = TOLERANCE if first == 0 or second == 0 else 0
    return math.isclose(first, second, rel_tol=TOLERANCE, abs_tol=near_zero)


def are_equivalent(first: Node, second: Node) -> bool:
    """Tell whether two expressions agree at several values of their letters. A "no" is a proof."""
    names = letters_of(first, second)
    for check in range(_SPOT_CHECKS if names else 1):
        at = dict(zip(names, _SPOT_VALUES[check:], strict=False))
        if not are_equal(value_of(first, at), value_of(second, at)):
            return False
    return True


def holds(equation: Node, at: Mapping[str, Value]) -> bool:
    """Tell whether both sides of an equation are defined and equal."""
    left, right = equation.parts
    try:
        return are_equal(value_of(left, at), value_of(right, at))
    except Unsupported:
        return False


class _Size(NamedTuple):
    """Upper bounds on an expression once it is multiplied out."""

    digits: float
    degree: float
    terms: float


def check_size(tree: Node) -> None:
    """Raise `Unsupported` unless the formula is surely small enough to multiply out, factor and evaluate."""
    size = _size(tree)
    has_sum = contains(tree, "sum", "relation")
    if len(letters_of(tree)) > MOST_LETTERS or (has_sum and size.degree > MOST_DEGREE_OF_A_SUM):
        raise Unsupported("The formula is too large.")


def _size(node: Node) -> _Size:
    if node.kind == "number":
        return _Size(digits=len(node.text), degree=0, terms=1)
    if node.kind == "letter":
        return _Size(digits=1, degree=1, terms=1)
    sizes = [_size(part) for part in node.parts]
    digits = sum(size.digits for size in sizes)
    degrees = [size.degree for size in sizes]
    terms = [size.terms for size in sizes]
    if node.kind in ("power", "root"):
        size = _size_of_power(node, sizes[0])
    elif node.kind not in ("sum", "relation"):
        size = _Size(digits, sum(degrees), math.prod(terms))
    elif not any(part.kind in ("letter", "root", "power") for part in walk(node)):
        size = _Size(digits, degree=0, terms=1)
    else:
        size = _Size(digits, sum(degrees) if contains(node, "fraction", "divide") else max(degrees), sum(terms))
    if size.digits > MOST_DIGITS or size.terms > MOST_TERMS:
        raise Unsupported("The formula is too large.")
    return size


def _size_of_power(node: Node, base: _Size) -> _Size:
    exponent = abs(exact_value(node.parts[1]))
    if node.kind == "root":
        if exponent < 2 or not node.parts[1].text.isdigit():
            raise Unsupported("The index of a root is a whole number from 2 up.")
        exponent = 1 / exponent
    if max(exponent.numerator, exponent.denominator) > LARGEST_EXPONENT:
        raise Unsupported("The exponent is too large.")
    if exponent.denominator > 1 and base.digits - base.degree > MOST_DIGITS_UNDER_A_ROOT:
        raise Unsupported("The radicand is too large.")
    repeats = max(exponent.numerator, 1)
    return _Size(base.digits * repeats, base.degree * repeats, base.terms**repeats)
