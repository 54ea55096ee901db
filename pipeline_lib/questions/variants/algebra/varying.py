"""Put new numbers into a formula, keeping the links between them that make it the exercise it is.

What comes out is only a proposal. `likeness` decides whether it is the same exercise.
"""

from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from math import prod

from sympy import factorint

from pipeline_lib.questions.variants.algebra import polynomials, tree
from pipeline_lib.questions.variants.algebra.dice import LARGEST_SMALL_NUMBER, Dice
from pipeline_lib.questions.variants.algebra.polynomials import Polynomial
from pipeline_lib.questions.variants.algebra.radicals import split_radicand
from pipeline_lib.questions.variants.algebra.shortcuts import link_shortcuts
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node, Unsupported
from pipeline_lib.questions.variants.algebra.values import exact_value

MOST_GROWTH_IN_FITTING = 4


def vary(node: Node, dice: Dice, keep_factors: bool = False) -> Node:
    """Return the formula with new numbers. With `keep_factors`, a polynomial that factors still does."""
    if not tree.letters_of(node):
        link_shortcuts(node, dice)
    # Exponents set the kind of a polynomial or an equation, but are the very numbers to practise on in a monomial.
    varies_exponents = not tree.contains(node, "sum", "relation")
    return _Varier(dice, keep_factors, varies_exponents).vary(node)


class _Varier:
    def __init__(self, dice: Dice, keep_factors: bool, varies_exponents: bool) -> None:
        self._dice = dice
        self._keep_factors = keep_factors
        self._varies_exponents = varies_exponents

    def vary(self, node: Node) -> Node:
        if node.kind == "number":
            return self._dice.number(node)
        if node.kind == "root":
            return Node("root", (self._radicand(node.parts[0], int(node.parts[1].text)), node.parts[1]))
        if node.kind == "power":
            return self._power(*node.parts)
        if self._keep_factors and node.kind == "sum" and (factored := _factored(node)):
            return _multiplied_out(_Varier(self._dice, False, False).vary(factored), like=node)
        for numbers in _numbers_that_may_cancel(node):
            self._dice.keep_common_factor(numbers)
        return tree.with_parts(node, self.vary)

    def _power(self, base: Node, exponent: Node) -> Node:
        index = exact_value(exponent).denominator
        new_base = self._radicand(base, index) if index > 1 else self.vary(base)
        size = tree.unsigned(exponent)
        raises_only_letters = tree.letters_of(base) and not tree.numbers_outside_exponents(base)
        if self._varies_exponents and raises_only_letters and size.text.isdigit():
            exponent = tree.substitute(exponent, {size: tree.number(self._dice.exponent(int(size.text)))})
        return Node("power", (new_base, exponent))

    def _radicand(self, node: Node, index: int) -> Node:
        """Vary what comes out of a root and what stays under it apart, so that the root simplifies as it did."""
        if node.text.isdigit() and node != tree.ZERO:
            outside, inside = split_radicand(int(node.text), index)
            new_inside = prod(self._dice.prime(prime) ** count for prime, count in sorted(factorint(inside).items()))
            return tree.number(self._dice.whole(outside) ** index * new_inside)
        if node.kind == "power" and self._varies_exponents and node.parts[0].kind == "letter":
            outside, inside = divmod(int(exact_value(node.parts[1])), index)
            new_outside = self._dice.exponent(outside + 1) - 1 if outside >= 0 else outside
            return tree.power(node.parts[0], new_outside * index + inside)
        if node.kind in ("product", "fraction", "negative", "brackets"):
            return tree.with_parts(node, lambda part: self._radicand(part, index))
        return self.vary(node)


def coefficients_in(node: Node) -> list[int]:
    """Return the whole number in front of each term, or 1 where there is none."""
    node = tree.unbracketed(tree.unsigned(tree.unbracketed(node)))
    if node.kind == "sum":
        return [coefficient for term in node.parts for coefficient in coefficients_in(term)]
    first = node.parts[0] if node.kind == "product" else node
    return [int(first.text) if first.text.isdigit() else 1]


