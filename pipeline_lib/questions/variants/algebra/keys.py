"""Read a bank's key, and write other answers the way it is written."""

import re
from itertools import cycle
from typing import Literal, NamedTuple

from pipeline_lib.questions.variants.algebra import tree
from pipeline_lib.questions.variants.algebra.parsing import parse
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node, Unsupported
from pipeline_lib.questions.variants.algebra.typesetting import Style
from pipeline_lib.questions.variants.algebra.wording import style_of, without_delimiters

LONGEST_KEY = 300

_SEPARATOR = re.compile(r"\s+(?:or|and)\s+|[,;]\s*")
_NAMED = re.compile(r"\s*([A-Za-z])\s*=(.*)")
_PLUS_OR_MINUS = re.compile(r"\\pm|±")
_INFINITY = r"(?:\\infty|∞|inf)"
_UP_TO = re.compile(rf"\(\s*-\s*{_INFINITY}\s*,(.+)([)\]])")
_UP_FROM = re.compile(rf"([(\[])(.+),\s*\+?{_INFINITY}\s*\)")


class Layout(NamedTuple):
    """How an answer is written."""

    style: Style
    names: tuple[str, ...] = ()
    """The letters that are put before the values in turn, as in x = 3."""
    separator: str = ", "
    notation: Literal["list", "pair", "interval", "parts"] = "list"

    @property
    def is_ordered(self) -> bool:
        """Whether the order of the values matters, as it does not for the solutions of one equation."""
        return self.notation in ("pair", "parts") or len(set(self.names)) > 1

    def write(self, answer: Formulas) -> str:
        if self.notation == "interval":
            return self.style.enclose(self._interval(answer[0]))
        if self.notation == "pair":
            return self.style.enclose("(" + ", ".join(map(self.style.write, answer)) + ")")
        if self.notation == "parts":
            return " ".join(f"({count}) {self.style.show(part)}" for count, part in enumerate(answer, start=1))
        if self.names:
            named = zip(cycle(self.names), answer, strict=False)
            answer = tuple(tree.relation(tree.letter(name), value) for name, value in named)
        return self.separator.join(map(self.style.show, answer))

    def _interval(self, inequality: Node) -> str:
        end = self.style.write(inequality.parts[1])
        infinity = r"\infty" if self.style.is_latex else "∞"
        intervals = {
            "<": f"(-{infinity}, {end})",
            "≤": f"(-{infinity}, {end}]",
            ">": f"({end}, {infinity})",
            "≥": f"[{end}, {infinity})",
        }
        return intervals[inequality.text]


class Key(NamedTuple):
    values: Formulas
    layout: Layout


def read_expression(key: str, style: Style) -> Key:
    """Read a key that is one expression, for a question in the given style."""
    value = parse(_mathematics(key))
    if value.kind == "relation":
        raise Unsupported("The key is not an expression.")
    return Key((value,), Layout(style_for(key, (value,), style)))


def read_list(key: str, style: Style) -> Key:
    """Read a key such as "3", "x = 3", "-1 or 4", "x = ±2" or "(2, 5)"."""
    source = _mathematics(key)
    source = source.removeprefix(r"\{").removesuffix(r"\}") if source.startswith(r"\{") else source
    is_pair = bool(re.fullmatch(r"\(.*,.*\)", source))
    source = source[1:-1] if is_pair else source
    names = []
    values = []
    for item in _SEPARATOR.split(source):
        if named := _NAMED.fullmatch(item):
            names.append(named[1])
            item = named[2]
        signs = "-+" if _PLUS_OR_MINUS.search(item) else "+"
        values += [parse(_PLUS_OR_MINUS.sub(sign, item).strip().removeprefix("+")) for sign in signs]
    if any(value.kind == "relation" for value in values):
        raise Unsupported("The key is not a list of values.")
    separator = _SEPARATOR.search(source)
    layout = Layout(
        style if names and not style_of(key).is_latex else style_for(key, tuple(values), style),
        tuple(names),
        separator.group() if separator else " or ",
        "pair" if is_pair else "list",
    )
    return Key(tuple(values), layout)


def read_inequality(key: str, style: Style, unknown: Node) -> Key:
    """Read a key such as "x < 3" or "(-∞, 3)" as an inequality with the unknown on the left."""
    source = _mathematics(key)
    if interval := _UP_TO.fullmatch(source):
        inequality = tree.relation(unknown, parse(interval[1]), "<" if interval[2] == ")" else "≤")
    elif interval := _UP_FROM.fullmatch(source):
        inequality = tree.relation(unknown, parse(interval[2]), ">" if interval[1] == "(" else "≥")
    else:
        inequality = parse(source)
    if inequality.kind != "relation" or inequality.text == "=" or inequality.parts[0] != unknown:
        raise Unsupported("The key is not the solution of an inequality.")
    return Key((inequality,), Layout(style, notation="interval" if interval else "list"))


def style_for(key: str, values: Formulas, question_style: Style) -> Style:
    """Return the key's style. A key without delimiters takes the question's, unless it is only plain numbers."""
    is_numbers = all(tree.unsigned(value).kind == "number" for value in values)
    return style_of(key) if is_numbers or style_of(key).is_latex else question_style


def _mathematics(key: str) -> str:
    if len(key) > LONGEST_KEY:
        raise Unsupported("The key is too long.")
    key = re.sub(r"\\left|\\right", "", without_delimiters(key))
    return key.strip().rstrip(".")
