"""Draw versions of a question that is understood: propose new numbers until they make the same exercise."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import gcd
from random import Random

from sympy.polys.polyerrors import BasePolynomialError

from pipeline_lib.questions.variants.algebra import likeness, slips, tree
from pipeline_lib.questions.variants.algebra.dice import LEVELS, Dice, Level
from pipeline_lib.questions.variants.algebra.keys import Layout
from pipeline_lib.questions.variants.algebra.radicals import split_radicand
from pipeline_lib.questions.variants.algebra.task import Task
from pipeline_lib.questions.variants.algebra.tree import Formulas, Node, Unsupported
from pipeline_lib.questions.variants.algebra.values import are_equivalent, check_size
from pipeline_lib.questions.variants.algebra.varying import coefficients_in
from pipeline_lib.questions.variants.algebra.wording import Wording
from pipeline_lib.questions.variants.exercise import Version

FAILURES = (Unsupported, ArithmeticError, BasePolynomialError)
"""What is raised where there is no answer, a floating-point spot check overflows, or sympy gives up."""

SHARES_KEPT = (0.0,) * 30 + (0.5,) * 30
"""For each try in turn, the share of the original's numbers that it keeps."""


@dataclass(frozen=True)
class AlgebraExercise:
    """A question, what it asks for, and its answer."""

    wording: Wording
    task: Task
    answer: Formulas
    layout: Layout
    wrong_options: int = 0
    before: str = ""
    """An instruction for a question that has none."""
    after: str = ""
    """A condition that the bank's key takes for granted."""

    def draw(self, rng: Random, difficulty: str) -> Version | None:
        original = self.wording.formulas
        level = LEVELS[difficulty]
        question_traits = likeness.question_traits(original)
        answer_traits = likeness.answer_traits(original, self.answer)
        for share_kept in SHARES_KEPT:
            with suppress(*FAILURES):
                formulas = self.task.propose(original, self.answer, Dice(rng, level, share_kept))
                if not self._is_new(formulas) or not self._fits(formulas, original, level):
                    continue
                if not likeness.is_large_enough(formulas, original, level):
                    continue
                if likeness.question_traits(formulas) != question_traits:
                    continue
                for formula in formulas:
                    check_size(formula)
                answer = self.task.answer(formulas)
                if likeness.answer_traits(formulas, answer) == answer_traits and self._fits(answer, self.answer, level):
                    return self._version(formulas, answer)
        return None

    def solution(self, formulas: Formulas, answer: Formulas) -> str:
        lines = self.task.working(formulas, answer, self.wording.style)
        return "\n".join([*lines, f"Answer: {self.layout.write(answer)}"])

    def _is_new(self, formulas: Formulas) -> bool:
        """Tell whether a formula has changed, or in a question with numbered parts, every one."""
        changes = [new != old for new, old in zip(formulas, self.wording.formulas, strict=True)]
        return all(changes) if self.layout.notation == "parts" else any(changes)

    def _fits(self, new: Formulas, old: Formulas, level: Level) -> bool:
        original = self.wording.formulas
        is_arithmetic = not any(tree.contains(formula, "letter", "root", "power", "fraction") for formula in original)
        return likeness.is_of_a_size(new, old, level, is_arithmetic)

    def _version(self, formulas: Formulas, answer: Formulas) -> Version:
        text = "\n".join(filter(None, [self.before, self.wording.with_formulas(formulas), self.after]))
        wrong_answers = self._wrong_answers(formulas, answer) if self.wrong_options else []
        slips = tuple(map(self.layout.write, wrong_answers))
        return Version(text, self.layout.write(answer), self.solution(formulas, answer), slips)

    def _wrong_answers(self, formulas: Formulas, answer: Formulas) -> list[Formulas]:
        """Return as many wrong answers as the question has wrong options, no two of them equivalent."""
        chosen = [answer]
        for candidate in self._mistakes(formulas, answer):
            if not _is_presentable(candidate, answer):
                continue
            if not any(are_the_same(candidate, other, self.layout.is_ordered) for other in chosen):
                chosen.append(candidate)
            if len(chosen) > self.wrong_options:
                return chosen[1:]
        raise Unsupported("There are too few wrong answers.")

    def _mistakes(self, formulas: Formulas, answer: Formulas) -> Iterator[Formulas]:
        """Yield what likely mistakes lead to, the likeliest first."""
        yield from slips.everywhere(slips.wrong_inequality, answer)
        if self.layout.notation == "pair":
            yield answer[::-1]
        if len(answer) > 1:
            yield from slips.opposites(answer)
        for slip in (slips.misapplied_rule, slips.wrong_sign, slips.dropped_term):
            for misread in slips.everywhere(slip, formulas):
                with suppress(*FAILURES):
                    for formula in misread:
                        check_size(formula)
                    yield self.task.answer(misread)
        yield from slips.everywhere(slips.wrong_sign, answer)
        if tree.letters_of(*formulas) or any(value.kind == "negative" for value in (*answer, *formulas)):
            yield from slips.opposites(answer)
        if len(answer) > 1:
            yield from slips.miscounts(answer)
        yield from slips.everywhere(slips.miscount, answer)


def are_the_same(first: Formulas, second: Formulas, is_ordered: bool) -> bool:
    """Tell whether two answers have the same values, in the same order if that matters."""
    if is_ordered:
        return len(first) == len(second) and all(map(_are_the_same_value, first, second))
    return is_among(first, second) and is_among(second, first)


def is_among(values: Formulas, others: Formulas) -> bool:
    return all(any(_are_the_same_value(value, other) for other in others) for value in values)


def _are_the_same_value(first: Node, second: Node) -> bool:
    if first.kind == "relation":
        return first.text == second.text and are_equivalent(first.parts[1], second.parts[1])
    return are_equivalent(first, second)


def _is_presentable(wrong: Formulas, right: Formulas) -> bool:
    """Tell whether a wrong answer looks enough like the right one that a student cannot rule it out at a glance."""
    if len(wrong) != len(right) or len(set(wrong)) < len(set(right)):
        return False
    kinds = {node.kind for node in tree.walk(*right)} | {"negative"}
    if any(node.kind not in kinds for node in tree.walk(*wrong)):
        return False
    roots = [node.parts for node in tree.walk(*wrong) if node.kind == "root" and node.parts[0].text.isdigit()]
    if any(split_radicand(int(radicand.text), int(index.text))[0] > 1 for radicand, index in roots):
        return False
    fractions = [node.parts for node in tree.walk(*wrong) if node.kind == "fraction"]
    return all(gcd(*coefficients_in(top), *coefficients_in(bottom)) == 1 for top, bottom in fractions)
