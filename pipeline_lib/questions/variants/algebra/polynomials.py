"""Carry trees to sympy's polynomials and back: multiplied out, factored, or as a fraction in lowest terms."""

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache, reduce
from math import gcd, lcm
from typing import NamedTuple, TypeAlias

from sympy import QQ
from sympy.polys.rings import PolyElement, PolyRing

from pipeline_lib.questions.variants.algebra import tree
from pipeline_lib.questions.variants.algebra.tree import Node, Unsupported
from pipeline_lib.questions.variants.algebra.values import exact_value

Polynomial: TypeAlias = PolyElement
MOST_DEGREE_TO_FACTOR = 10


class Ratio(NamedTuple):
    top: Polynomial
    bottom: Polynomial


class Factors(NamedTuple):
    """A polynomial as a monomial, which holds its sign, times powers of polynomials that cannot be factored."""

    monomial: Polynomial
    powers: tuple[tuple[Polynomial, int], ...]


@lru_cache(maxsize=512)
def ring_of(letters: tuple[str, ...]) -> PolyRing:
    return PolyRing(letters or ("x",), QQ)


def ratio_of(node: Node, ring: PolyRing | None = None) -> Ratio:
    """Return an expression as one polynomial over another. Nothing is cancelled."""
    ring = ring or ring_of(tree.letters_of(node))
    if node.kind == "letter":
        return Ratio(ring.gens[_names(ring).index(node.text)], ring.one)
    if node.kind in ("number", "mixed", "root", "absolute"):
        return Ratio(constant(exact_value(node), ring), ring.one)
    top, bottom = ratio_of(node.parts[0], ring)
    if node.kind == "negative":
        return Ratio(-top, bottom)
    if node.kind == "power":
        return _power(Ratio(top, bottom), exact_value(node.parts[1]))
    for part in node.parts[1:]:
        other = ratio_of(part, ring)
        if node.kind == "sum" and bottom == other.bottom:
            top = top + other.top
        elif node.kind == "sum":
            top = top * other.bottom + other.top * bottom
            bottom = bottom * other.bottom
        elif node.kind in ("product", "times"):
            top = top * other.top
            bottom = bottom * other.bottom
        elif node.kind in ("fraction", "divide") and other.top:
            top = top * other.bottom
            bottom = bottom * other.top
        else:
            raise Unsupported("This is not a ratio of polynomials.")
    return Ratio(top, bottom)


def _power(base: Ratio, exponent: Fraction) -> Ratio:
    if exponent.denominator != 1 or (exponent <= 0 and not base.top):
        raise Unsupported("This is not a power of a polynomial.")
    top, bottom = base if exponent >= 0 else reversed(base)
    return Ratio(top ** abs(int(exponent)), bottom ** abs(int(exponent)))


def polynomial_of(node: Node, ring: PolyRing | None = None) -> Polynomial:
    top, bottom = ratio_of(node, ring)
    if not bottom.is_ground:
        raise Unsupported("This is not a polynomial.")
    return top.quo_ground(bottom.LC)


def lowest_terms(node: Node) -> Ratio:
    """Return an expression as a fraction with whole coefficients and nothing left to cancel."""
    top, bottom = ratio_of(node)
    return Ratio(*top.cancel(bottom))


def constant(value: Fraction, ring: PolyRing) -> Polynomial:
    return ring.ground_new(QQ(value.numerator, value.denominator))


def terms(polynomial: Polynomial) -> list[tuple[tuple[int, ...], Fraction]]:
    """Return each term's exponents and coefficient, the highest power first."""
    return [(powers, Fraction(int(c.numerator), int(c.denominator))) for powers, c in polynomial.terms()]


def degree(polynomial: Polynomial) -> int:
    return max((sum(exponents) for exponents in polynomial), default=0)


def coefficients(polynomial: Polynomial) -> list[Fraction]:
    """Return the coefficients of a polynomial in one letter, zeros too, that of the highest power first."""
    by_power = {sum(exponents): coefficient for exponents, coefficient in terms(polynomial)}
    return [by_power.get(power, Fraction(0)) for power in range(degree(polynomial), -1, -1)]


