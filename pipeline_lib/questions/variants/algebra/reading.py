"""Read a bank question as bare mathematics: answer it, check its key, and make an exercise of it."""

import re
from typing import NamedTuple

from pipeline_lib.questions.record import Question
from pipeline_lib.questions.variants.algebra.tree import Unsupported
from pipeline_lib.questions.variants.algebra.wording import read_wording
from pipeline_lib.questions.variants.exercise import Exercise

_AMBIGUOUS = re.compile(r"/ *\d+ ?[a-zA-Z(](?![a-z]{2})|\^\d+/\d|\d{1,3},\d{3}")
"""Writing that people mean in two ways: 1/2x, x^1/2, and 4,100 as one number or two."""


class AlgebraReading(NamedTuple):
    answer: str
    """The system's own answer, written as a bank would write it."""
    solution: str
    contradicts_key: bool
    """True only if the task is unambiguous and the bank's key is surely wrong."""
    exercise: Exercise | None
    """None unless the system reproduces the key, or the question has no key and is a bare calculation."""


def read_algebra(question: Question) -> AlgebraReading | None:
    """Return None if the question is not bare mathematics, or is not understood."""
    if question.options and not question.key:
        return None
    try:
        wording = read_wording(question.text)

        # This imports sympy, which takes a second that a bank of word problems need not spend.
        from pipeline_lib.questions.variants.algebra.understanding import understand

        exercise, verdict = understand(wording, question.key, len(question.options))
        solution = exercise.solution(wording.formulas, exercise.answer)
    except (Unsupported, ArithmeticError):
        return None
    return AlgebraReading(
        answer=exercise.layout.write(exercise.answer),
        solution=solution,
        contradicts_key=verdict == "contradicted" and not _AMBIGUOUS.search(f"{question.text} {question.key}"),
        exercise=exercise if verdict == "reproduced" else None,
    )
