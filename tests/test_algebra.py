"""Variants of bare mathematics, held against sympy's own parser and solver, which the code under test does not use."""

import re
import subprocess
import sys
import time
from random import Random

import pytest
import sympy
from sympy.parsing.sympy_parser import implicit_multiplication, parse_expr, standard_transformations

from pipeline_lib.questions.record import Question
from pipeline_lib.questions.variants.algebra.reading import read_algebra

DIFFICULTIES = ("easy", "medium", "hard")
LETTERS = {name: sympy.Symbol(name, real=True) for name in "abcdefghijklmnopqrstuvwxyz"}


def read(text, key=None, options=()):
    return read_algebra(Question("q", "concept", text, "bank", tuple(options), key))


def versions(text, key=None, options=(), count=4):
    exercise = read(text, key, options).exercise
    rng = Random(0)
    drawn = [exercise.draw(rng, difficulty) for difficulty in DIFFICULTIES for _ in range(count)]
    found = [version for version in drawn if version]
    assert len({version.text for version in found}) >= min(3, count)
    return found


def formulas(text):
    return re.findall(r"\$(.+?)\$", text)


def oracle(latex):
    """Read the LaTeX that the tests' own questions lead to."""
    source = re.sub(r"\\left|\\right", "", latex)
    source = re.sub(r"\\times|\\cdot", "*", source).replace(r"\div", "/")
    source = re.sub(r"(\d+)\\frac\{(\d+)\}\{(\d+)\}", r"(\1+\2/\3)", source)
    while "{" in source:
        source = re.sub(r"\^\{([^{}]*)\}", r"^(\1)", source)
        source = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", source)
        source = re.sub(r"\\sqrt\{([^{}]*)\}", r"((\1)^(1/2))", source)
        source = re.sub(r"\\sqrt\[(\d+)\]\{([^{}]*)\}", r"(R(\2,\1))", source)
    source = re.sub(r"([a-z])", r" \1 ", source).replace("^", "**")
    names = LETTERS | {"R": sympy.real_root}
    expression = parse_expr(source, names, (*standard_transformations, implicit_multiplication))
    return sympy.nsimplify(expression, rational=True) if "." in source else expression


def are_equal(first, second):
    difference = first - second
    symbols = difference.free_symbols
    points = [{symbol: sympy.Rational(3 * ord(symbol.name) + 7, below) for symbol in symbols} for below in (97, 251)]
    return all(abs(difference.subs(point).evalf(40)) < 1e-25 for point in points)


def one_side(equation):
    left, right = equation.split("=")
    return oracle(left) - oracle(right)


EXPRESSIONS = [
    (r"Calculate $18-2 \times 7$.", "$4$"),
    (r"$\frac{5}{6}-\frac{3}{10}$", r"$\frac{8}{15}$"),
    (r"Work out $2\frac{2}{3}+4\frac{3}{5}$.", r"$7\frac{4}{15}$"),
    (r"Calculate $3.6 \times 0.4$.", "$1.44$"),
    (r"Expand $(2t+7)(t-3)$.", "$2t^2+t-21$"),
    (r"Simplify $7k+4-3(k-5)$.", "$4k+19$"),
    (r"Simplify $(3a^4b)^2 \cdot 5a^7$.", "$45a^{15}b^2$"),
    (r"Simplify $\frac{7^9}{7^4}$.", "$7^5$"),
    (r"Factor $3t^2+17t+10$.", "$(3t+2)(t+5)$"),
    (r"Factor $27t^3+8$.", "$(3t+2)(9t^2-6t+4)$"),
    (r"Simplify $\frac{t^2-49}{t^2+9t+14}$.", r"$\frac{t-7}{t+2}$"),
    (r"Add: $\frac{3}{t+2}+\frac{5}{t-7}$", r"$\frac{8t-11}{(t+2)(t-7)}$"),
    (r"Simplify $\sqrt{98t^5}$.", r"$7t^2\sqrt{2t}$"),
    (r"Simplify $\sqrt{45}-\sqrt{20}$.", r"$\sqrt{5}$"),
    (r"Simplify $\sqrt[3]{-54}$.", r"$-3\sqrt[3]{2}$"),
]


