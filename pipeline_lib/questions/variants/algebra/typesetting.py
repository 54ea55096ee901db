"""Write a tree as LaTeX or as plain text, with the brackets that its meaning needs."""

import re
from typing import NamedTuple

from pipeline_lib.questions.variants.algebra.tree import TWO, Kind, Node

_LATEX_SIGNS = {"×": r"\times", "·": r"\cdot", "÷": r"\div", "≤": r"\leq", "≥": r"\geq"}
_SIGNED: tuple[Kind, ...] = ("sum", "negative")
_LOOSE: tuple[Kind, ...] = (*_SIGNED, "times", "divide")
_COMPOUND: tuple[Kind, ...] = (*_LOOSE, "product", "fraction", "mixed")


class Style(NamedTuple):
    """How a bank marks its mathematics: the delimiters of LaTeX, or none for plain text."""

    opening: str = ""
    closing: str = ""

    @property
    def is_latex(self) -> bool:
        return bool(self.opening)

    def enclose(self, mathematics: str) -> str:
        return f"{self.opening}{mathematics}{self.closing}"

    def show(self, *equal_nodes: Node) -> str:
        """Write a formula, or a chain of equal expressions, between the delimiters."""
        return self.enclose(self._sign("=").join(self.write(node) for node in equal_nodes))

    def write(self, node: Node) -> str:
        """Write a formula without the delimiters."""
        if not node.parts:
            return node.text
        first = node.parts[0]
        last = node.parts[-1]
        match node.kind:
            case "negative":
                return "-" + self._operand(first, _SIGNED)
            case "sum":
                return self.write(first) + "".join(self._later_term(term) for term in node.parts[1:])
            case "product":
                return self._product(node)
            case "times":
                return self._operand(first, ("sum",)) + self._sign(node.text) + self._operand(last, _LOOSE)
            case "divide":
                is_clear = self.is_latex or all(part.kind == "number" for part in last.parts)
                divisor = self._operand(last, (*_LOOSE, "product") if is_clear else _COMPOUND)
                return self._operand(first, ("sum",)) + self._sign("÷") + divisor
            case "fraction" if self.is_latex:
                return rf"\frac{{{self.write(first)}}}{{{self.write(last)}}}"
            case "fraction":
                return self._plain_fraction(first, last)
            case "mixed":
                return self.write(first) + ("" if self.is_latex else " ") + self.write(last)
            case "power":
                return self._operand(first, (*_COMPOUND, "power", "root")) + "^" + self._exponent(last)
            case "root":
                return self._root(first, last)
            case "absolute":
                return self._between("|", self.write(first), "|")
            case "brackets":
                return self._between("(", self.write(first), ")")
        return self.write(first) + self._sign(node.text) + self.write(last)

    def _sign(self, sign: str) -> str:
        if not self.is_latex:
            return f" {sign} "
        return f" {_LATEX_SIGNS[sign]} " if sign in _LATEX_SIGNS else sign

    def _between(self, opening: str, inside: str, closing: str) -> str:
        is_tall = r"\frac" in inside
        return rf"\left{opening}{inside}\right{closing}" if is_tall else f"{opening}{inside}{closing}"

    def _operand(self, node: Node, needing_brackets: tuple[Kind, ...]) -> str:
        written = self.write(node)
        is_signed = written.startswith("-") and "negative" in needing_brackets
        return self._between("(", written, ")") if node.kind in needing_brackets or is_signed else written

    def _later_term(self, term: Node) -> str:
        if term.kind == "negative":
            return self._sign("-") + self._operand(term.parts[0], _SIGNED)
        return self._sign("+") + self._operand(term, _SIGNED)

    def _product(self, node: Node) -> str:
        """Set factors side by side, with a dot before one that would otherwise run into its neighbour."""
        needing_brackets = _LOOSE if self.is_latex else (*_LOOSE, "fraction", "mixed")
        written = ""
        for factor in node.parts:
            text = self._operand(factor, needing_brackets)
            if written and (text[0].isdigit() or text.startswith(r"\frac")):
                written += self._sign("·")
            written += text
        return written

    def _plain_fraction(self, top: Node, bottom: Node) -> str:
        written = self._operand(top, ("sum", "times", "divide", "fraction", "mixed"))
        if re.search(r"\^\d+$", written):
            written = f"({written})"
        return f"{written}/{self._operand(bottom, _COMPOUND)}"

    def _exponent(self, exponent: Node) -> str:
        written = self.write(exponent)
        if self.is_latex:
            return written if len(written) == 1 else f"{{{written}}}"
        return written if written.isdigit() else f"({written})"

    def _root(self, radicand: Node, index: Node) -> str:
        if self.is_latex:
            return r"\sqrt" + ("" if index == TWO else f"[{index.text}]") + f"{{{self.write(radicand)}}}"
        return f"√({self.write(radicand)})" if index == TWO else f"({self.write(radicand)})^(1/{index.text})"
