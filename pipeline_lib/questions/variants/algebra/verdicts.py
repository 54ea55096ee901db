"""What a bank's key is worth, once the question has been answered."""

from typing import Literal, NamedTuple

from pipeline_lib.questions.variants.algebra import keys, tree, vocabulary
from pipeline_lib.questions.variants.algebra.drawing import AlgebraExercise, are_the_same, is_among
from pipeline_lib.questions.variants.algebra.expressions import is_given_value
from pipeline_lib.questions.variants.algebra.task import Task
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node, Unsupported
from pipeline_lib.questions.variants.algebra.values import value_of
from pipeline_lib.questions.variants.algebra.wording import Wording

Verdict = Literal["reproduced", "contradicted", "doubtful"]
"""A key is doubtful if it is in another form, is rounded or incomplete, or may answer another question."""


class Understanding(NamedTuple):
    exercise: AlgebraExercise
    verdict: Verdict


def answered(wording: Wording, task: Task, key: keys.Key, instruction: str = "") -> AlgebraExercise:
    """Answer the question as the key is written. It gets the `instruction` if it has none of its own."""
    has_instruction = wording.says(*vocabulary.COMMANDS, *vocabulary.FEATURES) or wording.has_blank
    if not has_instruction and wording.words and not any(map(is_given_value, wording.formulas)):
        raise Unsupported("The words are what is left of a longer question.")
    answer = task.answer(wording.formulas)
    if not answer:
        raise Unsupported("There is no solution.")
    return AlgebraExercise(wording, task, answer, key.layout, before="" if has_instruction else instruction)


def verdict_on(key: keys.Key, answer: Formulas) -> Verdict:
    """Contradict a key only if it holds a value that is not in the answer, even rounded."""
    if are_the_same(answer, key.values, key.layout.is_ordered):
        return "reproduced"
    may_be_complex = "i" in tree.letters_of(*key.values)
    wrong_values = [value for value in key.values if not is_among((value,), answer)]
    if may_be_complex or all(any(_is_rounded(value, own) for own in answer) for value in wrong_values):
        return "doubtful"
    return "contradicted"


def _is_rounded(keyed: Node, own: Node) -> bool:
    """Tell whether a keyed number could be an answer that is not whole, cut or rounded to fewer decimal places."""
    if keyed.kind == "relation":
        return keyed.text == own.text and _is_rounded(keyed.parts[1], own.parts[1])
    if tree.unsigned(keyed).kind != "number" or tree.letters_of(own) or tree.unsigned(own).text.isdigit():
        return False
    places = len(tree.unsigned(keyed).text.partition(".")[2])
    return abs(value_of(keyed) - value_of(own)) < 10**-places
