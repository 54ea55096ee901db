"""Parse LaTeX or plain-text mathematics into a tree. The text is only matched against patterns, and never run."""

import re

from pipeline_lib.questions.variants.algebra.tree import (
    TWO,
    Node,
    Unsupported,
    add,
    brackets,
    letter,
    relation,
    times,
)
from pipeline_lib.questions.variants.algebra.values import check_size

MOST_TOKENS = 160
MOST_NESTING = 12
MOST_DIGITS = 12
RELATIONS = ("=", "<", ">", "≤", "≥")

_RESPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"\\(left|right|displaystyle|[bB]igg?[lr]?)(?![a-z])|\\[,;! ]|[~\u200b]", " "),
        (r"\\operatorname\{([\d.]+)\}", r"\1"),
        (r"\\[dt]frac", r"\\frac"),
        (r"\\times|(?<=\d) x (?=\d)", "×"),
        (r"\\cdot(?!s)|⋅", "·"),
        (r"\\div", "÷"),
        (r"\\leq?(slant)?(?![a-z])|<=", "≤"),
        (r"\\geq?(slant)?(?![a-z])|>=", "≥"),
        (r"\\lt(?![a-z])", "<"),
        (r"\\gt(?![a-z])", ">"),
        (r"\\?sqrt", "√"),
        (r"\*\*", "^"),
        (r"[−–]", "-"),
        (r"²", "^2 "),
        (r"³", "^3 "),
        (r"(?<=\d)(,|\{,\})(?=\d{3}(?!\d))", ""),
        # Without spaces, 3/4 is one number, so that 3/4 ÷ 1/2 divides two fractions.
        (r"(?<![\d.^/])(\d+)/(\d+)(?![\d.]| *[\^/])", r"\\frac{\1}{\2}"),
    ]
]
_TOKEN = re.compile(r"[0-9]*\.[0-9]+|[0-9]+|\\[a-zA-Z]+|\S")
_NUMBER = re.compile(r"[0-9]*\.?[0-9]+")
_LETTER = re.compile(r"[a-zA-Z]")
_WORD = re.compile(
    r"(?<![\\a-zA-Z])([a-zA-Z]{4,}|sin|cos|tan|cot|sec|csc|log|ln|exp|abs|mod|pi|inf|[fgh] *\(\w\))"
    r"|\d *([cmk]m|[km]g|m[lL]|min|hrs?|ft|lbs?|oz)\b"
)
"""A word, a function or a unit, which would otherwise be read as a product of letters."""
_CLOSING = {"(": ")", "[": "]", "{": "}", "|": "|"}


def parse(source: str) -> Node:
    """Return the tree of an expression, an equation or an inequality, or raise `Unsupported`."""
    for pattern, plain in _RESPELLINGS:
        source = pattern.sub(plain, source)
    tokens = _TOKEN.findall(source)
    if len(tokens) > MOST_TOKENS or _WORD.search(source):
        raise Unsupported("The formula is too long, or holds a word or a function.")
    tree = _Parser(tokens).formula()
    check_size(tree)
    return tree