@pytest.mark.parametrize(("text", "key"), EXPRESSIONS)
def test_the_answer_and_every_step_equal_the_expression(text, key):
    for version in versions(text, key, count=2):
        expression = oracle(formulas(version.text)[0])
        steps = [step for chain in formulas(version.solution) for step in chain.split("=")]
        assert all(are_equal(expression, oracle(step)) for step in steps)
        assert version.solution.endswith(version.answer)


@pytest.mark.parametrize(("text", "key"), EXPRESSIONS)
def test_nothing_is_written_that_a_teacher_would_not_write(text, key):
    untidy = re.compile(r"(?<![\d.])[01][a-z]|[+-] *-|\^\{?[01](?!\d)|\\frac\{(\d+)\}\{\1\}|\}\{[01]\}")
    assert not any(untidy.search(version.text + version.answer) for version in versions(text, key))


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("$7t-4=2t+11$", "$3$"),
        (r"Solve $\frac{t}{3}+\frac{1}{2}=\frac{5}{4}$.", r"$t=\frac{9}{4}$"),
        ("Solve $t^2+4t-21=0$.", "$-7$ or $3$"),
        ("Solve $(t-4)^2=12$.", r"$4\pm 2\sqrt{3}$"),
        (r"Solve $\frac{6}{t+4}=\frac{2}{t-2}$.", "$5$"),
        (r"Solve $\sqrt{3t+10}=t$.", "$5$"),
    ],
)
def test_an_equations_answer_is_all_its_solutions_and_no_extraneous_one(text, key):
    for version in versions(text, key, count=2):
        solutions = sympy.solve(one_side(formulas(version.text)[-1]))
        answers = [oracle(answer.removeprefix("t=")) for answer in formulas(version.answer)]
        assert set(map(sympy.expand, answers)) == set(map(sympy.expand, solutions))


def test_a_proposal_with_no_solution_is_passed_over():
    assert all(version.answer for version in versions(r"Solve $\sqrt{2t+5}+4=7$.", "$2$", count=20))


def test_a_systems_answer_satisfies_both_equations():
    for version in versions("Solve the system $3x+2y=16$, $5x-y=5$.", "$(2, 5)$"):
        x, y = map(int, re.findall(r"-?\d+", version.answer))
        at = {LETTERS["x"]: x, LETTERS["y"]: y}
        assert [one_side(equation).subs(at) for equation in formulas(version.text)] == [0, 0]


def test_an_inequality_turns_round_when_it_is_divided_by_a_negative_number():
    for version in versions("Solve $5-3t>17$.", "$t<-4$"):
        left, right = formulas(version.text)[0].split(">")
        end = int(version.answer.strip("$").removeprefix("t<"))
        assert sympy.solve(oracle(left) > oracle(right)) == (LETTERS["t"] < end)


def test_given_values_are_put_in():
    for version in versions("Evaluate $3a^2-b$ when $a=-2$ and $b=7$.", "$5$"):
        expression, *given = formulas(version.text)
        at = {LETTERS[value[0]]: int(value[2:]) for value in given}
        assert oracle(expression).subs(at) == int(version.answer.strip("$"))


def test_a_common_factor_stays_above_one():
    for version in versions("Find the greatest common factor of $42$ and $70$.", "14"):
        assert int(version.answer) == sympy.gcd(*map(int, formulas(version.text))) > 1


def test_a_slope_and_an_intercept_lie_on_the_line():
    x, y = LETTERS["x"], LETTERS["y"]
    for version in versions("What is the slope of the line $6x+2y=5$?", "-3"):
        assert sympy.solve(one_side(formulas(version.text)[0]), y)[0].diff(x) == int(version.answer)
    for version in versions("Find the x-intercept of $y=4x-12$.", "3"):
        assert one_side(formulas(version.text)[0]).subs({x: int(version.answer), y: 0}) == 0


