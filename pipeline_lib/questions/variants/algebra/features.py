"""Tasks that ask for a feature of a formula: a line's slope or intercept, where a fraction is undefined, and so on."""

import re
from dataclasses import dataclass
from fractions import Fraction

from pipeline_lib.questions.variants.algebra import forms, polynomials, solving, tree
from pipeline_lib.questions.variants.algebra.dice import Dice
from pipeline_lib.questions.variants.algebra.equations import Rearrange, Solve
from pipeline_lib.questions.variants.algebra.keys import Key
from pipeline_lib.questions.variants.algebra.task import Task
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node, Unsupported
from pipeline_lib.questions.variants.algebra.typesetting import Style
from pipeline_lib.questions.variants.algebra.values import exact_value
from pipeline_lib.questions.variants.algebra.varying import vary
from pipeline_lib.questions.variants.algebra.wording import Wording

_ASKING_FOR_MORE = ("product", "difference", "quotient", "absolute", "greatest", "least", "number of", "integer")


def _solved_for_y(line: Node) -> Node:
    if line.text != "=" or tree.letters_of(line) != ("x", "y"):
        raise Unsupported("This is not the equation of a slanting line.")
    return Rearrange("y", forms.expanded).answer((line,))[0]


@dataclass(frozen=True)
class Slope:
    """Find the slope of a line."""

    as_decimal: bool

    def answer(self, formulas: Formulas) -> Formulas:
        height = _solved_for_y(formulas[0])
        slope = exact_value(height, {"x": Fraction(1)}) - exact_value(height, {"x": Fraction(0)})
        return (tree.number(slope, self.as_decimal),)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        return (vary(formulas[0], dice),)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        solved = style.show(tree.letter("y"), _solved_for_y(formulas[0]))
        return [f"The slope is the coefficient of {style.enclose('x')} in {solved}."]


@dataclass(frozen=True)
class Intercept:
    """Find where a line crosses the x-axis or the y-axis."""

    axis: str
    as_point: bool
    as_decimal: bool

    def answer(self, formulas: Formulas) -> Formulas:
        _solved_for_y(formulas[0])
        values = Solve(self.as_decimal).answer(self._with_zero(formulas))
        if not self.as_point:
            return values
        return (*values, tree.ZERO) if self.axis == "x" else (tree.ZERO, *values)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        return (vary(formulas[0], dice),)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        problem = self._with_zero(formulas)
        solve = Solve(self.as_decimal)
        lines = solve.working(problem, solve.answer(problem), style)
        return [f"On the {style.enclose(self.axis)}-axis, {style.show(problem[1])}.", *lines]

    def _with_zero(self, formulas: Formulas) -> Formulas:
        return formulas[0], tree.relation(tree.letter("y" if self.axis == "x" else "x"), tree.ZERO)


@dataclass(frozen=True)
class ExcludedValues:
    """Find the values of its letter at which a fraction of two polynomials is undefined."""

    as_decimal: bool

    def answer(self, formulas: Formulas) -> Formulas:
        return solving.solutions(self._zero_denominator(formulas[0]), self.as_decimal)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        return (vary(formulas[0], dice, keep_factors=True),)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        equation = self._zero_denominator(formulas[0])
        lines = solving.solving_lines(equation, answer, style)
        return [f"A fraction is undefined where its denominator is zero: {style.show(equation)}", *lines]

    def _zero_denominator(self, fraction: Node) -> Node:
        is_simple = not any(tree.contains(part, "fraction", "divide", "root") for part in fraction.parts)
        if fraction.kind != "fraction" or not is_simple or len(tree.letters_of(fraction)) != 1:
            raise Unsupported("This is not a simple fraction in one letter.")
        polynomials.polynomial_of(fraction.parts[0])
        if polynomials.polynomial_of(fraction.parts[1]).is_ground:
            raise Unsupported("The denominator is a number.")
        return tree.relation(fraction.parts[1], tree.ZERO)


@dataclass(frozen=True)
class SumOfSolutions:
    """Add the two rational solutions of an equation."""

    as_decimal: bool

    def answer(self, formulas: Formulas) -> Formulas:
        return (tree.number(exact_value(tree.add(self._solutions(formulas))), self.as_decimal),)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        return Solve(self.as_decimal).propose(formulas, self._solutions(formulas), dice)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        solutions = self._solutions(formulas)
        lines = solving.solving_lines(formulas[0], solutions, style, "factors")
        return [*lines, f"Add the solutions: {style.show(tree.add(solutions), *answer)}"]

    def _solutions(self, formulas: Formulas) -> Formulas:
        solutions = Solve(self.as_decimal).answer(formulas) if formulas[0].text == "=" else ()
        if len(solutions) != 2:
            raise Unsupported("There are not two solutions.")
        return solutions


@dataclass(frozen=True)
class CompleteTheSquare:
    """Find the square of a binomial that starts with x^2 + bx."""

    def answer(self, formulas: Formulas) -> Formulas:
        half = self._half(formulas[0])
        unknown = tree.letter(*tree.letters_of(*formulas))
        return (tree.power(tree.add([unknown, tree.number(half)]), 2),)

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        return (vary(formulas[0], dice),)

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        half = self._half(formulas[0])
        square = style.show(tree.power(tree.number(half), 2), tree.number(half**2))
        trinomial = tree.add([*formulas[0].parts, tree.number(half**2)])
        return [f"Add the square of half the coefficient: {square}", style.show(trinomial, *answer)]

    def _half(self, start: Node) -> Fraction:
        if start.kind == "sum" and len(tree.letters_of(start)) == 1:
            match polynomials.coefficients(polynomials.polynomial_of(start)):
                case [1, coefficient, 0] if coefficient:
                    return coefficient / 2
        raise Unsupported("This is not the start of a square.")


def feature_task(wording: Wording, key: Key) -> Task:
    """Return the task that the instruction names, or raise `Unsupported`."""
    as_decimal = tree.has_decimals(*key.values)
    axes = re.findall(r"\b([xy]) intercept\b", " ".join(wording.words))
    tasks: list[Task] = []
    if wording.says("slope", "gradient"):
        tasks.append(Slope(as_decimal))
    if wording.says("intercept", "intercepts"):
        tasks += [Intercept(axis, key.layout.notation == "pair", as_decimal) for axis in sorted(set(axes))]
    if wording.says("undefined"):
        tasks.append(ExcludedValues(as_decimal))
    if wording.says("sum"):
        tasks.append(SumOfSolutions(as_decimal))
    if wording.says("complete the square") and wording.says("binomial"):
        tasks.append(CompleteTheSquare())
    if len(tasks) != 1 or len(wording.formulas) != 1 or wording.says(*_ASKING_FOR_MORE):
        raise Unsupported("The question does not ask for one feature of one formula.")
    return tasks[0]
