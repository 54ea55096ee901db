"""Tasks on expressions: calculate, evaluate at given values, simplify, expand, factor, and common factors."""

from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from math import gcd

from sympy import factorint

from pipeline_lib.questions.variants.algebra import algebra_steps, forms, polynomials, tree
from pipeline_lib.questions.variants.algebra.arithmetic_steps import calculation_steps
from pipeline_lib.questions.variants.algebra.dice import Dice
from pipeline_lib.questions.variants.algebra.radical_steps import radical_steps
from pipeline_lib.questions.variants.algebra.task import chain
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node, Unsupported
from pipeline_lib.questions.variants.algebra.typesetting import Style
from pipeline_lib.questions.variants.algebra.values import are_equivalent, exact_value
from pipeline_lib.questions.variants.algebra.varying import coefficients_in, fit, vary

LARGEST_NUMBER_TO_FACTOR = 10**6

_STAND_IN = tree.letter("x")


def is_given_value(formula: Node) -> bool:
    """Tell whether a formula gives a letter its value, as x = -3 does."""
    if formula.text != "=" or formula.parts[0].kind != "letter":
        return False
    value = tree.unsigned(tree.unbracketed(formula.parts[1]))
    return value.kind in ("number", "fraction", "mixed") and not tree.letters_of(value)


def subjects_of(formulas: Formulas) -> Formulas:
    """Return the formulas that are to be worked on, with any given values put in."""
    given = {formula.parts[0]: formula.parts[1] for formula in formulas if is_given_value(formula)}
    return tuple(_with_values(formula, given) for formula in formulas if not is_given_value(formula))


def _with_values(node: Node, given: dict[Node, Node]) -> Node:
    """Put values in, with brackets round one that is negative or that stands beside another factor."""
    if node in given:
        return tree.brackets(given[node]) if given[node].kind == "negative" else given[node]
    if node.kind == "product":
        factors = [tree.brackets(given[part]) if part in given else _with_values(part, given) for part in node.parts]
        return Node("product", tuple(factors))
    return tree.with_parts(node, lambda part: _with_values(part, given))


@dataclass(frozen=True)
class Rewrite:
    """Write each expression in a form: as a number, multiplied out, factored and so on."""

    form: forms.Form

    def answer(self, formulas: Formulas) -> Formulas:
        answers = []
        for subject in subjects_of(formulas):
            answers.append(self.form(subject))
            if not are_equivalent(subject, answers[-1]):
                raise Unsupported("The answer fails a spot check.")
        return tuple(answers)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        is_division = tree.letters_of(*answer) and any(_divides_by_a_sum(formula) for formula in formulas)
        keep_factors = self.form in forms.FACTORS or bool(is_division)
        proposal = tuple(vary(formula, dice, keep_factors) for formula in formulas)
        divides_exactly = answer[0].text.isdigit() and tree.contains(formulas[0], "divide")
        if len(formulas) == 1 and divides_exactly and dice.rng.random() < 0.5:
            goal = dice.fresh(int(answer[0].text))
            return fit(proposal, lambda fitted: exact_value(fitted[0]) - goal, dice, among=proposal)
        if (
            self.form in (forms.expanded, *forms.FRACTIONS)
            and is_division
            and formulas[0].kind == "sum"
            and _cancels(formulas[0])
        ):
            return fit(proposal, lambda fitted: _remainder(fitted[0]), dice, among=proposal)
        return proposal

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        parts = zip(subjects_of(formulas), answer, strict=True)
        lines = [chain(subject, self._steps(subject), value, style) for subject, value in parts]
        given = [style.show(formula) for formula in formulas if is_given_value(formula)]
        return [f"Substitute {' and '.join(given)}.", *lines] if given else lines

    def _steps(self, subject: Node) -> list[Node]:
        try:
            if tree.has_radicals(subject):
                return radical_steps(subject)
            if not tree.letters_of(subject):
                return calculation_steps(subject, self.form is forms.as_decimal)
            if self.form in forms.FACTORS:
                return algebra_steps.factoring_steps(subject)[: 2 if self.form is forms.common_factor_outside else 3]
            if not tree.contains(subject, "sum"):
                return algebra_steps.exponent_steps(subject)
            if self.form in forms.FRACTIONS or _divides_by_a_sum(subject):
                return algebra_steps.fraction_steps(subject)
            return algebra_steps.expanding_steps(subject)
        except Unsupported:
            return []


