"""Tasks on equations: solve one, solve a formula for a letter, or solve a linear inequality or a pair of equations."""

from dataclasses import dataclass
from fractions import Fraction

from pipeline_lib.questions.variants.algebra import forms, polynomials, solving, tree
from pipeline_lib.questions.variants.algebra.dice import Dice
from pipeline_lib.questions.variants.algebra.expressions import is_given_value, subjects_of
from pipeline_lib.questions.variants.algebra.polynomials import Polynomial, write
from pipeline_lib.questions.variants.algebra.solving import Step
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node, Unsupported
from pipeline_lib.questions.variants.algebra.typesetting import Style
from pipeline_lib.questions.variants.algebra.values import exact_value, holds
from pipeline_lib.questions.variants.algebra.varying import fit, vary


def _gap(equation: Node, at: dict[str, Fraction]) -> Fraction:
    return exact_value(equation.parts[0], at) - exact_value(equation.parts[1], at)


def _linear_sides(relation: Node, letters: tuple[str, ...]) -> tuple[Polynomial, Polynomial]:
    ring = polynomials.ring_of(letters)
    divisors = [node.parts[1] for node in tree.walk(relation) if node.kind in ("fraction", "divide")]
    left, right = (polynomials.polynomial_of(side, ring) for side in relation.parts)
    if tree.letters_of(*divisors) or max(map(polynomials.degree, (left, right))) != 1 or (left - right).is_ground:
        raise Unsupported("This is not linear.")
    return left, right


def _square_has_fractions(formulas: Formulas) -> bool:
    """Tell whether the equation is a quadratic whose completed square (x + h)^2 has a fraction for h."""
    left, right = subjects_of(formulas)[0].parts
    top, _ = polynomials.ratio_of(tree.add([left, tree.negative(right)]))
    match polynomials.coefficients(top):
        case [a, b, _]:
            return (b / (2 * a)).denominator > 1
    return False


