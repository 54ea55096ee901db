"""Simulate students, for a course that has questions and a tree but too few answers.

Students differ overall, by branch, by concept and in how fast they learn. This is no tracer's own model, so that it
favours none of them. Skills and difficulties are on one scale, on which a skill equal to a question's difficulty gives
about an even chance.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from math import exp, sqrt
from random import Random
from typing import NamedTuple

import polars as pl

from pipeline_lib.concepts.tree import parents_by_id
from pipeline_lib.course.splits import student_folds
from pipeline_lib.course.tables import RESPONSES, Course, conform

_DIFFICULTY_SD = 0.6
_MEAN_ABILITY = -0.4
_ABILITY_SD = 1.0
_APTITUDE_SD = 1.0
_OWN_APTITUDE_WEIGHT = 0.8  # Of the aptitude for a concept itself, against that for the branches above it.
_GAIN_PER_ANSWER = (0.05, 0.35)

# The chance of a right answer rises along a logistic curve, from the guess rate to 0.96.
_GUESS_RATE = 0.08
_CURVE_HEIGHT = 0.88
_DISCRIMINATION = 1.4

# A student practises one concept a day. Each pair gives the least and the most.
_FIRST_MORNING = datetime(2026, 3, 2, 9)
_DAYS = (14, 22)
_MINUTES_UNTIL_START = (0, 360)
_QUESTIONS_PER_DAY = (2, 5)
_SECONDS_PER_ANSWER = (20, 180)


class _Answer(NamedTuple):
    """A row of RESPONSES."""

    student_id: str
    question_id: str
    correct: int
    timestamp: datetime


class _Simulator:
    """A bank with drawn difficulties, on which students are simulated one after another."""

    def __init__(self, rng: Random, concepts: pl.DataFrame, questions: pl.DataFrame) -> None:
        self._rng = rng
        by_concept = questions.group_by("concept_id", maintain_order=True).agg("question_id")
        self._questions_by_concept: dict[str, list[str]] = dict(by_concept.iter_rows())
        self._asked_concepts = list(self._questions_by_concept)
        self._parents = parents_by_id(concepts)
        self._branches = {concept_id: _branches_above(concept_id, self._parents) for concept_id in self._asked_concepts}
        # A concept and a question that have the same id also share a difficulty.
        ids = [*self._asked_concepts, *questions["question_id"]]
        self._difficulty = {key: rng.gauss(0, _DIFFICULTY_SD) for key in ids}

    def answers_of(self, student_id: str) -> Iterator[_Answer]:
        """Draw a new student, and yield their answers in time order."""
        rng = self._rng
        ability = rng.gauss(_MEAN_ABILITY, _ABILITY_SD)
        gain_per_answer = rng.uniform(*_GAIN_PER_ANSWER)
        skills = self._draw_skills(ability)
        for day in range(rng.randint(*_DAYS)):
            concept_id = rng.choice(self._asked_concepts)
            time = _FIRST_MORNING + timedelta(days=day, minutes=rng.randint(*_MINUTES_UNTIL_START))
            available = self._questions_by_concept[concept_id]
            question_count = min(rng.randint(*_QUESTIONS_PER_DAY), len(available))
            for question_id in rng.sample(available, question_count):
                time += timedelta(seconds=rng.randint(*_SECONDS_PER_ANSWER))
                is_right = rng.random() < _chance_right(skills[concept_id], self._difficulty[question_id])
                yield _Answer(student_id, question_id, int(is_right), time)
                skills[concept_id] += gain_per_answer

    def _draw_skills(self, ability: float) -> dict[str, float]:
        """Draw a student's first skill in each concept that has questions."""
        aptitude = {concept_id: self._rng.gauss(0, _APTITUDE_SD) for concept_id in self._parents}
        skills = {}
        for concept_id, branches in self._branches.items():
            # Dividing by the square root gives the sum the same spread at every depth.
            from_branches = sum(aptitude[branch] / sqrt(len(branches)) for branch in branches)
            from_concept = _OWN_APTITUDE_WEIGHT * aptitude[concept_id]
            skills[concept_id] = ability + from_branches + from_concept - self._difficulty[concept_id]
        return skills


def _chance_right(skill: float, difficulty: float) -> float:
    return _GUESS_RATE + _CURVE_HEIGHT / (1 + exp(_DISCRIMINATION * (difficulty - skill)))


def _branches_above(concept_id: str, parents: Mapping[str, str | None]) -> list[str]:
    """List a concept's ancestors from its parent upward, without the root."""
    ancestors = []
    ancestor = parents[concept_id]
    while ancestor is not None:
        ancestors.append(ancestor)
        ancestor = parents[ancestor]
    return ancestors[:-1]


def simulated_answers(rng: Random, concepts: pl.DataFrame, questions: pl.DataFrame, students: int) -> pl.DataFrame:
    """Return the answers of that many students, in RESPONSES' columns. `questions` has a row per question."""
    simulator = _Simulator(rng, concepts, questions)
    answers: list[_Answer] = []
    for number in range(1, students + 1):
        answers += simulator.answers_of(f"sim-{number:03}")
    return pl.DataFrame(answers, list(RESPONSES), orient="row")


def with_simulated_students(module: Course, students: int, seed: int) -> Course:
    """Replace the module's real students with that many simulated ones, who answer its bank questions."""
    answers = simulated_answers(Random(seed), module.concepts, module.bank_questions, students)
    responses = conform(answers, RESPONSES)
    return replace(module, responses=responses, students=student_folds(responses["student_id"], seed), synthetic=True)
