"""The working of a calculation with numbers alone, as a chain of equal expressions."""

from fractions import Fraction
from functools import reduce
from itertools import pairwise
from math import gcd, lcm

from pipeline_lib.questions.variants.algebra import tree
from pipeline_lib.questions.variants.algebra.shortcuts import LARGEST_TIMES_TABLE, PARTNERS, SHORTEST_RUN
from pipeline_lib.questions.variants.algebra.tree import Node
from pipeline_lib.questions.variants.algebra.values import exact_value

MOST_ROUNDS = 20
MOST_REPEATED_FACTORS = 5
MOST_TERMS_ONE_BY_ONE = 5


def calculation_steps(node: Node, as_decimal: bool) -> list[Node]:
    """Return the expression after each round of working, in which every operation that is ready is carried out."""
    steps = []
    if opening := _shortcut(node):
        node = opening
        steps.append(node)
    for _ in range(MOST_ROUNDS):
        following = _work(node, as_decimal)
        if following == node:
            break
        if tree.unsigned(node).kind == "fraction" and _is_plain(node) and following.kind != "number":
            steps.append(_showing_common_factor(node))
        node = following
        steps.append(node)
    return steps


def _is_plain(node: Node) -> bool:
    """Tell whether an expression is a number or a fraction of two whole numbers, with or without a minus."""
    node = tree.unsigned(tree.unbracketed(tree.unsigned(node)))
    if node.kind == "fraction":
        return all(tree.unsigned(part).text.isdigit() for part in node.parts)
    return node.kind == "number"


def _work(node: Node, as_decimal: bool) -> Node:
    if node.kind == "number":
        return node
    value = exact_value(node)
    result = tree.number(value, as_decimal)
    if _is_plain(node) or node.kind == "mixed":
        return result
    if not all(map(_is_plain, node.parts)):
        return _work_inside(node, as_decimal)
    if as_decimal or not any(tree.contains(part, "fraction") for part in node.parts):
        if node.kind == "sum" and 2 < len(node.parts) <= MOST_TERMS_ONE_BY_ONE:
            return tree.add([tree.number(exact_value(tree.add(node.parts[:2])), as_decimal), *node.parts[2:]])
        return result
    values = [exact_value(part) for part in node.parts]
    divisions = [part for part in map(tree.unsigned, node.parts) if part.kind == "fraction"]
    exact = {part: tree.number(exact_value(part)) for part in divisions if exact_value(part).denominator == 1}
    if exact and len({part.parts[1] for part in divisions}) + len(node.parts) - len(divisions) > 1:
        return tree.substitute(node, exact)
    if node.kind == "sum":
        return _add_fractions(node, values)
    if node.kind in ("divide", "fraction"):
        return tree.times(tree.number(values[0]), tree.number(1 / values[1]), "×")
    if node.kind in ("times", "product"):
        top = reduce(_times, [tree.number(value.numerator) for value in values])
        return Node("fraction", (top, reduce(_times, [tree.number(value.denominator) for value in values])))
    return result


def _work_inside(node: Node, as_decimal: bool) -> Node:
    """Work on the parts that are not yet numbers. A term that is subtracted stays so, and needless brackets go."""

    def work_on(part: Node) -> Node:
        if _is_plain(part):
            return part
        if part.kind == "negative":
            return Node("negative", (work_on(part.parts[0]),))
        worked = _work(part, as_decimal)
        return tree.brackets(worked) if worked.kind == "negative" and node.kind == "sum" else worked

    worked = tree.with_parts(node, work_on)
    return worked.parts[0] if worked.kind == "brackets" and _is_plain(worked.parts[0]) else worked


def _add_fractions(node: Node, values: list[Fraction]) -> Node:
    """Put the terms over their common denominator, or if they are over it already, add their numerators."""
    denominators = [int(tree.unsigned(part.parts[1]).text) for part in tree.walk(node) if part.kind == "fraction"]
    common = lcm(*denominators, *(value.denominator for value in values))
    tops = [tree.number(value * common) for value in values]
    if denominators == [common] * len(values):
        return Node("fraction", (tree.add(tops), tree.number(common)))
    return tree.add(tree.fraction(top, tree.number(common)) for top in tops)


def _showing_common_factor(node: Node) -> Node:
    top, bottom = (int(exact_value(part)) for part in tree.unsigned(node).parts)
    common = gcd(top, bottom)
    if common == 1:
        return node
    divided = tuple(Node("divide", (tree.number(abs(part)), tree.number(common))) for part in (top, bottom))
    return tree.negative(Node("fraction", divided)) if exact_value(node) < 0 else Node("fraction", divided)


def _times(left: Node, right: Node) -> Node:
    return tree.times(left, right, "×")


