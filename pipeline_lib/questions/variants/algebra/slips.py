"""Likely mistakes, as changes to a formula: to the question before it is answered, or to the answer itself."""

from collections.abc import Callable, Iterator

from pipeline_lib.questions.variants.algebra import tree
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node
from pipeline_lib.questions.variants.algebra.values import exact_value

Slip = Callable[[Node], Iterator[Node]]

_REVERSED = {"<": ">", ">": "<", "≤": "≥", "≥": "≤"}
_OTHER_END = {"<": "≤", "≤": "<", ">": "≥", "≥": ">"}


def everywhere(slip: Slip, formulas: Formulas) -> Iterator[Formulas]:
    """Yield the formulas with the slip made once, at each place where it can be."""
    for position, formula in enumerate(formulas):
        changes = list(slip(formula))
        # The exponent and the index are left to the slips that know about them.
        open_parts = formula.parts[:1] if formula.kind in ("power", "root") else formula.parts
        for parts in everywhere(slip, open_parts) if formula.kind != "mixed" else ():
            changes.append(formula._replace(parts=parts + formula.parts[len(parts) :]))
        for changed in changes:
            yield (*formulas[:position], changed, *formulas[position + 1 :])


def misapplied_rule(node: Node) -> Iterator[Node]:
    """Distribute to the first term only, square term by term, add across fractions, or mix up the laws of powers."""
    operands = [tree.unbracketed(part) for part in node.parts]
    if node.kind in ("product", "negative") and operands[-1].kind == "sum":
        first, *others = operands[-1].parts
        yield tree.add([node._replace(parts=(*node.parts[:-1], tree.brackets(first))), *others])
    if node.kind == "power" and operands[0].kind == "sum":
        yield tree.add(Node("power", (term, operands[1])) for term in operands[0].parts)
    elif node.kind == "power" and operands[0].kind == "power":
        base, inner = operands[0].parts
        yield tree.power(base, exact_value(inner) + exact_value(operands[1]))
    elif node.kind == "power" and operands[0].kind == "number":
        yield tree.times(node.parts[0], node.parts[1])
    if node.kind == "root" and operands[0].kind == "sum":
        yield tree.add(Node("root", (term, operands[1])) for term in operands[0].parts)
    if node.kind == "root" and operands[0].kind == "number":
        yield tree.fraction(*node.parts)
    if len(operands) == 2 and operands[0].kind == operands[1].kind == "fraction" and node.kind == "sum":
        tops, bottoms = zip(*(operand.parts for operand in operands), strict=True)
        yield tree.fraction(tree.add(tops), tree.add(bottoms))
    if len(operands) == 2 and operands[0].kind == operands[1].kind == "power" and node.kind in ("product", "times"):
        (base, exponent), (other_base, other_exponent) = (operand.parts for operand in operands)
        if base == other_base:
            yield tree.power(base, exact_value(exponent) * exact_value(other_exponent))


def wrong_sign(node: Node) -> Iterator[Node]:
    """Add a term that is subtracted, or the reverse."""
    for position in range(1, len(node.parts)) if node.kind == "sum" else ():
        yield tree.add([*node.parts[:position], tree.negative(node.parts[position]), *node.parts[position + 1 :]])


def dropped_term(node: Node) -> Iterator[Node]:
    if node.kind == "sum" and len(node.parts) > 2:
        yield tree.add(node.parts[:-1])


def wrong_inequality(node: Node) -> Iterator[Node]:
    """Turn an inequality round, or take its end in or leave it out."""
    if node.kind == "relation" and node.text in _REVERSED:
        yield node._replace(text=_REVERSED[node.text])
        yield node._replace(text=_OTHER_END[node.text])
        yield node._replace(text=_OTHER_END[_REVERSED[node.text]])


def miscount(node: Node) -> Iterator[Node]:
    """Be out by a little in a number or an exponent. No number becomes 0 or 1, which would not be written."""
    for error in (1, -1, 2, -2, 10, 3, 4, 5):
        if node.kind == "number":
            place = exact_value(tree.number(10)) ** -len(node.text.partition(".")[2])
            value = exact_value(node) + error * place
            if value > 0 and value != 1:
                yield tree.number(value, as_decimal=True)
        elif node.kind == "mixed" and int(node.parts[0].text) + error > 0:
            yield Node("mixed", (tree.number(int(node.parts[0].text) + error), node.parts[1]))
        elif node.kind == "power" and node.parts[1].text.isdigit() and abs(error) == 1:
            yield tree.power(node.parts[0], max(1, int(node.parts[1].text) + error))


def miscounts(answer: Formulas) -> Iterator[Formulas]:
    """Yield the answer with one number out by a little wherever it stands, so that ±5 becomes ±6."""
    numbers = dict.fromkeys(number for value in answer for number in tree.numbers_outside_exponents(value))
    for number in numbers:
        for wrong in miscount(number):
            yield tuple(tree.with_number(value, number, wrong) for value in answer)


def opposites(answer: Formulas) -> Iterator[Formulas]:
    """Yield the answer with the signs of all its values changed, and then with each one's alone."""
    changed = tuple(_opposite(value) for value in answer)
    yield changed
    for position, value in enumerate(changed):
        yield (*answer[:position], value, *answer[position + 1 :])


def _opposite(value: Node) -> Node:
    if value.kind == "relation":
        return tree.relation(value.parts[0], _opposite(value.parts[1]), value.text)
    return value if value == tree.ZERO else tree.add(map(tree.negative, tree.terms_of(value)))