def _cancels(formula: Node) -> bool:
    """Tell whether fractions in one letter share a linear denominator, which cancels once they are added."""
    bottom = polynomials.ratio_of(formula).bottom
    is_linear = len(tree.letters_of(formula)) == 1 and polynomials.degree(bottom) == 1
    return is_linear and _remainder(formula) == 0


def _remainder(formula: Node) -> Fraction:
    top, bottom = polynomials.ratio_of(formula)
    return polynomials.coefficients(top % bottom)[-1]


def _divides_by_a_sum(formula: Node) -> bool:
    divisors = [node.parts[1] for node in tree.walk(formula) if node.kind in ("fraction", "divide")]
    return any(tree.contains(divisor, "sum") for divisor in divisors)


@dataclass(frozen=True)
class OnePower:
    """Write powers of one number as a single power. It is done as if that number were a letter."""

    def answer(self, formulas: Formulas) -> Formulas:
        base, monomial = self._with_letter(formulas[0])
        return (tree.substitute(forms.expanded(monomial), {_STAND_IN: base}),)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        base, monomial = self._with_letter(formulas[0])
        return (tree.substitute(vary(monomial, dice), {_STAND_IN: dice.number(base)}),)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        base, monomial = self._with_letter(formulas[0])
        steps = [tree.substitute(step, {_STAND_IN: base}) for step in algebra_steps.exponent_steps(monomial)]
        return [chain(formulas[0], steps, answer[0], style)]

    def _with_letter(self, formula: Node) -> tuple[Node, Node]:
        base = tree.numbers_outside_exponents(formula)[0]
        return base, tree.with_number(formula, base, _STAND_IN)


@dataclass(frozen=True)
class CommonFactorOrMultiple:
    """Find the greatest common factor, or the least common multiple, of whole numbers or monomials."""

    is_factor: bool

    def answer(self, formulas: Formulas) -> Formulas:
        if not all(polynomials.is_monomial(formula) and formula != tree.ZERO for formula in formulas):
            raise Unsupported("These are not monomials.")
        if tree.has_decimals(*formulas) or len(set(formulas)) < len(formulas):
            raise Unsupported("These are not different whole monomials.")
        if max(_coefficients(formulas)) > LARGEST_NUMBER_TO_FACTOR:
            raise Unsupported("A number is too large to factor.")
        ring = polynomials.ring_of(tree.letters_of(*formulas))
        monomials = [polynomials.polynomial_of(tree.unsigned(formula), ring) for formula in formulas]
        if not self.is_factor:
            return (polynomials.write(polynomials.least_common_multiple(monomials)),)
        exponents = map(min, zip(*(monomial.LM for monomial in monomials), strict=True))
        return (polynomials.write_term(Fraction(gcd(*_coefficients(formulas))), ring, exponents),)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        dice.keep_common_factor(_coefficients(formulas))
        return tuple(vary(formula, dice) for formula in formulas)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        lines = [chain(formula, [], _as_primes(formula), style) for formula in map(tree.unsigned, formulas)]
        rule = "the lowest power of each shared factor" if self.is_factor else "the highest power of each factor"
        return [*lines, f"Take {rule}: {chain(_as_primes(answer[0]), [], answer[0], style)}"]


def _coefficients(monomials: Formulas) -> list[int]:
    return [coefficients_in(monomial)[0] for monomial in monomials]


def _as_primes(monomial: Node) -> Node:
    primes = sorted(factorint(coefficients_in(monomial)[0]).items())
    factors = monomial.parts if monomial.kind == "product" else (monomial,)
    letters = [factor for factor in factors if factor.kind != "number"]
    powers = [tree.power(tree.number(int(prime)), int(count)) for prime, count in primes]
    return reduce(tree.times, powers + letters or [tree.ONE])
