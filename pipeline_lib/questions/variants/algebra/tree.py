"""A formula as a tree that remembers how it was written, and the means to build and change one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Literal, NamedTuple

Kind = Literal[
    "number",  # Its text is digits, perhaps with a decimal point, and never a sign.
    "letter",
    "negative",
    "sum",  # A term that is subtracted is a `negative`.
    "product",  # Factors side by side, as in 3x(x + 1).
    "times",  # Two factors with a sign between them, which is its text.
    "divide",  # Two operands with ÷ between them.
    "fraction",
    "mixed",  # A whole number and a proper fraction.
    "power",
    "root",  # The radicand, and then the index.
    "absolute",
    "brackets",
    "relation",  # Two sides. Its text is one of = < > ≤ ≥.
]

MOST_DECIMAL_PLACES = 6


class Unsupported(ValueError):
    """The mathematics is garbled, undefined, too large, or of a kind that is not handled."""


class Node(NamedTuple):
    """A formula or a part of one."""

    kind: Kind
    parts: tuple["Node", ...] = ()
    text: str = ""


Formulas = tuple[Node, ...]

ZERO = Node("number", text="0")
ONE = Node("number", text="1")
TWO = Node("number", text="2")


def letter(name: str) -> Node:
    return Node("letter", text=name)


def negative(node: Node) -> Node:
    """Return the opposite of `node`, without a double minus."""
    return node.parts[0] if node.kind == "negative" else Node("negative", (node,))


def unsigned(node: Node) -> Node:
    return node.parts[0] if node.kind == "negative" else node


def brackets(node: Node) -> Node:
    return Node("brackets", (node,))


def unbracketed(node: Node) -> Node:
    return unbracketed(node.parts[0]) if node.kind == "brackets" else node


def add(terms: Iterable[Node]) -> Node:
    parts = tuple(terms) or (ZERO,)
    return parts[0] if len(parts) == 1 else Node("sum", parts)


def multiply(factors: Iterable[Node]) -> Node:
    """Set factors side by side, leaving out any that is 1."""
    parts: list[Node] = []
    for factor in factors:
        if factor.kind == "product":
            parts.extend(factor.parts)
        elif factor != ONE:
            parts.append(factor)
    return Node("product", tuple(parts)) if len(parts) > 1 else (parts or [ONE])[0]


def times(left: Node, right: Node, sign: str = "·") -> Node:
    return Node("times", (left, right), sign)


def fraction(top: Node, bottom: Node) -> Node:
    """Return a fraction with its minus in front, or just `top` if `bottom` is 1."""
    if top.kind == "negative":
        return negative(fraction(top.parts[0], bottom))
    return top if bottom == ONE else Node("fraction", (top, bottom))


def power(base: Node, exponent: Fraction | int) -> Node:
    if exponent == 0:
        return ONE
    return base if exponent == 1 else Node("power", (base, number(exponent)))


def relation(left: Node, right: Node, sign: str = "=") -> Node:
    return Node("relation", (left, right), sign)


def number(value: Fraction | int, as_decimal: bool = False) -> Node:
    """Write a rational number in lowest terms, or on request as a decimal if it has a short one."""
    if value < 0:
        return negative(number(-value, as_decimal))
    top = Node("number", text=str(value.numerator))
    if value.denominator == 1:
        return top
    if as_decimal and 10**MOST_DECIMAL_PLACES % value.denominator == 0:
        return Node("number", text=format(Decimal(value.numerator) / value.denominator, "f"))
    return fraction(top, number(value.denominator))


def terms_of(node: Node) -> Formulas:
    return node.parts if node.kind == "sum" else (node,)


def walk(*nodes: Node) -> Iterator[Node]:
    """Yield every node of the trees, each before its parts."""
    waiting = list(reversed(nodes))
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(reversed(node.parts))


def letters_of(*nodes: Node) -> tuple[str, ...]:
    return tuple(sorted({node.text for node in walk(*nodes) if node.kind == "letter"}))


def contains(node: Node, *kinds: Kind) -> bool:
    return any(part.kind in kinds for part in walk(node))


def numbers_outside_exponents(node: Node) -> list[Node]:
    if node.kind == "number":
        return [node]
    parts = node.parts[:1] if node.kind in ("power", "root") else node.parts
    return [number for part in parts for number in numbers_outside_exponents(part)]


def has_decimals(*nodes: Node) -> bool:
    return any("." in node.text for node in walk(*nodes))


def has_radicals(node: Node) -> bool:
    """Tell whether there is a root, or a fraction as an exponent."""
    exponents = [part.parts[1] for part in walk(node) if part.kind == "power"]
    return contains(node, "root") or any(contains(exponent, "fraction") for exponent in exponents)


def with_parts(node: Node, change: Callable[[Node], Node]) -> Node:
    """Return `node` with `change` applied to each of its parts."""
    return Node(node.kind, tuple(change(part) for part in node.parts), node.text)


def substitute(node: Node, replacements: Mapping[Node, Node]) -> Node:
    if node in replacements:
        return replacements[node]
    return with_parts(node, lambda part: substitute(part, replacements))


def with_number(node: Node, old: Node, new: Node) -> Node:
    """Replace a number everywhere but in an exponent or an index."""
    if node.kind in ("power", "root"):
        return Node(node.kind, (with_number(node.parts[0], old, new), node.parts[1]))
    return new if node == old else with_parts(node, lambda part: with_number(part, old, new))


def outline(node: Node) -> str:
    """Describe a formula with its numbers and signs blanked out, so that (x + 2)(x - 5) is like (x - 1)(x + 7)."""
    if node.kind == "number":
        return "0" if node == ZERO else "decimal" if "." in node.text else "whole"
    if node.kind in ("negative", "brackets"):
        return outline(node.parts[0])
    parts = [outline(part) for part in node.parts]
    if node.kind in ("sum", "product"):
        parts.sort()
    return f"{node.kind}{node.text}({' '.join(parts)})"