@dataclass(frozen=True)
class Solve:
    """Solve an equation for its one letter that has no given value."""

    as_decimal: bool
    method: solving.Method = "any"
    is_formula: bool = False
    """Whether the equation is a known formula such as P = 2L + 2W, whose own numbers must stay."""

    def answer(self, formulas: Formulas) -> Formulas:
        [equation] = subjects_of(formulas)
        if len(tree.letters_of(equation)) != 1:
            raise Unsupported("There is not exactly one unknown.")
        return solving.solutions(equation, self.as_decimal)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        proposal = self._with_chosen_solution(formulas, answer, dice)
        if self.method == "square" and _square_has_fractions(proposal) != _square_has_fractions(formulas):
            raise Unsupported("Completing the square has become another exercise.")
        return proposal

    def _with_chosen_solution(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        """Vary the numbers, choose a solution, and change one number so that it is one."""
        is_free = [is_given_value(formula) or not self.is_formula for formula in formulas]
        has_denominators = any(tree.contains(formula, "fraction") for formula in formulas)
        equals_zero = any(tree.ZERO in formula.parts for formula in formulas if not is_given_value(formula))
        proposal = tuple(
            vary(formula, dice, keep_factors=has_denominators or equals_zero) if free else formula
            for formula, free in zip(formulas, is_free, strict=True)
        )
        root = dice.rng.choice(answer)
        if tree.has_radicals(root) or dice.rng.random() < 0.25:
            return proposal
        at = dict.fromkeys(tree.letters_of(*subjects_of(formulas)), dice.fresh_value(exact_value(root)))
        free_formulas = tuple(formula for formula, free in zip(proposal, is_free, strict=True) if free)
        return fit(proposal, lambda fitted: _gap(subjects_of(fitted)[0], at), dice, among=free_formulas)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        [equation] = subjects_of(formulas)
        unknown, other_side = equation.parts
        if unknown.kind == "letter" and not tree.letters_of(other_side):
            return [style.show(unknown, other_side, *answer)]
        lines = solving.solving_lines(equation, answer, style, self.method)
        return [f"Substitute: {style.show(equation)}", *lines] if len(formulas) > 1 else lines


@dataclass(frozen=True)
class Rearrange:
    """Solve a linear equation in two letters for one of them."""

    name: str
    form: forms.Form

    def answer(self, formulas: Formulas) -> Formulas:
        own_term, rest = self._separated(formulas[0])
        return (self.form(tree.fraction(write(rest), write(own_term.ring.ground_new(own_term.LC)))),)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        return (vary(formulas[0], dice),)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        own_term, rest = self._separated(formulas[0])
        steps = [
            Step("Move terms across", tree.relation(write(own_term), write(rest))),
            Step(
                "Divide both sides by",
                tree.relation(tree.letter(self.name), answer[0]),
                write(own_term.ring(own_term.LC)),
            ),
        ]
        return solving.written_steps(steps, formulas[0], style)

    def _separated(self, equation: Node) -> tuple[Polynomial, Polynomial]:
        letters = tree.letters_of(equation)
        left, right = _linear_sides(equation, letters)
        unknown = left.ring.gens[letters.index(self.name)]
        own_term = unknown * (left - right).coeff(unknown)
        if not own_term:
            raise Unsupported("The letter cancels out.")
        return own_term, own_term - (left - right)


@dataclass(frozen=True)
class SolveInequality:
    """Solve a linear inequality. The answer is an inequality with the unknown alone on the left."""

    as_decimal: bool

    def answer(self, formulas: Formulas) -> Formulas:
        [inequality] = formulas
        left, right = _linear_sides(inequality, tree.letters_of(inequality))
        slope, intercept = polynomials.coefficients(left - right)
        sign = inequality.text if slope > 0 else solving.REVERSED[inequality.text]
        return (tree.relation(write(left.ring.gens[0]), tree.number(-intercept / slope, self.as_decimal), sign),)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        unknown, end = answer[0].parts
        proposal = (vary(formulas[0], dice),)
        at = {unknown.text: dice.fresh_value(exact_value(end))}
        return fit(proposal, lambda fitted: _gap(fitted[0], at), dice, among=proposal)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        [inequality] = formulas
        left, right = _linear_sides(inequality, tree.letters_of(inequality))
        as_decimal = tree.has_decimals(inequality, *answer)
        simplified = tree.relation(write(left, as_decimal), write(right, as_decimal), inequality.text)
        steps = [
            Step("Simplify each side", simplified),
            *solving.linear_steps(left, right, inequality.text, as_decimal),
        ]
        return solving.written_steps(steps, inequality, style)


@dataclass(frozen=True)
class SolveSystem:
    """Solve two linear equations in two letters. The values are in the letters' alphabetical order."""

    as_decimal: bool

    def answer(self, formulas: Formulas) -> Formulas:
        letters = tree.letters_of(*formulas)
        solved, equation = self._substituted(formulas)
        values = solving.solutions(equation, self.as_decimal)
        if len(values) != 1:
            raise Unsupported("The system has no single solution.")
        at = {name: exact_value(values[0]) for name in tree.letters_of(equation)}
        at[solved.parts[0].text] = exact_value(solved.parts[1], at)
        if not all(holds(formula, at) for formula in formulas):
            raise Unsupported("The solution fails its check.")
        return tuple(tree.number(at[name], self.as_decimal) for name in letters)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        values = [dice.fresh_value(exact_value(value)) for value in answer]
        at = dict(zip(tree.letters_of(*formulas), values, strict=True))
        varied = [(vary(formula, dice),) for formula in formulas]
        return tuple(fit(one, lambda fitted: _gap(fitted[0], at), dice, among=one)[0] for one in varied)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        value_of = dict(zip(map(tree.letter, tree.letters_of(*formulas)), answer, strict=True))
        solved, equation = self._substituted(formulas)
        unknown = tree.letter(*tree.letters_of(equation))
        known = tree.relation(unknown, value_of[unknown])
        other, expression = solved.parts
        return [
            f"One equation gives {style.show(solved)}.",
            f"Substitute in the other: {style.show(equation)}",
            f"Solve: {style.show(known)}",
            f"Then {style.show(other, *subjects_of((expression, known)), value_of[other])}.",
        ]

    def _substituted(self, formulas: Formulas) -> tuple[Node, Node]:
        """Return one equation solved for the letter with the simplest coefficient, and the other with that put in."""
        letters = tree.letters_of(*formulas)
        choices = []
        for equation, other in (formulas, formulas[::-1]):
            left, right = _linear_sides(equation, letters)
            for name, unknown in zip(letters, left.ring.gens, strict=True):
                if (coefficient := (left - right).coeff(unknown)) and name in tree.letters_of(other):
                    choices.append((abs(abs(coefficient) - 1), name, equation, other))
        if not choices:
            raise Unsupported("The equations share no letter.")
        _, name, equation, other = min(choices)
        [expression] = Rearrange(name, forms.expanded).answer((equation,))
        substituted = tree.substitute(other, {tree.letter(name): tree.brackets(expression)})
        if len(tree.letters_of(substituted)) != 1:
            raise Unsupported("Both letters have gone.")
        return tree.relation(tree.letter(name), expression), substituted
