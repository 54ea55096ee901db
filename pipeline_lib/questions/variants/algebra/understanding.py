"""Work out from a question's formulas and words what it asks for, and hold the answer against the bank's key."""

from dataclasses import replace

from pipeline_lib.questions.variants.algebra import equation_questions, expression_questions, keys, tree, vocabulary
from pipeline_lib.questions.variants.algebra.drawing import FAILURES
from pipeline_lib.questions.variants.algebra.expressions import is_given_value, subjects_of
from pipeline_lib.questions.variants.algebra.features import feature_task
from pipeline_lib.questions.variants.algebra.keyless import keyless_calculation
from pipeline_lib.questions.variants.algebra.tree import Formulas, Unsupported
from pipeline_lib.questions.variants.algebra.verdicts import Understanding, answered, verdict_on
from pipeline_lib.questions.variants.algebra.wording import Wording

_NOT_FOR_SOLUTIONS = (
    *("absolute", "denominator", "difference", "divisor", "factors", "greatest", "highest", "integer", "integers"),
    *("least", "multiple", "number of", "prime", "product", "quotient", "sum", "term"),
)


def understand(wording: Wording, key: str | None, option_count: int) -> Understanding:
    """Return the question as an exercise, and what its key is worth. Raise `Unsupported` if it is not understood."""
    try:
        _check_given_values(wording.formulas)
        if not key:
            return Understanding(keyless_calculation(wording), "reproduced")
        exercise, verdict = _with_key(wording, key)
    except FAILURES as failure:
        raise Unsupported(str(failure)) from failure
    return Understanding(replace(exercise, wrong_options=max(0, option_count - 1)), verdict)


def _check_given_values(formulas: Formulas) -> None:
    given = [formula.parts[0].text for formula in formulas if is_given_value(formula)]
    others = [formula for formula in formulas if not is_given_value(formula)]
    if len(set(given)) < len(given) or not set(given) <= set(tree.letters_of(*others)):
        raise Unsupported("A letter is given two values, or a value that nothing uses.")


def _with_key(wording: Wording, key: str) -> Understanding:
    subjects = subjects_of(wording.formulas)
    signs = [subject.text for subject in subjects if subject.kind == "relation"]
    asks_for_sum = bool(signs) and wording.says("sum of") and wording.says("solutions", "roots")
    completes_square = not signs and wording.says("complete the square")
    if wording.says(*vocabulary.FEATURES) or asks_for_sum or completes_square:
        return _understand_feature(wording, key)
    if not signs and len(subjects) == 1:
        return expression_questions.understand_expression(wording, key)
    if not signs:
        return expression_questions.understand_common_factor_or_multiple(wording, key)
    if len(signs) < len(subjects) or wording.has_blank or wording.says(*_NOT_FOR_SOLUTIONS):
        raise Unsupported("The question asks for something other than a solution.")
    if signs == ["="]:
        return equation_questions.understand_equation(wording, key)
    if signs == ["=", "="]:
        return equation_questions.understand_system(wording, key)
    return equation_questions.understand_inequality(wording, key)


def _understand_feature(wording: Wording, key_text: str) -> Understanding:
    """A feature is asked for in too many ways to be sure of the question, so its key is never contradicted."""
    key = keys.read_list(key_text, wording.style)
    exercise = answered(wording, feature_task(wording, key), key)
    outlines = [sorted(map(tree.outline, values)) for values in (key.values, exercise.answer)]
    is_reproduced = verdict_on(key, exercise.answer) == "reproduced" and outlines[0] == outlines[1]
    return Understanding(exercise, "reproduced" if is_reproduced else "doubtful")