def common_monomial(polynomial: Polynomial) -> Polynomial:
    """Return the greatest monomial that divides every term, with the sign of the first."""
    if not polynomial:
        raise Unsupported("Zero has no greatest factor.")
    exponents, numbers = zip(*terms(polynomial), strict=True)
    size = Fraction(gcd(*(n.numerator for n in numbers)), lcm(*(n.denominator for n in numbers)))
    least_exponents = tuple(map(min, zip(*exponents, strict=True)))
    return constant(size if numbers[0] > 0 else -size, polynomial.ring).mul_monom(least_exponents)


def least_common_multiple(polynomials: list[Polynomial]) -> Polynomial:
    """Return the least common multiple, coefficient and all. sympy's own has the leading coefficient 1."""
    contents = [abs(terms(common_monomial(polynomial))[0][1]) for polynomial in polynomials]
    multiple = reduce(Polynomial.lcm, polynomials).primitive()[1]
    return multiple * lcm(*(content.numerator for content in contents))


def factors_of(polynomial: Polynomial) -> Factors:
    """Factor completely. Of two factors that start alike, the one with the larger constant comes first."""
    monomial = common_monomial(polynomial)
    rest = polynomial.exquo(monomial)
    if degree(rest) > MOST_DEGREE_TO_FACTOR:
        raise Unsupported("The degree is too high to factor.")
    if degree(rest) <= 1:
        return Factors(monomial, () if rest.is_ground else ((rest, 1),))
    sign, powers = rest.factor_list()
    powers.sort(key=lambda power: (degree(power[0]), -terms(power[0])[-1][1], terms(power[0])))
    return Factors(monomial * sign, tuple(powers))


def _names(ring: PolyRing) -> list[str]:
    return [symbol.name for symbol in ring.symbols]


def write_term(coefficient: Fraction, ring: PolyRing, exponents: Iterable[int], as_decimal: bool = False) -> Node:
    """Write a number times powers of letters. Letters with negative exponents go under a fraction bar."""
    powers = list(zip(map(tree.letter, _names(ring)), exponents, strict=True))
    above = [tree.power(letter, exponent) for letter, exponent in powers if exponent > 0]
    below = [tree.power(letter, -exponent) for letter, exponent in powers if exponent < 0]
    if below:
        top = tree.multiply([tree.number(abs(coefficient.numerator)), *above])
        term = tree.fraction(top, tree.multiply([tree.number(coefficient.denominator), *below]))
    else:
        term = tree.multiply([tree.number(abs(coefficient), as_decimal), *above])
    return tree.negative(term) if coefficient < 0 else term


def write(polynomial: Polynomial, as_decimal: bool = False) -> Node:
    """Write a polynomial multiplied out, the highest power first."""
    return tree.add(write_term(number, polynomial.ring, powers, as_decimal) for powers, number in terms(polynomial))


def write_factors(factors: Factors) -> Node:
    monomial = write(factors.monomial)
    powers = [tree.power(write(factor), exponent) for factor, exponent in factors.powers]
    product = tree.multiply([tree.unsigned(monomial), *powers])
    return tree.negative(product) if monomial.kind == "negative" else product


def write_factored(polynomial: Polynomial) -> Node:
    return write_factors(factors_of(polynomial)) if polynomial else tree.ZERO


def is_monomial(node: Node) -> bool:
    """Tell whether an expression is written as a number times whole powers of letters."""
    node = tree.unsigned(node)
    factors = node.parts if node.kind == "product" else (node,)
    has_coefficient = factors[0].kind == "number"
    for factor in factors[1:] if has_coefficient else factors:
        is_power = factor.kind == "power" and factor.parts[0].kind == "letter" and factor.parts[1].text.isdigit()
        if factor.kind != "letter" and not is_power:
            return False
    return True


def is_multiplied_out(node: Node) -> bool:
    """Tell whether an expression is a sum of monomials, no two of them alike."""
    is_sum_of_monomials = node.kind == "sum" and all(map(is_monomial, node.parts))
    return is_sum_of_monomials and len(polynomial_of(node)) == len(node.parts)
