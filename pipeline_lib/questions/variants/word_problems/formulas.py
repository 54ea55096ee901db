"""Formulas over a story's numbers, and their values for many choices of those numbers at once."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline_lib.questions.variants.word_problems.numerals import TOLERANCE

Column = NDArray[np.float64]
"""One quantity's value in each of many trials."""
Mask = NDArray[np.bool_]

UNEVEN_DIVISIONS = ("floor", "ceiling", "remainder", "shortfall")
"""What a division with a remainder may be asked for. The shortfall is what another whole group lacks."""
_ATOMS = ("number", "constant", "fraction", "percent")
_LARGEST_FACTORISED = 200


class Formula(NamedTuple):
    """A number of the story, a constant, or an operation on other formulas."""

    operator: str
    value: float
    """What it comes to with the bank's own numbers."""
    parts: tuple["Formula", ...] = ()
    slot: int = -1
    """For a number of the story, its place among the story's numbers."""

    @property
    def is_step(self) -> bool:
        """Whether it has to be worked out, and isn't simply read from the story."""
        return self.operator not in _ATOMS


class Fit(NamedTuple):
    """A formula that gives the bank's answer. The higher its cost, the likelier that it does so by chance."""

    cost: float
    formula: Formula


def _integers(column: Column) -> NDArray[np.int64]:
    return np.rint(column).astype(np.int64)


def _floor(left: Column, right: Column) -> Column:
    return np.floor(left / right + TOLERANCE)


def _ceiling(left: Column, right: Column) -> Column:
    return np.ceil(left / right - TOLERANCE)


def _divisors(column: Column) -> Column:
    """Make a row for each value that holds its divisors, and zeros in place of other numbers."""
    candidates = np.arange(1.0, _LARGEST_FACTORISED + 1)
    divides = (column[:, None] % candidates == 0) & (column[:, None] <= _LARGEST_FACTORISED)
    return candidates * divides


def _from_digits(digits: Column) -> Column:
    return reduce(lambda number, digit: 10 * number + digit, digits)


OPERATIONS: dict[str, Callable[..., Column]] = {
    "+": lambda *terms: reduce(np.add, terms),
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "fraction": np.divide,
    "percent": lambda number: number / 100,
    "ratio": np.divide,
    "floor": _floor,
    "ceiling": _ceiling,
    "remainder": lambda left, right: left - right * _floor(left, right),
    "shortfall": lambda left, right: right * _ceiling(left, right) - left,
    "gcd": lambda *terms: reduce(np.gcd, map(_integers, terms)).astype(float),
    "lcm": lambda *terms: reduce(np.lcm, map(_integers, terms)).astype(float),
    "root": np.sqrt,
    "round": lambda number, unit: unit * _floor(number + unit / 2, unit),
    "digit": lambda number, place: _floor(number, place) % 10,
    "greatest": lambda *terms: reduce(np.maximum, terms),
    "least": lambda *terms: reduce(np.minimum, terms),
    "median": lambda *terms: np.median(terms, axis=0),
    "descending": lambda *digits: _from_digits(np.sort(digits, axis=0)[::-1]),
    "ascending": lambda *digits: _from_digits(np.sort(digits, axis=0)),
    "digits": lambda *digits: _from_digits(np.array(digits)),
    "factors": lambda number: (_divisors(number) > 0).sum(axis=1).astype(float),
    "largest factor": lambda number: np.sort(_divisors(number), axis=1)[:, -2],
}


def constant(value: float) -> Formula:
    return Formula("constant", value)


def apply(operator: str, *parts: Formula) -> Formula:
    """Make the formula for an operation. Its value is not finite where the operation has none."""
    with np.errstate(all="ignore"):
        column = OPERATIONS[operator](*(np.array([part.value], dtype=float) for part in parts))
    return Formula(operator, float(column[0]), parts)


def nodes(formula: Formula) -> Iterator[Formula]:
    """Go through a formula and all within it, each part before the whole that it belongs to."""
    for part in formula.parts:
        yield from nodes(part)
    yield formula


def steps(formula: Formula) -> list[Formula]:
    """List what has to be worked out, once each, in the order of working."""
    return list(dict.fromkeys(node for node in nodes(formula) if node.is_step))


def slots(formula: Formula) -> list[int]:
    """List the story's numbers as the formula uses them, from left to right."""
    return [node.slot for node in nodes(formula) if node.operator == "number"]


def shape(formula: Formula) -> str:
    """Describe a formula without its numbers, so that those of different questions can be compared."""
    if not formula.is_step:
        return "n"
    return f"{formula.operator}({','.join(sorted(map(shape, formula.parts)))})"


class Trials:
    """Many choices of a story's numbers: a row for each number and a column for each trial."""

    def __init__(self, numbers: NDArray[np.float64]) -> None:
        self.numbers = numbers
        self._known: dict[Formula, Column] = {}

    def __getitem__(self, formula: Formula) -> Column:
        """Evaluate a formula in every trial."""
        if formula.operator == "number":
            return self.numbers[formula.slot]
        column = self._known.get(formula)
        if column is None:
            if formula.operator == "constant":
                column = np.full(self.numbers.shape[1], float(formula.value))
            else:
                column = OPERATIONS[formula.operator](*(self[part] for part in formula.parts))
            self._known[formula] = column
        return column
