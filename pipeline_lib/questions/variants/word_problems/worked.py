"""Recovering a formula from a worked solution in prose, such as "She sold 48/2 = 24 clips in May."

Each number in an equation is traced by its value: to the story, to an earlier result, or to a constant. Where a value
could have come from two places, new numbers have to keep those equal. Where it could be a constant, it has to stay.
"""

import math
import re
from collections import Counter
from itertools import islice, permutations

from pipeline_lib.questions.variants.word_problems.answers import Answer
from pipeline_lib.questions.variants.word_problems.cues import implied_constants
from pipeline_lib.questions.variants.word_problems.equations import equations
from pipeline_lib.questions.variants.word_problems.fixed import is_label
from pipeline_lib.questions.variants.word_problems.formulas import Formula, constant, nodes
from pipeline_lib.questions.variants.word_problems.numerals import LARGEST_VALUE, as_fraction, is_close, is_whole, key
from pipeline_lib.questions.variants.word_problems.plan import Plan
from pipeline_lib.questions.variants.word_problems.story import Story

_LONGEST_SOLUTION = 2000
_MOST_EQUATIONS = 9
_MOST_NODES = 100
_LARGEST_COUNT = 7
"""A solution may bring in a number up to this by counting, say, the people in the story."""
_CONVERSIONS = (10, 12, 16, 24, 30, 52, 60, 100, 365, 1000)
_ALGEBRA = re.compile(r"\b[Ll]et\b(?!'s)|\d[a-wyz]\b(?<![mgsl])|(?:^|[=+*/(-]) ?[a-z] ?[=+*)-]", re.MULTILINE)
_JUDGEMENT = re.compile(r"\bround(ed|ing|s)? (up|down|to|off)|remainder|approximately|[<>≈]")


def plan_from_solution(story: Story, solution: str, answer: Answer) -> Plan | None:
    """Trace a solution, or return None unless it leads from all of the story's numbers to the answer."""
    if len(solution) > _LONGEST_SOLUTION or _ALGEBRA.search(solution) or _JUDGEMENT.search(solution):
        return None
    worked = equations(solution)
    if not 0 < len(worked) <= _MOST_EQUATIONS or not is_close(worked[-1].value, answer.value):
        return None
    tracer = _Tracer(story)
    results = [tracer.add(equation) for equation in worked]
    if not all(map(_is_manageable, results)) or not tracer.explains_everything(results):
        return None
    return Plan(results[-1], agreements=tuple(tracer.agreements()))


def _is_manageable(formula: Formula) -> bool:
    """Whether a formula and its values are modest in size, and none negative. Reused results can make it huge."""
    first_nodes = list(islice(nodes(formula), _MOST_NODES))
    return len(first_nodes) < _MOST_NODES and all(0 <= node.value <= LARGEST_VALUE for node in first_nodes)


def _forms_of_share(share: float) -> list[float]:
    """List the numbers in which a solution may write a share of the story: 25% as 25, 0.25, 0.75, 1/4 and so on."""
    fraction = as_fraction(share)
    forms = [share, 1 - share, 1 + share, fraction.numerator, fraction.denominator]
    forms += [fraction.denominator - fraction.numerator, 100 * share, 100 - 100 * share, 100 + 100 * share]
    return [key(form) for form in forms]


