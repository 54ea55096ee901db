"""Finding the true equations of arithmetic in prose. The prose is parsed, and never run."""

import re

from pipeline_lib.questions.variants.word_problems.formulas import Formula, apply, constant
from pipeline_lib.questions.variants.word_problems.numerals import IN_DIGITS, is_close

_MOST_TOKENS = 40
_NOT_ARITHMETIC = re.compile(r"<<[^<>]*>>|/ ?(?=[A-Za-z])|(?<=[A-Za-z\d])-(?=[A-Za-z])|\([A-Za-z ]*\)")
_TOKEN = re.compile(rf"{IN_DIGITS}%?|[-+*/()×÷–]|(?<![A-Za-z])[xX](?![A-Za-z])")
_RESULT = re.compile(rf" *[$£€]? *({IN_DIGITS})")
_SPELLINGS = {"x": "*", "X": "*", "×": "*", "÷": "/", "–": "-"}


def equations(prose: str) -> list[Formula]:
    """List the sums that stand before an equals sign and come to the number after it, as formulas of constants."""
    found = []
    for line in _NOT_ARITHMETIC.sub(" ", prose).splitlines():
        sides = line.split("=")
        for left, right in zip(sides, sides[1:], strict=False):
            result = _RESULT.match(right)
            equation = result and _ending_that_gives(left, float(result[1].replace(",", "")))
            if equation:
                found.append(equation)
    return found


def _ending_that_gives(side: str, result: float) -> Formula | None:
    tokens = [_SPELLINGS.get(token, token) for token in _TOKEN.findall(side)][-_MOST_TOKENS:]
    for start in range(len(tokens)):
        remaining = tokens[start:][::-1]
        try:
            formula = _sum(remaining)
        except (ValueError, IndexError):
            continue
        if not remaining:
            return formula if formula.is_step and is_close(formula.value, result) else None
    return None


def _sum(remaining: list[str]) -> Formula:
    """Parse a sum from tokens that are listed last first, and take them off the list."""
    formula = _product(remaining)
    while remaining and remaining[-1] in ("+", "-"):
        formula = apply(remaining.pop(), formula, _product(remaining))
    return formula


def _product(remaining: list[str]) -> Formula:
    formula = _operand(remaining)
    while remaining and remaining[-1] in ("*", "/"):
        formula = apply(remaining.pop(), formula, _operand(remaining))
    return formula


def _operand(remaining: list[str]) -> Formula:
    token = remaining.pop()
    if token == "(":
        formula = _sum(remaining)
        if remaining.pop() != ")":
            raise ValueError("A bracket isn't closed.")
        return formula
    number = constant(float(token.replace(",", "").removesuffix("%")))
    return apply("percent", number) if token.endswith("%") else number