@pytest.mark.parametrize(
    ("text", "key", "pattern"),
    [
        ("Factor $4t^2+28t+49$.", "$(2t+7)^2$", r"\$\(\d+t\+\d+\)\^2\$"),
        ("Factor $t^2-81$.", "$(t-9)(t+9)$", r"\$\(t\+(\d+)\)\(t-\1\)\$"),
        (r"Simplify $\sqrt{175}$.", r"$5\sqrt{7}$", r"\$\d+\\sqrt\{\d+\}\$"),
        ("6t + 5 = 47", "t = 7", r"t = \d+"),
        ("What is 91 ÷ 7?", "13", r"\d+"),
        ("63 - 28 = ?", "35", r"\d+"),
    ],
)
def test_the_kind_of_answer_is_kept(text, key, pattern):
    assert all(re.fullmatch(pattern, version.answer) for version in versions(text, key))


def test_a_fraction_still_cancels():
    for version in versions("Simplify 21/35.", "3/5"):
        assert sympy.gcd(*map(int, re.findall(r"\d+", version.text))) > 1


def test_a_calculation_keeps_its_shortcut():
    assert all(version.answer.endswith("00") for version in versions(r"Calculate $37 \times 58+37 \times 42$."))


def test_hard_versions_have_larger_numbers_than_easy_ones():
    exercise = read("What is 46 + 37?", "83").exercise
    rng = Random(0)
    easy, hard = ([int(exercise.draw(rng, level).answer) for _ in range(10)] for level in ("easy", "hard"))
    assert max(easy) < 83 < min(hard)


@pytest.mark.parametrize(
    ("text", "key", "instruction"),
    [
        ("$4t+9=t$", "$-3$", "Solve for $t$."),
        ("$t+6+15$", "$t+21$", "Simplify."),
        ("$t^2+7t+10$", "$(t+2)(t+5)$", "Factor completely."),
    ],
)
def test_a_lone_formula_gets_the_instruction_that_its_key_shows(text, key, instruction):
    assert all(version.text.startswith(instruction + "\n") for version in versions(text, key))


def test_a_formula_printed_twice_changes_in_both_places_and_an_example_does_not():
    note = "(Give your answer with the larger value first, eg. $(x+4)(x+3)$)"
    for version in versions(f"Factor $t^2+9t+14$ {note}\n$t^2+9t+14$", "$(t+7)(t+2)$"):
        first, _, second = formulas(version.text)
        assert first == second != "t^2+9t+14"
        assert note in version.text


def test_a_known_formula_keeps_its_own_numbers():
    for version in versions("Use the formula $P=2L+2W$. Solve for $L$ when $P=46$ and $W=9$.", "$14$"):
        assert "$P=2L+2W$" in version.text


@pytest.mark.parametrize(("text", "key"), EXPRESSIONS)
def test_slips_are_wrong_and_differ(text, key):
    for version in versions(text, "A", [key, "b", "c", "d"], count=1):
        values = [oracle(formulas(option)[0]) for option in (version.answer, *version.slips)]
        assert len(values) == 4
        assert not any(are_equal(value, other) for index, value in enumerate(values) for other in values[:index])


@pytest.mark.parametrize(
    ("text", "key", "own"),
    [
        ("What is 9 + 6 × 2?", "30", "21"),
        ("Expand 4(t - 7).", "4t - 7", "4t - 28"),
        ("3t + 1 = 22", "8", "7"),
        ("Solve -2t < 14.", "t < -7", "t > -7"),
        (r"Solve $\sqrt{t+12}=t$.", "-3, 4", "4"),
    ],
)
def test_a_wrong_key_is_flagged_and_makes_no_exercise(text, key, own):
    reading = read(text, key)
    assert (reading.answer, reading.contradicts_key, reading.exercise) == (own, True, None)


