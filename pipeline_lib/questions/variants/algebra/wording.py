"""Separate a question's formulas from its instruction, and put other formulas in their place."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline_lib.questions.variants.algebra import vocabulary
from pipeline_lib.questions.variants.algebra.parsing import parse
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node, Unsupported, contains, unsigned
from pipeline_lib.questions.variants.algebra.typesetting import Style

LONGEST_TEXT = 600

_STYLES = [Style("$$", "$$"), Style(r"\(", r"\)"), Style(r"\[", r"\]"), Style("$", "$")]
_LATEX = r"\$\$.+?\$\$|\\\(.+?\\\)|\\\[.+?\\\]|\$[^$]+\$(?!\d)"
_LABEL = r"\(\$*\d\$*\)"
_NOTE_START = (
    r"(?:Please )?(?:input|enter|give|write|type|express|leave) (?:all|your|the) answers?"
    r"|If (?:there|the answer|the result|the equation|it) |Assume "
)
_PIECE = re.compile(
    # A note on how to write the answer: in brackets, or a sentence with any example that follows it.
    rf"(?P<note>\((?i:{_NOTE_START})(?:{_LATEX}|\([^()]*\)|[^()$\\])*+\)"
    rf"|(?i:{_NOTE_START})(?:\.\d|[^.:\n]|: *(?!\S*\d))*\.?(?: *(?:Ex|e\.?g)\.[^\n]*)?)"
    rf"|(?P<label>(?<![\w)]){_LABEL}(?= +[\w$\\]|\$))"
    rf"|(?P<latex>{_LATEX})"
    r"|(?P<prose>[xy]-(?=[a-z]{5})|(?!sqrt|(?<=\d)[a-z]{2,3}\b)[A-Za-z]{2,}(?:['’]s|\(s\))?(?![\w^])|[Aa](?= [a-z]{3})"
    r"|\( *\)|[.,:;?](?!\d)|\n)"
    r"|(?P<space>[^\S\n]+)"
    r"|(?P<plain>[A-Za-z]+|.)"
)
_BLANK = re.compile(r"=(?:[\s?.]|_|\\[,_ ]|\\square|\\Box|□|\( *\))*$")
_OPERATOR = r"[-+=×÷*·<>]|\\times|\\div|\\cdot"
_WORD = re.compile(r"[^\W\d_]+")
_COMMAND = re.compile(r"\\[a-z]+")
_LONG_WORD = re.compile(r"(?<![\\\w])[a-z]{4,}\b")
_KNOWN_WORDS = vocabulary.INSTRUCTIONS | vocabulary.NOTES
_MOST_UNKNOWN_WORDS = 3
_TIDYING = [
    (re.compile(r"= \?(?: *(?:[.?]|\( *\)|what\?))+"), "= ?"),
    (re.compile(r"(?<=\$) \( *\)(?=[.?]|$)"), ""),
    (re.compile(r"\b([a-z]{2,}) \1\b"), r"\1"),
    (re.compile(r"  +"), " "),
]


class Slot(NamedTuple):
    """Where a formula is printed."""

    formula_index: int
    has_blank: bool
    """Whether "= ?" or the like follows it."""


class Wording(NamedTuple):
    """A question's text, taken apart."""

    pieces: tuple[str | Slot, ...]
    formulas: Formulas
    """Each once, however often it is printed."""
    words: tuple[str, ...]
    """The instruction in lower case, without any notes. A letter that it names, as in "Solve for x", keeps its case."""
    notes: str
    style: Style

    def says(self, *words: str) -> bool:
        """Tell whether the instruction has any of the words or phrases."""
        instruction = f" {' '.join(self.words)} "
        return any(f" {word} " in instruction for word in words)

    @property
    def has_blank(self) -> bool:
        return any(isinstance(piece, Slot) and piece.has_blank for piece in self.pieces)

    @property
    def has_numbered_parts(self) -> bool:
        """Whether the formulas are numbered (1), (2) and so on, each straight after its number."""
        order = [piece for piece in self.pieces if isinstance(piece, Slot) or re.fullmatch(_LABEL, piece)]
        found = [piece.formula_index if isinstance(piece, Slot) else piece.replace("$", "") for piece in order]
        return found == [item for index in range(len(self.formulas)) for item in (f"({index + 1})", index)]

    def check_describes(self, expression: Node) -> None:
        """Refuse "Find the square root of 3 + 6" and the like, where the words ask for more than the formula shows."""
        if unsigned(expression).kind in ("number", "letter", "mixed") and len(self.formulas) == 1:
            raise Unsupported("There is nothing to work out.")
        if self.says(*(f"{part} {link}" for part in vocabulary.PARTS for link in ("of", "in"))):
            raise Unsupported("The instruction asks for a part of the formula, or for a function of it.")
        for word, kinds in vocabulary.DESCRIBES.items():
            if self.says(word) and not contains(expression, *kinds):
                raise Unsupported("The instruction asks for more than the formula shows.")

    def with_word(self, old: str, new: str) -> "Wording":
        return self._replace(pieces=tuple(new if piece == old else piece for piece in self.pieces))

    def with_formulas(self, formulas: Formulas) -> str:
        text = ""
        for piece in self.pieces:
            if isinstance(piece, str):
                text += piece
            else:
                text += self.style.show(formulas[piece.formula_index]) + (" = ?" if piece.has_blank else "")
        for pattern, tidy in _TIDYING:
            text = pattern.sub(tidy, text)
        return text.strip()


