"""The working of an expression with roots or fractional exponents, as a chain of equal expressions."""

from functools import reduce

from pipeline_lib.questions.variants.algebra import forms, radicals, tree
from pipeline_lib.questions.variants.algebra.algebra_steps import (
    distributed,
    dotted,
    exponent_steps,
    gathered,
    special_product,
)
from pipeline_lib.questions.variants.algebra.tree import Node
from pipeline_lib.questions.variants.algebra.values import exact_value


def radical_steps(node: Node) -> list[Node]:
    """Join or multiply out the roots, show the powers inside each, and then take those out."""
    if not tree.contains(node, "root"):
        return exponent_steps(node) if tree.letters_of(node) else [_with_root_signs(node)]
    steps = []
    if first := _first_radical_step(node):
        node = first
        steps.append(node)
    roots = [part for part in tree.walk(node) if part.kind == "root" and not tree.contains(part.parts[0], "root")]
    steps.append(tree.substitute(node, {root: _showing_powers(root) for root in roots}))
    steps.append(tree.substitute(node, {root: radicals.simplified(root) for root in roots}))
    if node.kind == "sum" and len(set(roots)) == 1 and all(tree.contains(term, "root") for term in node.parts):
        coefficients = [forms.expanded(tree.substitute(term, {roots[0]: tree.ONE})) for term in node.parts]
        steps.insert(0, gathered(coefficients, roots[0]))
    return steps


def _with_root_signs(node: Node) -> Node:
    if node.kind != "power":
        return tree.with_parts(node, _with_root_signs)
    exponent = exact_value(node.parts[1])
    root = Node("root", (tree.unbracketed(node.parts[0]), tree.number(exponent.denominator)))
    return tree.power(root, exponent.numerator) if exponent.denominator > 1 else node


def _first_radical_step(node: Node) -> Node | None:
    if node.kind == "root" and tree.contains(node.parts[0], "fraction", "sum"):
        return Node("root", (forms.one_fraction(node.parts[0]), node.parts[1]))
    if node.kind == "fraction":
        top, bottom = node.parts
        if top.kind == bottom.kind == "root" and top.parts[1] == bottom.parts[1]:
            return Node("root", (forms.one_fraction(tree.fraction(top.parts[0], bottom.parts[0])), top.parts[1]))
        if bottom.kind == "sum" and tree.contains(bottom, "root"):
            conjugate = tree.add([bottom.parts[0], *map(tree.negative, bottom.parts[1:])])
            return tree.fraction(tree.multiply([top, conjugate]), tree.multiply([bottom, conjugate]))
        if bottom.kind == "root" and bottom.parts[1] == tree.TWO:
            return tree.fraction(tree.times(top, bottom), bottom.parts[0])
    if tree.unsigned(node).kind in ("product", "times", "power") and tree.contains(node, "sum"):
        return special_product(node) or tree.add(map(dotted, distributed(node)))
    roots = [part for part in tree.walk(node) if part.kind == "root"]
    is_product = not tree.contains(node, "sum", "fraction", "divide", "power")
    if is_product and len(roots) == 2 and roots[0].parts[1] == roots[1].parts[1]:
        outside = forms.expanded(tree.substitute(node, dict.fromkeys(roots, tree.ONE)))
        inside = forms.expanded(tree.times(roots[0].parts[0], roots[1].parts[0]))
        return gathered([outside], Node("root", (inside, roots[0].parts[1])))
    return None


def _showing_powers(root: Node) -> Node:
    """Write the square root of 75x^3 as that of (5x)^2 · 3x."""
    index = root.parts[1]
    simplest = radicals.simplified(root)
    inner_roots = [part for part in tree.walk(simplest) if part.kind == "root"]
    if any(inner.parts[1] != index for inner in inner_roots) or len(inner_roots) > 1 or simplest.kind == "sum":
        return root
    outside = forms.one_fraction(tree.substitute(simplest, dict.fromkeys(inner_roots, tree.ONE)))
    if tree.unsigned(outside) == tree.ONE:
        return root
    factors = [Node("power", (outside, index)), *(inner.parts[0] for inner in inner_roots)]
    return Node("root", (reduce(tree.times, factors), index))
