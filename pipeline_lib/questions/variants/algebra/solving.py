"""Solve an equation in one unknown that comes down to linear and quadratic factors, and show the working."""

from fractions import Fraction
from typing import Literal, NamedTuple

from pipeline_lib.questions.variants.algebra import forms, polynomials, radicals, tree
from pipeline_lib.questions.variants.algebra.polynomials import Polynomial, write
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node, Unsupported
from pipeline_lib.questions.variants.algebra.typesetting import Style
from pipeline_lib.questions.variants.algebra.values import holds, value_of

Method = Literal["any", "factors", "formula", "square"]
"""How a quadratic is to be solved: any way, by factors, by the formula, or by completing the square."""

REVERSED = {"=": "=", "<": ">", ">": "<", "≤": "≥", "≥": "≤"}


class Step(NamedTuple):
    """Something that is done to an equation or inequality, and what it gives."""

    action: str
    result: Node
    operand: Node | None = None
    """What the action ends in, as in "Divide both sides by 3"."""


class Cleared(NamedTuple):
    """An equation between polynomials, which every solution of the original satisfies."""

    left: Polynomial
    right: Polynomial
    steps: list[Step]


def solutions(equation: Node, as_decimal: bool = False) -> Formulas:
    """Return every real solution, the least first. Each is checked in the equation as it was given."""
    [name] = tree.letters_of(equation)
    left, right, _ = _cleared(equation)
    return tuple(root for root in roots_of(left - right, as_decimal) if holds(equation, {name: value_of(root)}))


def roots_of(polynomial: Polynomial, as_decimal: bool = False) -> list[Node]:
    """Return the real roots of a polynomial in one letter, the least first."""
    factors = polynomials.factors_of(polynomial)
    roots = [] if factors.monomial.is_ground else [tree.ZERO]
    for factor, _ in factors.powers:
        match polynomials.coefficients(factor):
            case [a, b]:
                roots.append(tree.number(-b / a, as_decimal))
            case [a, b, c] if b * b > 4 * a * c:
                roots += map(forms.radicals_over_one_denominator, _by_formula(a, b, c))
            case [_, _, _]:
                pass
            case _:
                raise Unsupported("A factor's degree is above two.")
    return sorted(roots, key=value_of)


def _by_formula(a: Fraction, b: Fraction, c: Fraction) -> list[Node]:
    radicals.split_radicand(max(1, int(b * b - 4 * a * c)), 2)
    root = Node("root", (tree.number(b * b - 4 * a * c), tree.TWO))
    start = [tree.number(-b)] if b else []
    return [Node("fraction", (tree.add([*start, term]), tree.number(2 * a))) for term in (tree.negative(root), root)]


def _cleared(equation: Node) -> Cleared:
    """Square away the roots, and multiply away the denominators."""
    ring = polynomials.ring_of(tree.letters_of(equation))
    steps = []
    if roots := [node for node in tree.walk(equation) if node.kind == "root" and tree.letters_of(node)]:
        index = int(roots[0].parts[1].text)
        isolated = _with_root_alone(equation)
        if set(isolated.parts) != set(equation.parts):
            steps.append(Step("Get the root alone", isolated))
        equation = tree.with_parts(isolated, lambda side: _raised(side, index))
        steps.append(Step("Square both sides" if index == 2 else f"Raise both sides to the power {index}", equation))
    sides = [[polynomials.ratio_of(term, ring) for term in tree.terms_of(side)] for side in equation.parts]
    denominators = [ratio.bottom for side in sides for ratio in side]
    is_whole = all(denominator == 1 for denominator in denominators)
    common = ring.one if is_whole else polynomials.least_common_multiple(denominators)
    left, right = (sum((top * common.exquo(bottom) for top, bottom in side), ring.zero) for side in sides)
    as_decimal = tree.has_decimals(equation)
    result = tree.relation(write(left, as_decimal), write(right, as_decimal))
    if common == 1:
        return Cleared(left, right, [*steps, Step("Simplify each side", result)])
    return Cleared(left, right, [*steps, Step("Multiply both sides by", result, polynomials.write_factored(common))])


def _with_root_alone(equation: Node) -> Node:
    """Move terms so that one with a root stands alone on the left. The right is left with at most one term with one."""
    left, right = equation.parts if tree.contains(equation.parts[0], "root") else reversed(equation.parts)
    alone = next(term for term in tree.terms_of(left) if tree.contains(term, "root"))
    moved = list(tree.terms_of(left))
    moved.remove(alone)
    others = [term for term in (*tree.terms_of(right), *map(tree.negative, moved)) if term != tree.ZERO]
    if not any(tree.contains(term, "root") for term in others):
        return tree.relation(alone, forms.expanded(tree.add(others)))
    return tree.relation(alone, tree.add(others))


def _raised(side: Node, index: int) -> Node:
    """Raise a side to the power that undoes its root."""
    if index % 2 == 0:
        side = tree.unsigned(side)
    if side.kind == "root" and side.parts[1] == tree.number(index):
        return side.parts[0]
    if side.kind == "product" and tree.contains(side, "root"):
        return tree.with_parts(side, lambda factor: tree.brackets(_raised(factor, index)))
    return tree.power(side, index)


