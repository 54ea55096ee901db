"""The forms that an answer may be asked for in. Each is a function from an expression to its answer."""

from collections.abc import Callable

from pipeline_lib.questions.variants.algebra import polynomials, radicals, tree
from pipeline_lib.questions.variants.algebra.polynomials import Factors, lowest_terms, write, write_factored
from pipeline_lib.questions.variants.algebra.tree import Node, Unsupported
from pipeline_lib.questions.variants.algebra.values import exact_value

Form = Callable[[Node], Node]


def as_fraction(node: Node) -> Node:
    return tree.number(exact_value(node))


def as_decimal(node: Node) -> Node:
    return tree.number(exact_value(node), as_decimal=True)


def as_mixed_number(node: Node) -> Node:
    value = exact_value(node)
    whole, part = divmod(abs(value), 1)
    if not whole or not part:
        return tree.number(value)
    mixed = Node("mixed", (tree.number(whole), tree.number(part)))
    return mixed if value > 0 else tree.negative(mixed)


def expanded(node: Node) -> Node:
    """Write a sum of unlike terms. If the expression is divided by a monomial, each term is."""
    top, bottom = polynomials.ratio_of(node)
    if len(bottom) > 1:
        top, bottom = top.cancel(bottom)
    if len(bottom) > 1:
        raise Unsupported("The division leaves a remainder.")
    [(exponents_below, divisor)] = polynomials.terms(bottom)
    terms = []
    for exponents_above, coefficient in polynomials.terms(top):
        exponents = [above - below for above, below in zip(exponents_above, exponents_below, strict=True)]
        terms.append(polynomials.write_term(coefficient / divisor, top.ring, exponents, tree.has_decimals(node)))
    return tree.add(terms)


def one_fraction(node: Node) -> Node:
    """Write one multiplied-out polynomial over another: (x + y)/(y - x) rather than (-x - y)/(x - y)."""
    top, bottom = lowest_terms(node)
    if top and max(top.values()) < 0 and min(bottom.values()) < 0:
        positive_first = sorted(tree.terms_of(write(-bottom)), key=lambda term: term.kind == "negative")
        return tree.fraction(write(-top), tree.add(positive_first))
    return tree.fraction(write(top), write(bottom))


def over_factors(node: Node) -> Node:
    top, bottom = lowest_terms(node)
    return tree.fraction(write(top), write_factored(bottom))


def factors_over_terms(node: Node) -> Node:
    top, bottom = lowest_terms(node)
    return tree.fraction(write_factored(top), write(bottom))


def factors_over_factors(node: Node) -> Node:
    top, bottom = lowest_terms(node)
    return tree.fraction(write_factored(top), write_factored(bottom))


def factored(node: Node) -> Node:
    return write_factored(polynomials.polynomial_of(node))


def common_factor_outside(node: Node) -> Node:
    polynomial = polynomials.polynomial_of(node)
    monomial = polynomials.common_monomial(polynomial)
    return polynomials.write_factors(Factors(monomial, ((polynomial.exquo(monomial), 1),)))


def radicals_over_one_denominator(node: Node) -> Node:
    return radicals.simplified(node, over_one_denominator=True)


NUMBERS: tuple[Form, ...] = (as_fraction, as_decimal, as_mixed_number)
FRACTIONS: tuple[Form, ...] = (one_fraction, over_factors, factors_over_terms, factors_over_factors)
FACTORS: tuple[Form, ...] = (factored, common_factor_outside)
RADICALS: tuple[Form, ...] = (radicals.simplified, radicals_over_one_denominator, radicals.with_exponents)
