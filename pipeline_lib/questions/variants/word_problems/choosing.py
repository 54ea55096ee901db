"""Making a plan from the formulas that fit an answer, or declining to."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pipeline_lib.questions.variants.word_problems.formulas import (
    UNEVEN_DIVISIONS,
    Fit,
    Formula,
    Trials,
    shape,
    slots,
    steps,
)
from pipeline_lib.questions.variants.word_problems.numerals import is_whole
from pipeline_lib.questions.variants.word_problems.plan import Plan
from pipeline_lib.questions.variants.word_problems.search import RIVAL_MARGIN, Findings
from pipeline_lib.questions.variants.word_problems.story import Story
from pipeline_lib.questions.variants.word_problems.usage import goes_against_the_wording, oddity

_CLEAR_LEAD = 0.4
"""How much cheaper than any different formula the shown one has to be."""
_CONCEPT_WEIGHT = 1.0
"""The discount for a shape of formula that all of a concept's questions have."""
_MOST_DOUBT = 0.03
"""The highest odds, of a chance fit against a true one, at which a formula is believed."""
_USUAL_COST = 2.0
_RARER_PER_COST = 2.0
"""True formulas are about this many times rarer for each unit that they cost above the usual."""
_PROBES = 3
_NUDGE = 1.37
_SMALL = 12


class Prior(NamedTuple):
    """What a question's concept and bank say about it, before its own numbers are looked at."""

    shares: Mapping[str, float]
    """The share of the concept's questions that have each shape of formula."""
    odds_beyond: float
    """The odds that the true formula is one that the search doesn't hold."""


def choose(story: Story, findings: Findings, prior: Prior) -> Plan | None:
    """Show the likeliest formula and bind the rest to agree with it, unless it may well fit by chance."""
    priced = [Fit(cost + oddity(story, formula), formula) for cost, formula in findings.fits]
    most_cost = min(fit.cost for fit in priced) + RIVAL_MARGIN
    families = _families(story, [fit for fit in priced if fit.cost <= most_cost])
    family, *rivals = sorted(families, key=lambda family: _discounted(family[0], prior))
    best = family[0]
    if not best.formula.is_step or goes_against_the_wording(story, best.formula):
        return None
    if _cancels_a_number(story, best.formula):
        return None
    if any(step.operator in ("gcd", "lcm") for step in steps(best.formula)):
        return None  # These are searched only as rivals. Where the wording calls for one, a rule has found it.
    if rivals and _discounted(rivals[0][0], prior) - _discounted(best, prior) < _CLEAR_LEAD:
        return None
    if _doubt(best, findings, prior) > _MOST_DOUBT:
        return None
    rearrangements = [fit.formula for fit in family[1:] if fit.cost == best.cost and _is_whole_throughout(fit)]
    agreements = [(best.formula, rival[0].formula) for rival in rivals]
    return Plan(best.formula, tuple(rearrangements), tuple(agreements), held=_small_twins(story, best.formula))


def _cancels_a_number(story: Story, formula: Formula) -> bool:
    """Whether a formula only uses a number up, as a + b − b does. Equal numbers change together, as in a variant."""
    if any(step.operator in UNEVEN_DIVISIONS for step in steps(formula)):
        return False  # A small change to a number may rightly leave such a result as it is.
    values = np.array([number.value for number in story.numbers], dtype=float)
    used = np.unique(values[list(slots(formula))])
    each_changed = np.where(values[:, None] == used, _NUDGE * values[:, None], values[:, None])
    with np.errstate(all="ignore"):
        return bool(np.isclose(Trials(each_changed)[formula], formula.value, rtol=1e-12, atol=1e-9).any())


def _small_twins(story: Story, formula: Formula) -> frozenset[int]:
    """Find small numbers that aren't used. One that is equal, and would change with them, may be so by accident."""
    used = slots(formula)
    unused = [operand for operand in story.operands if not operand.parts and operand.slot not in used]
    return frozenset(operand.slot for operand in unused if operand.value <= _SMALL)


def _doubt(fit: Fit, findings: Findings, prior: Prior) -> float:
    """Estimate the odds that the true formula is beyond the search, and that this one fits by chance."""
    reached = sum(cost <= fit.cost for cost in findings.decoy_costs)
    chance_of_a_fit = (reached + 0.5) / (len(findings.decoy_costs) + 1)
    return prior.odds_beyond * chance_of_a_fit * _RARER_PER_COST ** (_discounted(fit, prior) - _USUAL_COST)


def _is_whole_throughout(fit: Fit) -> bool:
    return all(is_whole(step.value) for step in steps(fit.formula))


def _discounted(fit: Fit, prior: Prior) -> float:
    return fit.cost - _CONCEPT_WEIGHT * prior.shares.get(shape(fit.formula), 0.0)


def _families(story: Story, fits: list[Fit]) -> list[list[Fit]]:
    """Group the formulas that are equal whatever the numbers, the most natural of each group first.

    Equal numbers stay equal in a variant, and a 1 stays 1, so the probes keep them so.
    """
    if len(fits) == 1:
        return [fits]
    generator = np.random.default_rng(0)
    probes = {number.value: 6.0 * generator.integers(20, 2000, _PROBES) for number in story.numbers}
    probes[1] = np.ones(_PROBES)
    trials = Trials(np.array([probes[number.value] for number in story.numbers]))
    families: dict[tuple[str, ...], list[Fit]] = {}
    with np.errstate(all="ignore"):
        for fit in sorted(fits, key=lambda fit: (fit.cost, _awkwardness(fit.formula))):
            fingerprint = tuple(f"{value:.8g}" for value in trials[fit.formula])
            families.setdefault(fingerprint, []).append(fit)
    return list(families.values())


def _awkwardness(formula: Formula) -> tuple[int, int, int, int]:
    """Rank ways to write one formula: whole steps, no difference taken away, the story's order, and left to right."""
    worked = steps(formula)
    broken = sum(not is_whole(step.value) for step in worked)
    inverted = sum(step.operator in ("-", "/") and step.parts[1].operator == step.operator for step in worked)
    gaps = sum(max(used) - min(used) + 1 - len(set(used)) for used in map(slots, worked) if used)
    nested = sum(step.parts[1].is_step for step in worked)
    return broken, inverted, gaps, nested
