"""Draw the numbers of one variant, each in place of a number of the original."""

from fractions import Fraction
from math import gcd
from random import Random
from typing import NamedTuple

from pipeline_lib.questions.variants.algebra import tree
from pipeline_lib.questions.variants.algebra.tree import Node


class Level(NamedTuple):
    """The numbers that suit a difficulty."""

    small_numbers: tuple[int, int]
    """The range that replaces a number up to `LARGEST_SMALL_NUMBER`."""
    scales: tuple[float, float]
    """The range that replaces a larger number, as multiples of it."""
    primes: tuple[int, ...]
    """What may stay under a root."""
    growth: tuple[float, float]
    """The range of a variant's largest number, as multiples of the original's."""
    always_allowed: int
    """A number that is never too large for an exercise with letters or roots."""


LEVELS = {
    "easy": Level((2, 6), (0.3, 0.85), (2, 3, 5), growth=(0, 1), always_allowed=36),
    "medium": Level((2, 9), (0.6, 1.5), (2, 3, 5, 7), growth=(0, 2), always_allowed=81),
    "hard": Level((4, 13), (1.2, 2.5), (2, 3, 5, 7, 11, 13), growth=(1, 4), always_allowed=200),
}
LARGEST_SMALL_NUMBER = 10
_TRIES_FOR_AN_UNUSED_NUMBER = 6


class Dice:
    """Replaces equal numbers by equal ones, and unequal numbers by unequal ones where it can. 0 and 1 stay."""

    def __init__(self, rng: Random, level: Level, share_kept: float = 0) -> None:
        """Leave about `share_kept` of the numbers as they are, which preserves links that nothing else has found."""
        self.rng = rng
        self.level = level
        self._share_kept = share_kept
        self._wholes = {0: 0, 1: 1}
        self._exponents = {0: 0, 1: 1}
        self._primes: dict[int, int] = {}
        self._decimals: dict[Node, Node] = {}

    def fresh(self, old: int) -> int:
        """Draw a number of about the size and roundness of `old`, whatever was drawn before."""
        if old <= LARGEST_SMALL_NUMBER:
            return self.rng.randint(*self.level.small_numbers)
        if old % 10 == 0 and old > 20:
            return 10 * self.fresh(old // 10)
        low, high = self.level.scales
        return self.rng.randint(max(2, round(old * low)), round(old * high))

    def fresh_value(self, old: Fraction) -> Fraction:
        """Draw a number with the sign and the denominator of `old`."""
        sign = (old > 0) - (old < 0)
        return Fraction(sign * self.fresh(abs(old.numerator)), old.denominator)

    def whole(self, old: int) -> int:
        if old not in self._wholes:
            self._wholes[old] = old if self.rng.random() < self._share_kept else self._unused(old, self._wholes)
        return self._wholes[old]

    def exponent(self, old: int) -> int:
        if old not in self._exponents:
            self._exponents[old] = self._unused(old, self._exponents)
        return self._exponents[old]

    def prime(self, old: int) -> int:
        if old not in self._primes:
            unused = [prime for prime in self.level.primes if prime not in self._primes.values()]
            self._primes[old] = self.rng.choice(unused or [old])
        return self._primes[old]

    def number(self, old: Node) -> Node:
        """Replace a whole number, or a decimal by one with as many places."""
        if old.text.isdigit():
            return tree.number(self.whole(int(old.text)))
        if old not in self._decimals:
            value = Fraction(old.text)
            scale = 10 ** len(old.text.rstrip("0").partition(".")[2])
            digits = self.fresh(int(value * scale))
            digits += digits % 10 == 0
            is_kept = self.rng.random() < self._share_kept or scale == 1
            self._decimals[old] = old if is_kept else tree.number(Fraction(digits, scale), as_decimal=True)
        return self._decimals[old]

    def fix(self, old: int, new: int) -> None:
        """Decide what replaces a number, unless that is decided already."""
        self._wholes.setdefault(old, new)

    def fix_decimal(self, old: Node, new: Node) -> None:
        self._decimals.setdefault(old, new)

    def shift(self, numbers: list[int], distance: int) -> None:
        """Replace each of the numbers, even a 1, by the one at the same distance from it."""
        self._wholes.update({number: number + distance for number in numbers})

    def keep_common_factor(self, numbers: list[int]) -> None:
        """If the numbers have a common factor, see that their replacements have one too."""
        common = gcd(*numbers)
        if common > 1:
            if common > LARGEST_SMALL_NUMBER:
                self.fix(common, self.rng.choice([2, 3, 5]) * self.fresh(min(common // 3, LARGEST_SMALL_NUMBER)))
            for number in numbers:
                rest = number // common
                new_rest = self.rng.randint(2, 4) if rest == common else self.whole(rest)
                self.fix(number, self.whole(common) * new_rest)

    def _unused(self, old: int, drawn: dict[int, int]) -> int:
        for _ in range(_TRIES_FOR_AN_UNUSED_NUMBER):
            new = self.fresh(old)
            if new not in drawn.values():
                break
        return new
