"""Understand a question that asks to solve an equation, an inequality or a pair of equations."""

from pipeline_lib.questions.variants.algebra import forms, keys, solving, tree
from pipeline_lib.questions.variants.algebra.equations import Rearrange, Solve, SolveInequality, SolveSystem
from pipeline_lib.questions.variants.algebra.expressions import subjects_of
from pipeline_lib.questions.variants.algebra.keys import Key
from pipeline_lib.questions.variants.algebra.tree import Unsupported
from pipeline_lib.questions.variants.algebra.verdicts import Understanding, answered, verdict_on
from pipeline_lib.questions.variants.algebra.wording import Wording


def understand_equation(wording: Wording, key_text: str) -> Understanding:
    [equation] = subjects_of(wording.formulas)
    letters = tree.letters_of(equation)
    key = keys.read_list(key_text, wording.style)
    if key.layout.notation == "pair" or not letters:
        raise Unsupported("This is not an equation with a list of solutions.")
    if len(letters) > 1:
        return _understand_rearrangement(wording, key)
    [unknown] = letters
    named = [word for word in wording.words if len(word) == 1 and word not in ("a", "s")]
    if named and unknown not in named and unknown.lower() not in named:
        raise Unsupported("The question asks for another letter.")
    if tree.letters_of(*key.values) or not set(key.layout.names) <= {unknown}:
        raise Unsupported("The key is not a value of the unknown.")
    if "larger" in wording.notes or "greater" in wording.notes:
        raise Unsupported("The solutions are wanted in an order of their own.")
    is_formula = len(wording.formulas) > 1 and not set(tree.letters_of(*wording.formulas)) <= {"x", "y"}
    task = Solve(tree.has_decimals(*key.values), _method(wording), is_formula)
    exercise = answered(wording, task, key, f"Solve for {wording.style.enclose(unknown)}.")
    return Understanding(exercise, verdict_on(key, exercise.answer))


def _method(wording: Wording) -> solving.Method:
    if wording.says("quadratic formula"):
        return "formula"
    if wording.says("completing the square", "complete the square", "square root"):
        return "square"
    return "factors" if wording.says("factoring", "factorisation", "factorization") else "any"


def _understand_rearrangement(wording: Wording, key: Key) -> Understanding:
    """Take only an equation in x and y. One in other letters may be a known formula, whose numbers must stay."""
    names = [name for name in ("x", "y") if wording.says(f"for {name}")]
    is_in_x_and_y = len(wording.formulas) == 1 and tree.letters_of(*wording.formulas) == ("x", "y")
    if not is_in_x_and_y or len(names) != 1 or len(key.values) > 1 or not set(key.layout.names) <= set(names):
        raise Unsupported("This is not an equation in x and y that is solved for one of them.")
    form = forms.one_fraction if tree.unsigned(key.values[0]).kind == "fraction" else forms.expanded
    exercise = answered(wording, Rearrange(names[0], form), key)
    is_reproduced = verdict_on(key, exercise.answer) == "reproduced"
    return Understanding(exercise, "reproduced" if is_reproduced else "doubtful")


def understand_inequality(wording: Wording, key_text: str) -> Understanding:
    letters = tree.letters_of(*wording.formulas)
    if len(wording.formulas) != 1 or len(letters) != 1:
        raise Unsupported("This is not one inequality in one letter.")
    key = keys.read_inequality(key_text, wording.style, tree.letter(*letters))
    instruction = "Solve the inequality."
    if key.layout.notation == "interval":
        instruction += " Write the solution in interval notation."
    exercise = answered(wording, SolveInequality(tree.has_decimals(*key.values)), key, instruction)
    return Understanding(exercise, verdict_on(key, exercise.answer))


def understand_system(wording: Wording, key_text: str) -> Understanding:
    letters = tree.letters_of(*wording.formulas)
    key = keys.read_list(key_text, wording.style)
    is_in_order = key.layout.names == letters or (key.layout.notation == "pair" and not key.layout.names)
    are_two = len(wording.formulas) == len(letters) == len(key.values) == 2
    if not are_two or not is_in_order or tree.letters_of(*key.values):
        raise Unsupported("This is not two equations with a value for each of two letters.")
    exercise = answered(wording, SolveSystem(tree.has_decimals(*key.values)), key, "Solve the system of equations.")
    return Understanding(exercise, verdict_on(key, exercise.answer))