class _Tracer:
    """Follows a solution's equations in order, and notes where each of their numbers could have come from."""

    def __init__(self, story: Story) -> None:
        self.story = story
        self.sources: dict[float, list[Formula]] = {}
        """Where each value could have come from, earliest first."""
        self.uses: Counter[float] = Counter()
        self._world_constants = [1.0, *implied_constants(story)]
        self.constants = set(map(key, self._world_constants))
        self.shares: list[list[float]] = []
        """For each percentage, fraction or term of the story, the forms that it may take. These never change."""
        self.strangers: list[float] = []
        """Values that the solution brings in without saying where from."""
        for operand in story.operands:
            if operand.parts or story.numbers[operand.slot].role == "term":
                forms = _forms_of_share(operand.value) if operand.parts or operand.value < 1 else []
                self.shares.append([key(operand.value), *forms, *(key(part.value) for part in operand.parts)])
                self.constants.update(self.shares[-1])
            else:
                self.sources.setdefault(key(operand.value), []).append(operand)
        if story.says("%|percent"):
            self.constants.update((100.0, 0.01))
        if story.says(r"nickel|dime|quarter|penn(y|ies)"):
            self.constants.update((0.01, 0.05, 0.1, 0.25))

    def add(self, equation: Formula) -> Formula:
        """Trace an equation's numbers, and offer its result to later equations."""
        result = self._traced(equation)
        self.sources.setdefault(key(result.value), []).append(result)
        return result

    def _traced(self, formula: Formula) -> Formula:
        if formula.operator == "/" and self._is_share(formula):
            self.uses[key(formula.value)] += 1
            return formula._replace(operator="fraction")
        if formula.operator == "percent":
            self.uses[key(formula.value)] += 1
            if key(formula.value) not in self.constants:
                self.strangers.append(key(formula.value))
            return formula
        if formula.parts:
            return formula._replace(parts=tuple(map(self._traced, formula.parts)))
        value = key(formula.value)
        self.uses[value] += 1
        if value in self.sources:
            return self.sources[value][-1]
        if value not in self.constants:
            self.strangers.append(value)
        return formula

    def _is_share(self, quotient: Formula) -> bool:
        """Whether a division, such as 3/4 or 25/100, only spells out one of the story's shares."""
        is_plain = all(part.operator == "constant" and key(part.value) in self.constants for part in quotient.parts)
        return is_plain and quotient.value < 1 and any(key(quotient.value) in forms for forms in self.shares)

    def explains_everything(self, results: list[Formula]) -> bool:
        """Whether every number of the story and every result is used, and little else is."""
        if not all(value <= _LARGEST_COUNT and is_whole(value) for value in self.strangers):
            return False
        if not all(self.uses[key(result.value)] for result in results[:-1]):
            return False
        if not all(any(self.uses[form] for form in forms if form != 1) for forms in self.shares):
            return False
        for value, sources in self.sources.items():
            given = [self.story.numbers[source.slot] for source in sources if source.operator == "number"]
            is_needed = any(not is_label(self.story, number) for number in given) and value not in (1, 2)
            if is_needed and not self.uses[value]:
                return False
        return True

    def agreements(self) -> list[tuple[Formula, Formula]]:
        """Pair up whatever the solution's numbers can't tell apart."""
        pairs = []
        for value, sources in self.sources.items():
            if not self.uses[value]:
                continue
            pairs += [(sources[0], other) for other in sources[1:]]
            if self._may_be_a_constant(value):
                pairs.append((sources[0], constant(value)))
        return pairs + self._hidden_steps()

    def _may_be_a_constant(self, value: float) -> bool:
        """Whether a value that has a source may also be there for another reason, as a 2 for doubling always may."""
        is_common = (is_whole(value) and value <= _LARGEST_COUNT) or value in _CONVERSIONS
        is_overused = self.uses[value] > len(self.sources[value])
        return value == 2 or value in self.constants or value in self.strangers or (is_common and is_overused)

    def _hidden_steps(self) -> list[tuple[Formula, Formula]]:
        """Bind whatever a stranger could have been worked out from, in the solver's head, to go on giving it."""
        known = [sources[0] for sources in self.sources.values()] + [constant(value) for value in self._world_constants]
        known += [operand for operand in self.story.operands if operand.parts or operand.value < 1]
        pairs = []
        for left, right in permutations(known, 2) if self.strangers else ():
            values = {"+": left.value + right.value, "-": left.value - right.value, "*": left.value * right.value}
            values["/"] = left.value / right.value if right.value else math.inf
            for operator, value in values.items():
                if key(value) in self.strangers:
                    pairs.append((Formula(operator, value, (left, right)), constant(value)))
        return pairs