def _shortcut(node: Node) -> Node | None:
    """Return the first step that a teacher would show, where it is not just the first operation."""
    are_whole = all(part.text.isdigit() for part in node.parts)
    if node.kind == "power" and _is_plain(node.parts[0]) and node.parts[1].text.isdigit():
        count = int(node.parts[1].text)
        return reduce(_times, [node.parts[0]] * count) if 2 <= count <= MOST_REPEATED_FACTORS else None
    if node.kind == "power" and _is_plain(node.parts[0]) and node.parts[1].kind == "negative":
        return Node("power", (tree.number(1 / exact_value(node.parts[0])), tree.unsigned(node.parts[1])))
    if node.kind == "times":
        return _split_product(*(int(part.text) for part in node.parts)) if are_whole else _distributed(*node.parts)
    if node.kind == "divide" and are_whole:
        return _split_dividend(*(int(part.text) for part in node.parts))
    if node.kind == "sum":
        return _paired_ends([int(part.text) for part in node.parts]) if are_whole else _common_factor_outside(node)
    return None


def _split_product(first: int, second: int) -> Node | None:
    """Split the factor that is nearer to a round number, as in 17 × 99 = 17 × 100 - 17 × 1."""
    for friendly, partner in PARTNERS[:2]:
        other = first + second - friendly
        if friendly in (first, second) and other % partner == 0 and other > partner:
            return reduce(_times, map(tree.number, (friendly, partner, other // partner)))
    if max(first, second) <= LARGEST_TIMES_TABLE or any(
        _round_part(factor) == factor > 9 for factor in (first, second)
    ):
        return None
    split, kept = sorted((first, second), key=lambda n: (n <= LARGEST_TIMES_TABLE, abs(n - _round_part(n))))
    rest = split - _round_part(split)
    correction = _times(tree.number(kept), tree.number(abs(rest)))
    main = _times(tree.number(kept), tree.number(_round_part(split)))
    return tree.add([main, correction if rest > 0 else tree.negative(correction)])


def _round_part(number: int) -> int:
    """Return the number cut to its first digit and zeros, or the next such number if that is within 2."""
    place = 10 ** (len(str(number)) - 1)
    return number + -number % place if -number % place <= 2 else number - number % place


def _split_dividend(dividend: int, divisor: int) -> Node | None:
    """Write 7609 ÷ 7 as 7000 ÷ 7 + 609 ÷ 7."""
    quotient, remainder = divmod(dividend, divisor)
    main = quotient - quotient % 10 ** (len(str(quotient)) - 1)
    if remainder or main == quotient or quotient <= LARGEST_TIMES_TABLE:
        return None
    parts = (main * divisor, dividend - main * divisor)
    return tree.add(Node("divide", (tree.number(part), tree.number(divisor))) for part in parts)


def _distributed(first: Node, second: Node) -> Node | None:
    """Write 125 × (80 + 8) as 125 × 80 + 125 × 8, if the bracket starts with a round number."""
    factor, bracket = (first, second) if first.kind == "number" else (second, first)
    terms = tree.terms_of(tree.unbracketed(bracket))
    is_round = len(terms) == 2 and terms[0].text.endswith("0") and tree.unsigned(terms[1]).kind == "number"
    if factor.kind != "number" or not is_round:
        return None
    correction = _times(factor, tree.unsigned(terms[1]))
    return tree.add(
        [_times(factor, terms[0]), tree.negative(correction) if terms[1].kind == "negative" else correction]
    )


def _paired_ends(numbers: list[int]) -> Node | None:
    """Write the sum of an arithmetic series as (first + last) × count ÷ 2."""
    if len(numbers) < SHORTEST_RUN or len({later - earlier for earlier, later in pairwise(numbers)}) > 1:
        return None
    ends = tree.brackets(tree.add(map(tree.number, (numbers[0], numbers[-1]))))
    return Node("divide", (_times(ends, tree.number(len(numbers))), tree.TWO))


def _common_factor_outside(node: Node) -> Node | None:
    """Write 48 × 34 + 34 × 52 as 34 × (48 + 52), and 73 ÷ 5 + 127 ÷ 5 as (73 + 127) ÷ 5."""
    terms = [tree.unsigned(term) for term in node.parts]

    def sum_of(others: list[Node]) -> Node:
        signed = zip(others, node.parts, strict=True)
        return tree.brackets(tree.add(tree.negative(o) if term.kind == "negative" else o for o, term in signed))

    if all(term.kind == "divide" and term.parts[1] == terms[0].parts[1] for term in terms):
        return Node("divide", (sum_of([term.parts[0] for term in terms]), terms[0].parts[1]))
    for factor in terms[0].parts if terms[0].kind == "times" else ():
        if all(term == factor or (term.kind == "times" and factor in term.parts) for term in terms):
            others = [tree.ONE if term == factor else term.parts[term.parts[0] == factor] for term in terms]
            return _times(factor, sum_of(others))
    return None
