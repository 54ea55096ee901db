"""What every kind of task can do, and the checks on its working."""

from collections.abc import Iterable
from typing import Protocol

from pipeline_lib.questions.variants.algebra.dice import Dice
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node
from pipeline_lib.questions.variants.algebra.typesetting import Style
from pipeline_lib.questions.variants.algebra.values import are_equivalent

MOST_STEPS = 5


class Task(Protocol):
    """What a question asks to be done with its formulas. Any method may raise `Unsupported`."""

    def answer(self, formulas: Formulas) -> Formulas:
        """Return the answer's values: usually one, but several for an equation with several solutions."""

    def propose(self, formulas: Formulas, answer: Formulas, dice: Dice) -> Formulas:
        """Return the formulas with new numbers, in a way that is likely to keep the kind of answer."""

    def working(self, formulas: Formulas, answer: Formulas, style: Style) -> list[str]:
        """Return the lines that lead to the answer."""


def chain(start: Node, steps: Iterable[Node], end: Node, style: Style) -> str:
    """Write start = step = … = end. A step is left out if it repeats another, or is not equal to the start."""
    seen = {_unbracketed_text(start, style), _unbracketed_text(end, style)}
    shown = []
    for step in steps:
        if _unbracketed_text(step, style) not in seen and are_equivalent(start, step):
            seen.add(_unbracketed_text(step, style))
            shown.append(step)
    if len(shown) > MOST_STEPS:
        shown = [*shown[: MOST_STEPS - 1], shown[-1]]
    return style.show(start, *shown, end) if style.write(start) != style.write(end) else style.show(end)


def _unbracketed_text(node: Node, style: Style) -> str:
    return style.write(node).replace("(", "").replace(")", "")
