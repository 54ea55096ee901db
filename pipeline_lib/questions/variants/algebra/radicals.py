"""Simplify expressions with roots or fractional exponents, taking every letter to be positive."""

from fractions import Fraction
from math import floor, lcm

import sympy

from pipeline_lib.questions.variants.algebra import tree
from pipeline_lib.questions.variants.algebra.tree import Node, Unsupported
from pipeline_lib.questions.variants.algebra.values import LARGEST_EXPONENT, exact_value

MOST_TERMS_IN_A_DENOMINATOR = 2
LARGEST_RADICAND = 10**12


def simplified(node: Node, over_one_denominator: bool = False) -> Node:
    """Write an expression with the smallest radicands, like radicals collected, and no root in a denominator."""
    terms = _terms(node)
    if not over_one_denominator or len(terms) == 1:
        return tree.add(map(_write_with_root, terms))
    denominator = lcm(*(int(term.as_coeff_Mul()[0].q) for term in terms))
    return tree.fraction(tree.add(_write_with_root(term * denominator) for term in terms), tree.number(denominator))


def with_exponents(node: Node) -> Node:
    """Write an expression with positive fractional exponents in place of roots."""
    return tree.add(map(_write_with_exponents, _terms(node)))


def split_radicand(radicand: int, index: int) -> tuple[int, int]:
    """Return the number that comes out of a root, and the number that stays under it."""
    if not 0 < radicand <= LARGEST_RADICAND:
        raise Unsupported("The radicand is out of range.")
    outside = 1
    for prime, count in sympy.factorint(radicand).items():
        outside *= int(prime) ** (count // index)
    return outside, radicand // outside**index


def _terms(node: Node) -> list[sympy.Expr]:
    """Return the terms of the expanded expression: the rational one first, and then by radicand."""
    terms = sympy.Add.make_args(sympy.expand(_to_sympy(node)))
    return sorted(terms, key=lambda term: (not term.is_Rational, sympy.default_sort_key(term.as_coeff_Mul()[1])))


def _to_sympy(node: Node) -> sympy.Expr:
    if node.kind == "letter":
        return sympy.Symbol(node.text, positive=True)
    if node.kind in ("number", "absolute"):
        return sympy.Rational(exact_value(node))
    first, *others = map(_to_sympy, node.parts)
    match node.kind:
        case "sum" | "mixed":
            return sympy.Add(first, *others)
        case "product" | "times":
            return sympy.Mul(first, *others)
        case "negative":
            return -first
        case "brackets":
            return first
        case "fraction" | "divide":
            return first * _reciprocal(others[0])
        case "power":
            return _real_power(first, others[0])
        case "root":
            return _real_power(first, 1 / others[0])
    raise Unsupported("This is not an expression.")


def _reciprocal(denominator: sympy.Expr) -> sympy.Expr:
    """Return one over the denominator. A sum of two terms is multiplied by its conjugate."""
    terms = sympy.Add.make_args(sympy.expand(denominator))
    if denominator == 0 or len(terms) > MOST_TERMS_IN_A_DENOMINATOR:
        raise Unsupported("The denominator is zero, or too long.")
    if len(terms) == 1:
        return 1 / terms[0]
    return (terms[0] - terms[1]) / (terms[0] ** 2 - terms[1] ** 2)


def _real_power(base: sympy.Expr, exponent: sympy.Rational) -> sympy.Expr:
    if exponent.q == 1 or base.is_positive:
        return base**exponent
    if base.is_negative and exponent.q % 2 == 1:
        return (-1) ** exponent.p * (-base) ** exponent
    raise Unsupported("The root may not be real.")


def _powers(term: sympy.Expr) -> tuple[Fraction, list[tuple[Node, Fraction]]]:
    """Return a term's coefficient, and the base and exponent of each of its other factors."""
    coefficient, rest = term.as_coeff_Mul()
    powers = []
    for factor in sympy.Mul.make_args(rest):
        base, exponent = factor.as_base_exp()
        if not (coefficient.is_Rational and exponent.is_Rational and (base.is_Symbol or base.is_Integer and base > 0)):
            raise Unsupported("The term is not a product of powers.")
        written = tree.letter(base.name) if base.is_Symbol else tree.number(int(base))
        powers.append((written, Fraction(exponent.p, exponent.q)))
    return Fraction(coefficient.p, coefficient.q), sorted(power for power in powers if power[0] != tree.ONE)


def _write_with_root(term: sympy.Expr) -> Node:
    coefficient, powers = _powers(term)
    index = lcm(*(exponent.denominator for _, exponent in powers))
    if index > LARGEST_EXPONENT:
        raise Unsupported("The roots have no small index in common.")
    outside = []
    number_inside = 1
    letters_inside = []
    for base, exponent in powers:
        whole = floor(exponent)
        left_over = int((exponent - whole) * index)
        if base.kind == "number":
            coefficient *= exact_value(base) ** whole
            number_inside *= int(base.text) ** left_over
        else:
            outside.append((base, Fraction(whole)))
            letters_inside.append(tree.power(base, left_over))
    radicand = tree.multiply([tree.number(number_inside), *letters_inside])
    if radicand != tree.ONE:
        outside.append((Node("root", (radicand, tree.number(index))), Fraction(1)))
    return _write_product(coefficient, outside)


def _write_with_exponents(term: sympy.Expr) -> Node:
    return _write_product(*_powers(term))


def _write_product(coefficient: Fraction, powers: list[tuple[Node, Fraction]]) -> Node:
    above = [tree.power(base, exponent) for base, exponent in powers if exponent > 0]
    below = [tree.power(base, -exponent) for base, exponent in powers if exponent < 0]
    top = tree.multiply([tree.number(abs(coefficient.numerator)), *above])
    product = tree.fraction(top, tree.multiply([tree.number(coefficient.denominator), *below]))
    return tree.negative(product) if coefficient < 0 else product
