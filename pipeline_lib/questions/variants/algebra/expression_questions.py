"""Understand a question on expressions. The key shows the form that the answer is wanted in."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from pipeline_lib.questions.variants.algebra import forms, keys, tree, vocabulary
from pipeline_lib.questions.variants.algebra.expressions import CommonFactorOrMultiple, OnePower, Rewrite, subjects_of
from pipeline_lib.questions.variants.algebra.tree import Node, Unsupported
from pipeline_lib.questions.variants.algebra.values import are_equivalent, exact_value
from pipeline_lib.questions.variants.algebra.verdicts import Understanding, answered, verdict_on
from pipeline_lib.questions.variants.algebra.wording import Wording

_FACTORING = ("factor", "factorise", "factorize", "factored", "factoring", "factorisation", "factorization")
_COMMON_FACTOR = ("common factor", "common divisor", "gcf", "gcd", "hcf")
_COMMON_MULTIPLE = ("common multiple", "lcm")
_NOT_FOR_ONE_EXPRESSION = ("complete the", "term", "number of", "least", "multiple", "prime", "factors", "divisor")


def understand_expression(wording: Wording, key_text: str) -> Understanding:
    [subject] = subjects_of(wording.formulas)
    wording.check_describes(subject)
    finds_common_factor = wording.says("greatest", "highest", *_COMMON_FACTOR)
    if wording.says(*_NOT_FOR_ONE_EXPRESSION) or (finds_common_factor and not wording.says("factor the", "factor out")):
        raise Unsupported("The question asks for something other than the expression's value.")
    if wording.says("solve the expression", "solve the following expression"):
        wording = wording.with_word("Solve", "Simplify")
    wording = wording.with_word("equation", "expression")
    key = keys.read_expression(key_text, wording.style)
    [keyed] = key.values
    if len(wording.formulas) == 1 and _is_keyed_as_one_power(subject, keyed):
        exercise = answered(wording, OnePower(), key, "Simplify.")
        exercise = replace(exercise, after="" if wording.says("power") else "Write the answer as a single power.")
        return Understanding(exercise, verdict_on(key, exercise.answer))
    form, is_as_keyed = _form_of_key(_forms_for(subject, wording), subject, keyed)
    exercise = answered(wording, Rewrite(form), key, _instruction(wording, subject, form))
    [own] = exercise.answer
    if _needs_positive_letters(subject) and "assume" not in wording.notes:
        exercise = replace(exercise, after="Assume that every variable is positive.")

    verdict = verdict_on(key, exercise.answer)
    if verdict == "reproduced":
        is_unchanged = set(tree.terms_of(subject)) == set(tree.terms_of(own))
        is_doubtful = is_unchanged or not is_as_keyed
    else:
        # The key may answer a question whose instruction, or whose values for the letters, were cut off.
        lacks_instruction = exercise.before and len(wording.formulas) == 1
        lacks_values = tree.letters_of(own) and not tree.letters_of(keyed)
        has_unit = tree.letters_of(keyed) and not tree.letters_of(own) and tree.contains(keyed, "product")
        reads_otherwise = tree.contains(keyed, "absolute") or are_equivalent(_with_mixed_as_products(subject), keyed)
        is_doubtful = bool(lacks_instruction or lacks_values or has_unit or reads_otherwise)
    return Understanding(exercise, "doubtful" if is_doubtful else verdict)


def understand_common_factor_or_multiple(wording: Wording, key_text: str) -> Understanding:
    is_factor = wording.says(*_COMMON_FACTOR) and wording.says("greatest", "highest", "gcf", "gcd", "hcf")
    is_multiple = wording.says(*_COMMON_MULTIPLE) and wording.says("least", "lowest", "lcm")
    if is_factor == is_multiple or wording.says(*vocabulary.DESCRIBES, "number of"):
        raise Unsupported("It is unclear how the formulas belong together.")
    key = keys.read_expression(key_text, wording.style)
    exercise = answered(wording, CommonFactorOrMultiple(is_factor), key)
    return Understanding(exercise, verdict_on(key, exercise.answer))


def _is_keyed_as_one_power(subject: Node, keyed: Node) -> bool:
    """Tell whether powers of one number are multiplied or divided, and the key is a power of that number."""
    bases = set(tree.numbers_outside_exponents(subject))
    is_plain = not tree.contains(subject, "letter", "sum", "negative") and not tree.has_radicals(subject)
    has_powers = tree.contains(subject, "power") and subject != keyed
    return is_plain and has_powers and keyed.kind == "power" and bases == {keyed.parts[0]}


def _with_mixed_as_products(node: Node) -> Node:
    """Read each mixed number as its whole part times its fraction, which is written the same way."""
    return node._replace(kind="product") if node.kind == "mixed" else tree.with_parts(node, _with_mixed_as_products)


def _forms_for(subject: Node, wording: Wording) -> tuple[forms.Form, ...]:
    """Return the forms that the answer may be wanted in, the likeliest first."""
    if wording.says(*_FACTORING) and not wording.says("simplify"):
        if not tree.letters_of(subject):
            raise Unsupported("Numbers are not factored.")
        return forms.FACTORS[::-1] if wording.says(*_COMMON_FACTOR) else (forms.factored,)
    if tree.has_radicals(subject):
        return (*forms.RADICALS, forms.as_decimal)
    if not tree.letters_of(subject):
        return (forms.as_decimal, *forms.NUMBERS) if tree.has_decimals(subject) else forms.NUMBERS
    may_be_a_fraction = tree.contains(subject, "fraction", "divide") or not tree.contains(subject, "sum")
    fractions = forms.FRACTIONS if may_be_a_fraction else ()
    factors = () if wording.words else forms.FACTORS
    return (forms.expanded, *fractions, *factors)


def _form_of_key(candidates: tuple[forms.Form, ...], subject: Node, key: Node) -> tuple[forms.Form, bool]:
    """Return the form whose answer is written most like the key, and whether it has the key's very symbols."""
    likenesses = {}
    for form in candidates:
        with suppress(Unsupported):
            answer = form(subject)
            likenesses[form] = (_symbols(answer) == _symbols(key), tree.outline(answer) == tree.outline(key))
    if not likenesses:
        raise Unsupported("No form of answer suits the expression.")
    best = max(likenesses, key=likenesses.__getitem__)
    return best, likenesses[best][0]