def solving_lines(equation: Node, answer: Formulas, style: Style, method: Method = "any") -> list[str]:
    """Return the working for an equation whose solutions are `answer`."""
    unknown = tree.letter(*tree.letters_of(equation))
    as_decimal = tree.has_decimals(equation, *answer)
    left, right, steps = _cleared(equation)
    is_linear = polynomials.degree(left - right) == 1
    if is_linear:
        steps += linear_steps(left, right, "=", as_decimal)
    elif (_is_a_square_already(equation) and method in ("any", "square")) or _is_factored_already(equation):
        steps = []
    lines = written_steps(steps, equation, style)
    if not is_linear:
        lines += _quadratic_lines(steps[-1].result if steps else equation, left - right, style, method)
    for root in roots_of(left - right, as_decimal):
        if not holds(equation, {unknown.text: value_of(root)}):
            lines.append(f"{style.show(unknown, root)} does not satisfy the original equation, so it is rejected.")
    return lines


def written_steps(steps: list[Step], start: Node, style: Style) -> list[str]:
    """Write a line for each step that changes anything."""
    lines = []
    previous = start
    for action, result, operand in steps:
        if style.write(result) != style.write(previous):
            lines.append(f"{action}{f' {style.show(operand)}' if operand else ''}: {style.show(result)}")
        previous = result
    return lines


def linear_steps(left: Polynomial, right: Polynomial, sign: str, as_decimal: bool) -> list[Step]:
    """Return the steps that solve a linear equation or inequality."""
    if left.is_ground:
        left, right = right, left
        sign = REVERSED[sign]
    left_constant, right_constant = (side.ring.ground_new(side.const()) for side in (left, right))

    def side_of(*parts: Polynomial) -> Node:
        return tree.add(write(part, as_decimal) for part in parts if part)

    unknowns = (left - left_constant, right_constant - right)
    constants = (right_constant, -left_constant)
    steps = []
    if left_constant or not right.is_ground:
        steps.append(Step("Move terms across", tree.relation(side_of(*unknowns), side_of(*constants), sign)))
        steps.append(Step("Collect like terms", tree.relation(side_of(sum(unknowns)), side_of(sum(constants)), sign)))
    slope, intercept = polynomials.coefficients(left - right)
    if slope != 1:
        turns = slope < 0 and sign != "="
        action = "Reverse the sign, and divide both sides by" if turns else "Divide both sides by"
        value = tree.number(-intercept / slope, as_decimal)
        result = tree.relation(write(left.ring.gens[0]), value, REVERSED[sign] if turns else sign)
        steps.append(Step(action, result, tree.number(slope, as_decimal)))
    return steps


def _is_a_square_already(equation: Node) -> bool:
    """Tell whether the unknown is only in one squared bracket, as in 2(x - 3)^2 + 1 = 9."""
    squares = [node for node in tree.walk(equation) if node.kind == "power" and tree.contains(node, "sum")]
    unknowns = [node for node in tree.walk(equation) if node.kind == "letter"]
    return len(unknowns) == 1 and any(tree.letters_of(square) for square in squares) and not tree.has_radicals(equation)


def _is_factored_already(equation: Node) -> bool:
    return equation.parts[0].kind == "product" and equation.parts[1] == tree.ZERO


def _factoring_lines(equation: Node, polynomial: Polynomial, style: Style) -> list[str]:
    factors = polynomials.factors_of(polynomial)
    steps = [
        Step("Bring everything to one side", tree.relation(write(polynomial), tree.ZERO)),
        Step("Factor", tree.relation(polynomials.write_factors(factors), tree.ZERO)),
    ]
    lines = [] if _is_factored_already(equation) else written_steps(steps, equation, style)
    zeros = [] if factors.monomial.is_ground else [polynomial.ring.gens[0]]
    zeros += [factor for factor, _ in factors.powers]
    return [*lines, f"So {' or '.join(style.show(write(zero), tree.ZERO) for zero in zeros)}."]


def _quadratic_lines(equation: Node, polynomial: Polynomial, style: Style, method: Method) -> list[str]:
    polynomial = polynomial if polynomial.LC > 0 else -polynomial
    polynomial = polynomial.clear_denoms()[1]
    unknown = write(polynomial.ring.gens[0])
    standard = [Step("Bring everything to one side", tree.relation(write(polynomial), tree.ZERO))]
    if polynomials.degree(polynomial) != 2:
        return _factoring_lines(equation, polynomial, style)
    a, b, c = polynomials.coefficients(polynomial)
    if method == "square" or (method == "any" and (b == 0 or _is_a_square_already(equation))):
        base = tree.add([unknown, tree.number(b / (2 * a))] if b else [unknown])
        square = tree.number((b * b - 4 * a * c) / (4 * a * a))
        completed = tree.relation(tree.power(base, 2), square)
        lines = written_steps(
            [Step("Complete the square" if b else "Get the square alone", completed)], equation, style
        )
        root = radicals.simplified(Node("root", (square, tree.TWO))) if square != tree.ZERO else square
        either = dict.fromkeys(style.show(base, value) for value in (tree.negative(root), root) if root != tree.ZERO)
        return [*lines, f"Take square roots: {' or '.join(either) or style.show(base, root)}"]
    if method != "formula" and not any(map(tree.has_radicals, roots_of(polynomial))):
        return _factoring_lines(equation, polynomial, style)
    lines = written_steps(standard, equation, style)
    products = tree.multiply([tree.number(4), tree.brackets(tree.number(a)), tree.brackets(tree.number(c))])
    discriminant = tree.add([tree.power(tree.number(b), 2), tree.negative(products)])
    lines.append(f"The discriminant is {style.show(discriminant, tree.number(b * b - 4 * a * c))}.")
    either = dict.fromkeys(style.show(unknown, root) for root in _by_formula(a, b, c))
    return [*lines, f"By the quadratic formula, {' or '.join(either)}."]
