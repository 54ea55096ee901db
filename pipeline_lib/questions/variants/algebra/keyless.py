"""Supply the key of a bare calculation whose bank has none. With no key to check against, the text must be plain."""

from pipeline_lib.questions.variants.algebra import forms, keys, tree, vocabulary
from pipeline_lib.questions.variants.algebra.drawing import AlgebraExercise
from pipeline_lib.questions.variants.algebra.expressions import Rewrite
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node, Unsupported
from pipeline_lib.questions.variants.algebra.values import exact_value
from pipeline_lib.questions.variants.algebra.wording import Wording

LARGEST_POWER_WRITTEN_OUT = 10**7


def keyless_calculation(wording: Wording) -> AlgebraExercise:
    """Answer one calculation, or several numbered ones, or raise `Unsupported` if the text may mean anything else."""
    formulas = wording.formulas
    _check_asks_only_for_results(wording)
    if len(formulas) > 1 and not wording.has_numbered_parts:
        raise Unsupported("It is unclear how the formulas belong together.")
    for formula in formulas:
        wording.check_describes(formula)
        _check_has_one_answer(formula)
    task = Rewrite(_form_for(formulas))
    answer = task.answer(formulas)
    layout = keys.Layout(keys.style_for("", answer, wording.style), notation="parts" if len(formulas) > 1 else "list")
    return AlgebraExercise(wording, task, answer, layout)


def _check_asks_only_for_results(wording: Wording) -> None:
    words = wording.words
    if wording.notes or not vocabulary.CALCULATING.issuperset(words) or wording.says("a what", "what expression"):
        raise Unsupported("The text asks for more than a calculation.")
    if not wording.says(*vocabulary.COMMANDS) and not wording.has_blank:
        raise Unsupported("Nothing says what to do.")
    asks_about_method = wording.says(*vocabulary.METHODS) and not wording.says(*vocabulary.CALCULATE)
    after_what = words[words.index("what") :] if "what" in words else ()
    if (asks_about_method and not wording.has_blank) or not vocabulary.RESULTS.issuperset(after_what):
        raise Unsupported("The text may ask how to calculate.")


def _check_has_one_answer(formula: Node) -> None:
    if tree.contains(formula, "letter", "relation") or tree.unsigned(formula).kind in ("number", "mixed"):
        raise Unsupported("This is not a calculation.")
    value = exact_value(formula)
    if tree.number(value) == formula:
        raise Unsupported("There is nothing to work out.")
    if any(node.kind == "brackets" and node.parts[0].kind == "number" for node in tree.walk(formula)):
        raise Unsupported("A number in brackets may be the number of a part.")
    divides_whole_numbers = tree.contains(formula, "divide") and not tree.contains(formula, "fraction")
    if divides_whole_numbers and not tree.has_decimals(formula) and value.denominator != 1:
        raise Unsupported("A remainder, a decimal or a fraction may be wanted.")
    if (
        tree.has_decimals(formula)
        and not tree.contains(formula, "fraction")
        and forms.as_decimal(formula).kind == "fraction"
    ):
        raise Unsupported("The decimal would have to be rounded.")
    if tree.contains(formula, "power") and max(abs(value.numerator), value.denominator) > LARGEST_POWER_WRITTEN_OUT:
        raise Unsupported("The answer may be wanted as a power.")


def _form_for(formulas: Formulas) -> forms.Form:
    """Answer in the kind of number that the question uses."""
    kinds = {node.kind for node in tree.walk(*formulas)}
    if "mixed" in kinds:
        return forms.as_mixed_number
    return forms.as_decimal if tree.has_decimals(*formulas) and "fraction" not in kinds else forms.as_fraction
