"""Mark variants of ASDiv's questions by its own formulas: `python -m benchmarks.asdiv BANK FORMULAS --half odd`.

The marker shares no code with the maker of variants. It lines up the numbers of a question and of its variant, puts the
new ones into ASDiv's formula, and works that out. Whatever it can't mark is counted under a reason.
"""

import argparse
import ast
import csv
import math
import operator
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import permutations
from pathlib import Path
from typing import Any

from pipeline_lib.questions.record import Question
from pipeline_lib.questions.variants.making import vary_bank

VARIANTS = 10
ENOUGH_VARIANTS = 3
REPEATED_ADDITION = "the formula is a repeated addition"

SMALL_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"  # noqa: E501
TEN_WORDS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = {word: value for value, word in enumerate(SMALL_WORDS.split())}
WORDS |= {word: 10 * tens for tens, word in enumerate(TEN_WORDS.split(), 2)}
WORD = rf"\b(?:{'|'.join(WORDS)}|hundred|thousand)\b"
DIGITS = r"\d+(?:,\d{3})*(?:\.\d+)?|(?<!\w)\.\d+"
NUMBER = re.compile(rf"{DIGITS}|{WORD}(?:(?:[- ]|(?<=hundred) and ){WORD})*", re.IGNORECASE)
LARGEST_COUNT = 12
CONSTANTS = (16, 24, 25, 30, 31, 52, 60, 100, 180, 360, 365, 1000)
OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
FUNCTIONS: dict[str, Callable[..., int]] = {"GCD": math.gcd, "LCM": math.lcm}

Changes = dict[Fraction, Fraction]
"""Each number of a question, and what stands in its place in a variant."""


class Unmarkable(Exception):
    """The reason why a variant can't be marked."""


def make_variants(bank: Sequence[Question]) -> dict[str, list[tuple[str, str]]]:
    """Give the text and the answer of up to ten variants of each question, as `kt4eqg questions` makes them."""
    made = vary_bank(bank, VARIANTS, seed=0).variants
    return made.select("origin", "text", "answer").rows_by_key("origin")


def value_of(written: str) -> Fraction:
    if not written[0].isalpha():
        return Fraction(written.replace(",", ""))
    total = 0
    for word in re.findall(WORD, written.lower()):
        if word == "hundred":
            total += 99 * (total % 1000) or 100
        elif word == "thousand":
            total = 1000 * (total or 1)
        else:
            total += WORDS[word]
    return Fraction(total)


def answer_value(answer: str) -> Fraction:
    """Read "11 (pizzas)" as 11, and "3:4" or "3/4" as three quarters."""
    first, *rest = map(value_of, re.findall(DIGITS, answer.partition("(")[0]))
    return first / rest[0] if rest else first


def align(original: str, variant: str) -> Changes:
    old = [value_of(number) for number in NUMBER.findall(original)]
    new = [value_of(number) for number in NUMBER.findall(variant)]
    if len(old) != len(new):
        raise Unmarkable("the texts' numbers don't line up")
    changes = dict(zip(old, new, strict=True))
    if len(changes) != len(set(zip(old, new, strict=True))):
        raise Unmarkable("equal numbers became unequal")
    if re.search("%|percent", original):
        changes = {before / 100: after / 100 for before, after in changes.items()} | changes
    return changes


def evaluate(expression: str, changes: Changes, unknowns: Mapping[str, Fraction] | None = None) -> Any:
    """Work out an expression with its numbers changed, by walking its syntax tree."""

    def walk(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return changes.get(Fraction(str(number)), Fraction(str(number)))
            case ast.Name(id=name) if unknowns and name in unknowns:
                return unknowns[name]
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                return Fraction(walk(left) ** evaluate(ast.unparse(right), {})).limit_denominator(10**9)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](walk(left), walk(right))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -walk(operand)
            case ast.Call(func=ast.Name(id=name), args=arguments) if name in FUNCTIONS:
                return Fraction(FUNCTIONS[name](*(int(walk(argument)) for argument in arguments)))
        raise Unmarkable("the formula can't be read")

    explicit = re.sub(r"(?<=[\d)])\s*(?=[a-z(])", "*", expression.strip())
    python = explicit.translate(str.maketrans({"[": "(", "]": ")", "^": "**", ":": "/", "%": "/100"}))
    try:
        return walk(ast.parse(python, mode="eval").body)
    except (SyntaxError, ZeroDivisionError) as error:
        raise Unmarkable("the formula can't be read") from error