def _numbers_that_may_cancel(node: Node) -> list[list[int]]:
    """Return the groups of numbers in which a student would look for a common factor."""
    if node.kind in ("fraction", "divide") and node.parts[0].kind != "fraction":
        return [coefficients_in(node.parts[0]) + coefficients_in(node.parts[1])]
    operands = [tree.unsigned(tree.unbracketed(tree.unsigned(part))) for part in node.parts]
    fractions = [operand.parts for operand in operands if operand.kind == "fraction"]
    if len(fractions) < 2:
        return []
    (first_top, first_bottom), (second_top, second_bottom) = fractions[:2]
    if node.kind in ("times", "product"):
        pairs = [(first_top, second_bottom), (second_top, first_bottom)]
    elif node.kind == "divide":
        pairs = [(first_top, second_top), (first_bottom, second_bottom)]
    else:
        pairs = [(first_bottom, second_bottom)] if first_bottom != second_bottom else []
    return [coefficients_in(one) + coefficients_in(other) for one, other in pairs]


@lru_cache(maxsize=1024)
def _factored(node: Node) -> Node | None:
    """Return the factors of a polynomial that is multiplied out, or None if it is anything else or has none."""
    if not polynomials.is_multiplied_out(node) or tree.has_decimals(node):
        return None
    polynomial = polynomials.polynomial_of(node)
    factors = polynomials.factors_of(polynomial)
    rest = polynomial.exquo(factors.monomial)
    if len(rest) == 2 and len(factors.powers) > 1:
        return tree.multiply([polynomials.write(factors.monomial), _as_two_powers(rest)])
    factored = polynomials.write_factors(factors)
    return None if tree.unsigned(factored).kind == "sum" else factored


def _as_two_powers(binomial: Polynomial) -> Node:
    """Write 8x^3 - 27 as 2^3 x^3 - 3^3, whose factors are linked in a way that varying them apart would break."""
    terms = polynomials.terms(binomial)
    for index in (6, 4, 3, 2):
        splits = [split_radicand(abs(int(coefficient)), index) for _, coefficient in terms]
        are_powers = all(exponent % index == 0 for exponents, _ in terms for exponent in exponents)
        if are_powers and all(inside == 1 for _, inside in splits):
            return tree.add(
                tree.times(
                    tree.power(tree.number(outside), index),
                    polynomials.write_term(coefficient / abs(coefficient), binomial.ring, exponents),
                )
                for (outside, _), (exponents, coefficient) in zip(splits, terms, strict=True)
            )
    return polynomials.write(binomial)


def _multiplied_out(factored: Node, like: Node) -> Node:
    """Multiply out, with the terms in the order that they have in `like`."""
    polynomial = polynomials.polynomial_of(factored)
    coefficient_of = dict(polynomials.terms(polynomial))
    order = [polynomials.polynomial_of(term, polynomial.ring).LM for term in like.parts]
    if sorted(order) != sorted(coefficient_of):
        raise Unsupported("A term has come or gone.")
    return tree.add(polynomials.write_term(coefficient_of[powers], polynomial.ring, powers) for powers in order)


def fit(formulas: Formulas, error_of: Callable[[Formulas], Fraction], dice: Dice, among: Formulas) -> Formulas:
    """Change one number, printed once and in one of the formulas `among`, so that the error becomes zero.

    The error is taken to be linear in that number. Where it is not, the result is one more proposal that fails.
    """
    counts = Counter(node for node in tree.walk(*formulas) if node.kind == "number")
    exponents = [node.parts[1] for node in tree.walk(*formulas) if node.kind in ("power", "root")]
    fixed = {tree.ZERO, *tree.walk(*exponents)}
    candidates = [node for node in tree.walk(*among) if counts[node] == 1 and node not in fixed]
    if not candidates:
        return formulas
    # A large number is likelier than a small one to be the total that the bank's author worked out last.
    [chosen] = dice.rng.choices(candidates, [float(node.text) ** 2 + 1 for node in candidates])

    def with_value(value: Fraction) -> Formulas:
        replacement = {chosen: tree.number(value, as_decimal=True)}
        return tuple(tree.substitute(formula, replacement) for formula in formulas)

    old = exact_value(chosen)
    error = error_of(formulas)
    slope = error_of(with_value(old + 1)) - error
    new = old - error / slope if slope else old
    if new == 1 or not 0 < new <= MOST_GROWTH_IN_FITTING * max(float(old), LARGEST_SMALL_NUMBER):
        raise Unsupported("No number fits.")
    return with_value(new)
