"""Reading a bank's word problems, to find those that can be asked with other numbers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pipeline_lib.questions.record import Question
from pipeline_lib.questions.variants.exercise import Exercise
from pipeline_lib.questions.variants.word_problems.answers import Answer, read_answer
from pipeline_lib.questions.variants.word_problems.choosing import Prior, choose
from pipeline_lib.questions.variants.word_problems.cues import GREATEST, LEAST
from pipeline_lib.questions.variants.word_problems.formulas import shape
from pipeline_lib.questions.variants.word_problems.plan import Plan
from pipeline_lib.questions.variants.word_problems.problem import WordProblem
from pipeline_lib.questions.variants.word_problems.retelling import Retelling, prepare_retelling
from pipeline_lib.questions.variants.word_problems.rules import NEEDS_A_RULE, plan_by_rule
from pipeline_lib.questions.variants.word_problems.search import Findings, search
from pipeline_lib.questions.variants.word_problems.soundness import is_plain_prose, is_sound
from pipeline_lib.questions.variants.word_problems.story import Story, read_story
from pipeline_lib.questions.variants.word_problems.worked import plan_from_solution

_USUAL_FAILURE_RATE = 0.1
_WEIGHT_OF_EXPECTATION = 10
_WORDINGS_BEYOND_SEARCH = [
    r"\bratios?\b",  # Rules read those that they can.
    r"\b(doubles|triples|halves)\b|interest\b|\b(each|every) \w+ (after|than)|previous",  # Growth.
    r"\bfree\b|discount of|after that|thereafter|additional (hour|minute|mile|day)",  # Offers and tariffs.
    r"\bitself\b|\b(two|three|both) numbers\b|\b(mixture|solution|alloy)\b",  # Unknowns.
    r"\b(faster|slower|[a-z]+stream|(head|tail)wind|current of|overtakes?|catch(es)? up)\b",  # Relative speeds.
    r"\balone\b|\btake\b.*\btogether|\btogether\b.*\btake\b|\bworking together",  # Shared work.
    r"\bintervals?\b|\bapart\b.*\b(trees|posts|poles)\b|\b(trees|posts|poles)\b.*\bapart\b",  # Fence posts.
    r"\btotal area\b.*\b(length|perimeter)\b",  # Lengths from areas.
    r"(%|percent|\d/\d+) of (the )?(remain\w+|rest|what)\b|(%.*){3}",  # Shares of shares.
    r"handshake|shakes? hands|\b(arrange\w*|orders?)\b.*\bways\b|\bways\b.*\b(arrange|order)",  # Counting.
]
_BEYOND_SEARCH = "|".join(_WORDINGS_BEYOND_SEARCH)
"""Wording that belongs to formulas which the search doesn't hold, so that whatever it finds would fit by chance."""
_ESTIMATING = r"\babout how\b|\bestimat|approximate"


class _Reading(NamedTuple):
    """A sound word problem, with a plan, or with what the search found, or with neither."""

    question: Question
    story: Story
    answer: Answer
    plan: Plan | None = None
    findings: Findings | None = None
    retelling: Retelling | None = None


def read_word_problems(bank: Sequence[Question]) -> dict[str, Exercise]:
    """Make an exercise of each word problem that is understood, under its question's id."""
    readings = [reading for reading in map(_read, bank) if reading]
    priors = _priors(readings)
    exercises: dict[str, Exercise] = {}
    for question, story, answer, plan, findings, retelling in readings:
        if findings and findings.fits:
            plan = choose(story, findings, priors[question.concept_id])
        if plan is None:
            continue
        problem = WordProblem(story, answer, plan, retelling, len(question.options))
        if problem.groups:
            exercises[question.question_id] = problem
    return exercises


def _read(question: Question) -> _Reading | None:
    if not question.key or not is_plain_prose(question.text):
        return None
    story = read_story(question.text)
    answer = read_answer(question.key, story)
    if answer is None or not is_sound(story, answer):
        return None
    if question.solution and "=" in question.solution and not story.says(NEEDS_A_RULE):
        plan = plan_from_solution(story, question.solution, answer)
        retelling = prepare_retelling(story, question.solution, plan.formula) if plan else None
        return _Reading(question, story, answer, plan, retelling=retelling)
    plan = plan_by_rule(story, answer)
    if plan or not _can_be_searched(story, answer):
        return _Reading(question, story, answer, plan)
    return _Reading(question, story, answer, findings=search(story, answer.value))


def _can_be_searched(story: Story, answer: Answer) -> bool:
    seeks_an_extreme = story.asks(f"{GREATEST}|{LEAST}") and story.says(r"\b(same|equal|identical)\b")
    is_beyond = story.says(NEEDS_A_RULE) or story.says(_BEYOND_SEARCH) or story.asks(_ESTIMATING)
    return answer.style.form != "ratio" and not is_beyond and not seeks_an_extreme


def _priors(readings: list[_Reading]) -> dict[str, Prior]:
    """Learn which formulas each concept uses, and how often the search fails on it. A small one leans on the bank."""
    concepts: dict[str, list[_Reading]] = defaultdict(list)
    for reading in readings:
        concepts[reading.question.concept_id].append(reading)
    bank_rate = _failure_rate(readings, _USUAL_FAILURE_RATE)
    priors = {}
    for concept_id, members in concepts.items():
        counts = Counter(name for member in members for name in _likeliest_shapes(member))
        shares = {name: count / (counts.total() + 1) for name, count in counts.items()}
        rate = _failure_rate(members, bank_rate)
        priors[concept_id] = Prior(shares, rate / (1 - rate))
    return priors


def _failure_rate(readings: list[_Reading], expected: float) -> float:
    """Find the share of searches that found no formula, shrunk toward what was expected."""
    failures = [not reading.findings.fits for reading in readings if reading.findings]
    return (sum(failures) + _WEIGHT_OF_EXPECTATION * expected) / (len(failures) + _WEIGHT_OF_EXPECTATION)


def _likeliest_shapes(reading: _Reading) -> list[str]:
    if reading.plan:
        return [shape(reading.plan.formula)]
    fits = reading.findings.fits if reading.findings else []
    least = min((fit.cost for fit in fits), default=0)
    return sorted({shape(fit.formula) for fit in fits if fit.cost == least})
