"""The wrong answers that likely mistakes lead to."""

from collections.abc import Iterator

from pipeline_lib.questions.variants.word_problems.answers import Answer
from pipeline_lib.questions.variants.word_problems.formulas import Formula, steps
from pipeline_lib.questions.variants.word_problems.numerals import as_fraction, decimal_places, is_close, is_whole
from pipeline_lib.questions.variants.word_problems.working import Values

_MOST_SLIPS = 8
_FARTHEST = 20
"""Nobody would choose an answer this many times too large or too small."""


def slips(answer: Answer, formula: Formula, values: Values) -> tuple[str, ...]:
    """List wrong answers, the likeliest first, that are written as tidily as the right one and all differ."""
    right = values[formula]
    kept: list[float] = []
    for value in _mistakes(answer, formula, values):
        is_new = not any(is_close(value, other) for other in (right, *kept))
        if is_new and _looks_like_an_answer(value, right, answer):
            kept.append(value)
    return tuple(answer.write(value) for value in kept[:_MOST_SLIPS])


def _mistakes(answer: Answer, formula: Formula, values: Values) -> Iterator[float]:
    right = values[formula]
    parts = [values[part] for part in formula.parts]
    if formula.operator == "round":
        yield from (right + parts[1], right - parts[1], parts[0], right + 2 * parts[1], right - 2 * parts[1])
    elif formula.operator == "digit":
        yield from (int(digit) for digit in str(int(parts[0])))
    elif formula.operator in ("greatest", "least", "median"):
        yield from parts
    elif len(parts) == 2:
        yield from _with_another_operation(formula.operator, *parts)
    yield from (values[step] for step in reversed(steps(formula)))  # Stopping early.
    if len(parts) > 2 and formula.operator == "+":
        yield right - parts[-1]
    unit = _unit(answer, right)
    for count in (1, -1, 10, -10, 2, -2, 3, -3, 4, 5, 6, 7, 8):  # Miscounting, or a lost carry.
        yield right + count * unit


def _with_another_operation(operator: str, left: float, right: float) -> list[float]:
    total = left + right
    difference = abs(left - right)
    whole, rest = divmod(left, right) if right else (0, 0)
    others = {
        "+": [difference],
        "-": [total],
        "*": [total, left * right - left, left * right + left],
        "/": [difference, left * right],
        "ratio": [right / left, left / total] if left else [],
        "floor": [whole + 1, rest],
        "ceiling": [whole, rest],
        "remainder": [whole, right - rest],
        "shortfall": [rest, whole],
        "gcd": [min(left, right), difference],
        "lcm": [left * right, total, max(left, right)],
    }
    return others.get(operator, [])


def _unit(answer: Answer, right: float) -> float:
    """Find the smallest step by which an answer of this kind could be out."""
    if answer.style.form == "clock":
        return 5
    if answer.style.form == "percent":
        return 0.05
    if answer.style.form in ("fraction", "ratio"):
        return 1 / as_fraction(right).denominator
    zeros = len(str(round(right))) - len(str(round(right)).rstrip("0"))
    if is_whole(right) and right >= 100:
        return 10 ** min(zeros, len(str(round(right))) - 2)
    return 10.0 ** -(decimal_places(right) or 0)


def _looks_like_an_answer(value: float, right: float, answer: Answer) -> bool:
    if not right / _FARTHEST < value < right * _FARTHEST:
        return False
    if answer.style.form in ("fraction", "ratio"):
        return True
    if answer.style.form == "clock":
        return is_whole(value) and value >= 60 and (value < 13 * 60) == (right < 13 * 60) and value < 24 * 60
    if is_close(value, 1) and any(letter.isalpha() for letter in answer.after):
        return False  # "1 apples".
    places = decimal_places(value)
    return places is not None and places <= max(decimal_places(right) or 0, 2 * (answer.style.form == "percent"))