class _Piece(NamedTuple):
    kind: str
    text: str
    """As it is printed."""
    mathematics: str = ""
    """Without delimiters."""


def style_of(text: str) -> Style:
    return next((style for style in _STYLES if style.opening in text), Style())


def without_delimiters(text: str) -> str:
    return re.sub(r"\$|\\[()\[\]]", "", text)


def read_wording(text: str) -> Wording:
    """Take a question apart, or raise `Unsupported` if it is anything but formulas and an instruction."""
    if len(text) > LONGEST_TEXT or len(set(_LONG_WORD.findall(text)) - _KNOWN_WORDS) > _MOST_UNKNOWN_WORDS:
        raise Unsupported("This is prose.")
    found = list(_pieces(text))
    has_parts = sum(piece.kind == "label" for piece in found) > 1
    pieces: list[str | Slot] = []
    formulas: list[Node] = []
    words: list[str] = []
    notes = ""
    for kind, printed, mathematics in found:
        if kind == "prose":
            printed = vocabulary.respelled(printed)
            words += _known_words(printed, vocabulary.INSTRUCTIONS)
        elif kind == "note":
            printed = re.sub(r"\bcoma\b", "comma", printed)
            notes += " ".join(_known_words(printed, _KNOWN_WORDS)) + " "
        elif kind == "label" and not has_parts:
            continue
        elif kind == "formula" and re.fullmatch("[A-Za-z]", mathematics.strip()):
            words.append(mathematics.strip())
        elif kind == "formula":
            source, blanks = _BLANK.subn("", mathematics)
            formula = parse(source.rstrip(" .,;"))
            if formula not in formulas:
                formulas.append(formula)
            pieces.append(Slot(formulas.index(formula), has_blank=blanks > 0))
            continue
        pieces.append(printed)
    if not formulas:
        raise Unsupported("There is no formula.")
    return Wording(tuple(pieces), tuple(formulas), tuple(words), notes, style_of(text))


def _known_words(prose: str, known: frozenset[str]) -> list[str]:
    words = _WORD.findall(_COMMAND.sub(" ", prose).lower())
    if any(len(word) > 1 and word not in known for word in words):
        raise Unsupported("The instruction has a word that may change its meaning.")
    return words


def _pieces(text: str) -> Iterator[_Piece]:
    """Yield the text in pieces, with the fragments of one formula, such as `$$a$$ * $$b$$ =`, joined."""
    formula: _Piece | None = None
    gap = ""
    for match in _PIECE.finditer(text):
        kind = match.lastgroup or ""
        printed = match.group()
        if printed == "$":
            raise Unsupported("This is money, or LaTeX that is not closed.")
        is_mathematics = kind in ("latex", "plain")
        if formula and kind == "space":
            gap = printed
            continue
        if formula and is_mathematics and _continues(formula, kind, printed):
            mathematics = formula.mathematics + gap + without_delimiters(printed)
            formula = _Piece("formula", formula.text + gap + printed, mathematics)
        else:
            if formula:
                yield formula
                yield _Piece("space", gap)
            formula = _Piece("formula", printed, without_delimiters(printed)) if is_mathematics else None
            if not is_mathematics:
                yield _Piece(kind, printed)
        gap = ""
    if formula:
        yield formula


def _continues(formula: _Piece, kind: str, printed: str) -> bool:
    """Tell whether a fragment belongs to the formula before it."""
    if kind == "plain":
        return True
    before = formula.mathematics.strip()
    after = without_delimiters(printed).strip()
    starts_another = "=" in before and "=" in after
    return not starts_another and bool(re.search(f"({_OPERATOR})$", before) or re.match(_OPERATOR, after))