def test_a_wrong_option_is_flagged():
    assert read("What is 8 × 7?", "B", ["56", "54"]).contradicts_key
    assert not read("What is 8 × 7?", "A", ["56", "54"]).contradicts_key


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("What is 20 ÷ 3?", "6.67"),
        ("23 ÷ 4 = ?", "5 r 3"),
        ("Solve t^2 = 64.", "8"),
        ("Simplify 18/24.", "9/12"),
        ("$6+9$", "$-15$"),
        ("Evaluate $5t+2$.", "17"),
        ("Find the square of $5^2$.", "625"),
        ("What is the exponent in $4^3$?", "3"),
        ("Multiply (1+i)(3-i).", "4+2i"),
        ("Simplify 3m + 40cm.", "340cm"),
        ("What is 1/2x when x = 5?", "0.1"),
        (r"Simplify $\sqrt{t^6}$.", "$|t^3|$"),
        (r"Write with a rational exponent: $\sqrt[3]{7t}$", r"$(7t)^{\frac{1}{3}}$"),
    ],
)
def test_a_key_that_may_be_right_is_neither_flagged_nor_used(text, key):
    reading = read(text, key)
    assert reading is None or (not reading.contradicts_key and reading.exercise is None)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("8 + 6 = ?", "14"),
        ("What is 2/3 ÷ 4/9?", "3/2"),
        (r"Calculate: (2) $$7.25 - 1.5 =$$.", "5.75"),
        (r"Calculate: (1) $$14 \times 11 =$$ (2) $$96 \div 8 =$$", "(1) 154 (2) 12"),
        (r"What is \(\frac{1}{4}+\frac{1}{6}\)?", r"\(\frac{5}{12}\)"),
    ],
)
def test_a_bare_calculation_gets_a_key(text, answer):
    assert read(text).answer == answer


@pytest.mark.parametrize(
    "text",
    [
        "Estimate 48 × 21.",
        "What is 29 ÷ 4?",
        r"Calculate $2+4+6+\cdots+40$.",
        r"If $a*b=a+2b$, what is $3*4$?",
        "What is the first operation in 2 + 5 × 6?",
        r"Calculate: \( (2) 14 \times 6 = \)",
        "What is 8 ÷ 2(1 + 3)?",
        "What is $4 + $7?",
        "14-18",
        "Simplify 2t + 5t.",
        "Sam has 4 pens and buys 3 more. How many pens has he now?",
        "计算 3 + 4 的相反数",
    ],
)
def test_anything_else_gets_no_key(text):
    assert read(text) is None


@pytest.mark.parametrize(
    "formula",
    [
        "9^{9^{9}}",
        "(x+y+z)^{500}",
        "((((99^{99})^{99})^{99})^{99})",
        "(" * 10_000 + "1+1" + ")" * 10_000,
        "(" * 70 + "1+1" + ")" * 70,
        r"\sqrt{" + "7" * 80 + "}",
        r"\sqrt{999999999989 \times 999999999961}",
        "1000000!",
        r"\frac{1}{0}",
        "__import__('os').getcwd()",
    ],
    ids=range(10),
)
def test_what_is_too_large_or_is_not_mathematics_is_refused_quickly(formula):
    read("1 + 1 = ?")
    start = time.process_time()
    assert read(f"Simplify ${formula}$.", "1") is None
    assert read("Simplify $2+3$.", f"${formula}$") is None
    assert time.process_time() - start < 0.2


def test_no_text_raises():
    symbols = [*"0123456789xxyy++--==()()^/|.,<{}", "×", "÷", r"\frac{3}{x}", r"\sqrt{x}", r"\sqrt", "^2", "$", " "]
    rng = Random(0)
    for _ in range(3000):
        formula, key = ("".join(rng.choices(symbols, k=rng.randint(1, length))) for length in (9, 3))
        reading = read(f"{rng.choice(['Solve', 'Simplify', 'Factor', ''])} {formula}", rng.choice([key, None]))
        if reading and reading.exercise:
            reading.exercise.draw(rng, "medium")


def test_versions_depend_only_on_the_seed_and_prose_does_not_import_sympy():
    script = """
import sys
from random import Random
from pipeline_lib.questions.record import Question
from pipeline_lib.questions.variants.algebra.reading import read_algebra
assert read_algebra(Question("q", "c", "Sam has 4 pens and buys 3 more.", "bank", answer="7")) is None
assert "sympy" not in sys.modules
reading = read_algebra(Question("q", "c", "Factor 6a^2 + 19ab + 10b^2.", "bank", answer="(2a + 5b)(3a + 2b)"))
print(reading.exercise.draw(Random(5), "hard"))
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    here = read("Factor 6a^2 + 19ab + 10b^2.", "(2a + 5b)(3a + 2b)").exercise.draw(Random(5), "hard")
    assert here is not None
    assert printed.strip() == str(here)