def _symbols(node: Node) -> Counter[object]:
    """Count a formula's numbers, letters, roots and bars, which tell its form whatever their order and signs."""
    numbers = [exact_value(part) for part in tree.walk(node) if part.kind == "number" and part != tree.ONE]
    others = [(part.kind, part.text) for part in tree.walk(node) if part.kind in ("letter", "root", "absolute")]
    return Counter([*numbers, *others])


def _instruction(wording: Wording, subject: Node, form: forms.Form) -> str:
    """Return the instruction that asks for this form, for a question that is only a formula."""
    if len(wording.formulas) > 1:
        return "Evaluate."
    if form in forms.FACTORS:
        return "Factor completely." if form is forms.factored else "Factor out the greatest common factor."
    if form in forms.NUMBERS and subject.kind != "fraction":
        return "Calculate."
    multiplies = any(node.kind in ("product", "power") and tree.contains(node, "sum") for node in tree.walk(subject))
    return "Expand and simplify." if multiplies and form is forms.expanded else "Simplify."


def _needs_positive_letters(subject: Node) -> bool:
    """Tell whether a letter is under an even root."""
    for node in tree.walk(subject):
        if node.kind in ("root", "power") and tree.letters_of(node):
            size = exact_value(node.parts[1])
            if (size.numerator if node.kind == "root" else size.denominator) % 2 == 0:
                return True
    return False