class _Parser:
    """A recursive-descent parser, with a method for each level of precedence, the loosest first."""

    def __init__(self, tokens: list[str]) -> None:
        self._unread = tokens[::-1]
        self._open_groups: list[str] = []

    def formula(self) -> Node:
        tree = self._sum()
        if self._next in RELATIONS:
            sign = self._take()
            tree = relation(tree, self._sum(), sign)
        if self._unread:
            raise Unsupported(f"Unexpected {self._next!r}.")
        return tree

    @property
    def _next(self) -> str:
        return self._unread[-1] if self._unread else ""

    def _take(self) -> str:
        if not self._unread:
            raise Unsupported("The formula ends too soon.")
        return self._unread.pop()

    def _sum(self) -> Node:
        terms = [] if self._next == "-" else [self._term()]
        while self._next in ("+", "-"):
            is_subtracted = self._take() == "-"
            term = self._term()
            if _without_brackets(term).kind == "fraction":
                term = _without_brackets(term)
            terms.append(Node("negative", (term,)) if is_subtracted else term)
        return add(terms)

    def _term(self) -> Node:
        tree = self._signed_product()
        while self._next in ("×", "·", "*", "÷", "/"):
            sign = self._take()
            operand = self._signed_product()
            if sign in ("÷", "/") and operand.kind == "product":
                raise Unsupported("People disagree about what 6 ÷ 2(1 + 2) means.")
            if sign == "÷":
                tree = Node("divide", (tree, operand))
            elif sign == "/":
                tree = Node("fraction", (_without_brackets(tree), _without_brackets(operand)))
            else:
                tree = times(tree, operand, "·" if sign == "·" else "×")
        return tree

    def _signed_product(self) -> Node:
        if self._next != "-":
            return self._product()
        self._take()
        return brackets(Node("negative", (self._product(),)))

    def _product(self) -> Node:
        factors = self._powers()
        while self._starts_a_factor():
            factors += self._powers()
        for left, right in zip(factors, factors[1:], strict=False):
            if _without_brackets(left).kind == right.kind == "number":
                raise Unsupported("Two numbers stand side by side, as in the numbered part (2) 68 + 4.")
        if len(factors) > 1 and _is_mixed_number(factors[0], factors[1]):
            factors[:2] = [Node("mixed", tuple(factors[:2]))]
        if len(factors) > 1 and factors[1].kind == "letter" and _without_brackets(factors[0]).kind == "fraction":
            factors[0] = _without_brackets(factors[0])
        return factors[0] if len(factors) == 1 else Node("product", tuple(factors))

    def _starts_a_factor(self) -> bool:
        if self._next == "|":
            return self._open_groups[-1:] != ["|"]
        is_operand = _NUMBER.fullmatch(self._next) or _LETTER.fullmatch(self._next)
        return bool(is_operand) or self._next in ("(", "[", "{", "√", r"\frac")

    def _powers(self) -> list[Node]:
        """Read an operand and its exponent. Braces are invisible, so {ab}^2 is the two factors a and b^2."""
        operand = self._operand()
        if operand.kind in ("sum", "negative", "times", "divide"):
            raise Unsupported("Braces group what a reader sees ungrouped.")
        factors = list(operand.parts) if operand.kind == "product" else [operand]
        if self._next == "^":
            self._take()
            if factors[-1].kind in ("fraction", "power", "mixed"):
                raise Unsupported("It is unclear what the exponent belongs to.")
            factors[-1] = Node("power", (factors[-1], self._exponent()))
        return factors

    def _exponent(self) -> Node:
        if self._next != "-":
            return _without_brackets(self._operand())
        self._take()
        return Node("negative", (self._operand(),))

    def _operand(self) -> Node:
        token = self._take()
        if _NUMBER.fullmatch(token) and len(token) <= MOST_DIGITS:
            return Node("number", text="0" + token if token.startswith(".") else token)
        if _LETTER.fullmatch(token):
            return letter(token)
        if token == r"\frac":
            top = _without_brackets(self._operand())
            return Node("fraction", (top, _without_brackets(self._operand())))
        if token == "√":
            index = self._group(self._take()) if self._next == "[" else TWO
            return Node("root", (_without_brackets(self._operand()), index))
        if token == "{":
            return self._group(token)
        if token in _CLOSING:
            return Node("absolute" if token == "|" else "brackets", (self._group(token),))
        raise Unsupported(f"Unexpected {token!r}.")

    def _group(self, opening: str) -> Node:
        self._open_groups.append(opening)
        if len(self._open_groups) > MOST_NESTING:
            raise Unsupported("The brackets are nested too deeply.")
        inside = self._sum()
        if self._take() != _CLOSING[self._open_groups.pop()]:
            raise Unsupported("The brackets do not match.")
        return inside


def _without_brackets(node: Node) -> Node:
    return node.parts[0] if node.kind == "brackets" else node


def _is_mixed_number(whole: Node, part: Node) -> bool:
    return part.kind == "fraction" and all(node.text.isdigit() for node in (whole, *part.parts))