def by_arithmetic(formula: str, changes: Changes) -> list[Fraction]:
    """Work through steps such as "35-5=30; 30:5=6:1". Uneven division gives all four that may be asked for."""
    worked = [step.partition("=")[0] for step in formula.split(";") if step.strip()]
    if not re.search(r"\d ?r ?\d", formula):
        *earlier, last = worked
        for step in earlier:
            changes = changes | {evaluate(step, {}): evaluate(step, changes)}
        return [evaluate(last, changes)]
    dividend, _, divisor = worked[0].rpartition("/")
    total = evaluate(dividend, changes)
    size = evaluate(divisor, changes)
    return [total // size, -(-total // size), total % size, -total % size]


def by_proportion(formula: str, changes: Changes) -> list[Fraction]:
    """Solve "9:13=45:65" for each term. One that isn't in the text may be a sum or difference of two that are."""
    derived = {a + sign * b: changes[a] + sign * changes[b] for sign in (-1, 1) for a, b in permutations(changes, 2)}
    a, b, c, d = (evaluate(term, derived | changes) for term in re.split("[:=]", formula))
    return [b * c / d, a * d / c, a * d / b, b * c / a]


def by_proportion_and_step(formula: str, changes: Changes) -> list[Fraction]:
    """Work through "7:2=49:14; 49+14=63", where the proportion's last or third term is the one that was found."""
    proportion, step = formula.split(";")
    terms = [evaluate(term, {}) for term in re.split("[:=]", proportion)]
    solved = dict(zip(terms, by_proportion(proportion, changes), strict=True))
    return by_arithmetic(step, solved | changes)


def by_sequence(formula: str, changes: Changes) -> list[Fraction]:
    """Continue "23, 26, 29, 32" from its first two terms, as far as the formula does."""
    old = [evaluate(term, {}) for term in formula.split(",")]
    first, second = (changes.get(term, term) for term in old[:2])
    if old[2] - old[1] == old[1] - old[0]:
        new = [first + (second - first) * place for place in range(len(old))]
    else:
        new = [first * (second / first) ** place for place in range(len(old))]
    follows = all(changes.get(before, after) == after for before, after in zip(old, new, strict=True))
    return [new[-1] if follows else Fraction(-1)]


def by_equations(formula: str, changes: Changes) -> list[Fraction]:
    """Solve one or two linear equations, such as "x:The number; 2x-12=20", for each unknown."""
    equations = [part.split("=") for part in formula.split(";") if "=" in part]
    letters = sorted(set(re.findall("[a-z]", str(equations))))
    if not len(letters) == len(equations) <= 2 or any(len(sides) != 2 for sides in equations):
        raise Unmarkable("the formula can't be read")

    def coefficients(left: str, right: str) -> list[Fraction]:
        points = [{letter: Fraction(letter == chosen) for letter in letters} for chosen in (*letters, None)]
        *gaps, offset = (evaluate(left, changes, point) - evaluate(right, changes, point) for point in points)
        return [gap - offset for gap in gaps] + [-offset]

    rows = [coefficients(*sides) for sides in equations]
    if len(rows) == 1:
        return [rows[0][1] / rows[0][0]]
    (a, b, e), (c, d, f) = rows
    return [(e * d - b * f) / (a * d - b * c), (a * f - e * c) / (a * d - b * c)]


def outcomes(formula: str, changes: Changes) -> list[Fraction]:
    """List what a formula could be giving as the answer, once its numbers are changed."""
    formula = re.sub(r"\([A-Za-z/ ]+\)", "", formula).strip()
    if re.fullmatch(r"[\d.]+(, ?[\d.]+){2,}", formula):
        return by_sequence(formula, changes)
    if re.search(r"^[A-Za-z]:|[\d*][A-Za-qs-z]\b", formula):
        return by_equations(formula.lower(), changes)
    if re.fullmatch(r"[\d.]+:[\d.]+=[\d.]+:[\d.]+", formula):
        return by_arithmetic(formula, changes) + by_proportion(formula, changes)
    if re.fullmatch(r"[\d.]+:[\d.]+=[\d.]+:[\d.]+;[^;]+", formula):
        return by_proportion_and_step(formula, changes)
    return by_arithmetic(formula, changes)


def skips_a_step(formula: str, changes: Changes) -> bool:
    """Whether plain arithmetic starts from a number that is neither given nor a common constant, as "28-20=8" may."""
    first_step = formula.partition("=")[0]
    if not re.fullmatch(r"[-+*/()\d. ]+", first_step):
        return False
    values = map(value_of, re.findall(DIGITS, first_step))
    return any(value > LARGEST_COUNT and value not in changes and value not in CONSTANTS for value in values)


def is_right(question: Question, formula: str, text: str, answer: str) -> bool:
    if re.match(r"\s*([\d.]+)(\+\1)+=", formula) and len(set(NUMBER.findall(question.text))) > 1:
        raise Unmarkable(REPEATED_ADDITION)
    changes = align(question.text, text)
    if skips_a_step(formula, changes):
        raise Unmarkable("the formula starts from a number that isn't in the text")
    try:
        before = outcomes(formula, {number: number for number in changes})
        after = outcomes(formula, changes)
    except ZeroDivisionError as error:
        raise Unmarkable("the formula divides by zero") from error
    expected = [new for old, new in zip(before, after, strict=True) if old == answer_value(question.key or "")]
    if not expected:
        raise Unmarkable("the formula doesn't give the bank's own answer")
    return any(math.isclose(answer_value(answer), value) for value in expected)


def read_half(path: Path, half: str) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if int(row["question_id"][-1]) % 2 == (half == "odd")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bank", type=Path, help="The folder that holds questions.csv.")
    parser.add_argument("formulas", type=Path, help="A CSV file of question_id and formula.")
    parser.add_argument("--half", choices=("odd", "even"), required=True, help="Which ids to use.")
    parser.add_argument("--show", action="store_true", help="Print a variant of each question that isn't marked right.")
    arguments = parser.parse_args()

    formulas = {row["question_id"]: row["formula"] for row in read_half(arguments.formulas, arguments.half)}
    rows = read_half(arguments.bank / "questions.csv", arguments.half)
    bank = [Question(row["question_id"], row["concept_id"], row["text"], "bank", answer=row["answer"]) for row in rows]
    start = time.process_time()
    variants = make_variants(bank)
    seconds = time.process_time() - start

    marks: Counter[str] = Counter()
    for question in bank:
        formula = formulas[question.question_id]
        examples = {}
        for text, answer in variants.get(question.question_id, []):
            try:
                mark = "right" if is_right(question, formula, text, answer) else "wrong"
            except Unmarkable as reason:
                mark = str(reason)
            marks[mark] += 1
            examples[mark] = f"{text} {answer}"
        for mark, example in examples.items():
            if arguments.show and mark != "right":
                print(f"{question.question_id}, {mark}: {formula}\n  {example}")

    covered = sum(len(made) >= ENOUGH_VARIANTS for made in variants.values())
    right = marks.pop("right", 0)
    marked = right + marks.pop("wrong", 0)
    print(f"{covered} of {len(bank)} questions ({covered / len(bank):.1%}) have {ENOUGH_VARIANTS} variants or more.")
    print(f"{marked + marks.total()} variants took {seconds:.1f} s.")
    print(f"{right} of {marked} marked variants ({right / max(marked, 1):.2%}) are right.")
    for mark, count in marks.most_common():
        print(f"{count} not marked: {mark}.")
    doubtful = marks.total() - marks[REPEATED_ADDITION]
    print(f"Were all those wrong, but for repeated additions, {right / max(marked + doubtful, 1):.2%} would be right.")


if __name__ == "__main__":
    main()
