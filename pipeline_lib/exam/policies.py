"""Every policy under two simulations: the paper's, and one whose students really learn and can be wrong."""

from typing import Any, NamedTuple

import numpy as np

from pipeline_lib.audit.intervals import Interval
from pipeline_lib.exam.settings import ExamSettings
from pipeline_lib.exam.simulation import ExamSimulation
from pipeline_lib.tracers.log import Floats
from pipeline_lib.tutor.policies import POLICIES, Policy, objective, random

_RUNS = 3
_STUDENT_STREAM = 0
_POLICY_STREAM = 1


class Learners(NamedTuple):
    """Simulated students, as BKT has them. The tutor never sees any of this."""

    known: Floats
    """[histories, nodes]: the probability that a concept is known at the start."""
    learn: Floats
    """[nodes]: the probability that one question teaches the concept."""
    guess: Floats
    """[nodes]: the probability of a right answer without knowing the concept."""
    slip: Floats
    """[nodes]: the probability of a wrong answer despite knowing it."""


class AlwaysRightResult(NamedTuple):
    """A policy's result under the paper's simulation, in which every answer is right and the tracer marks the exam."""

    score: float
    objective: float
    """The candidates' mean mastery after the plan, which is what the planner maximises."""
    minus_greedy: Interval

    def to_json(self) -> dict[str, Any]:
        return {"score": self.score, "objective": self.objective, "minus_greedy": self.minus_greedy.to_json()}


class LearningResult(NamedTuple):
    """A policy's result with students who learn, and whose true state marks the exam."""

    score: float
    minus_greedy: Interval

    def to_json(self) -> dict[str, Any]:
        return {"score": self.score, "minus_greedy": self.minus_greedy.to_json()}


class PolicyComparison(NamedTuple):
    """Every policy's results in one module."""

    histories: int
    ceiling: float
    """The highest score that the tracer can give."""
    always_right: dict[int, dict[str, AlwaysRightResult]]
    """By the number of rounds, and then by policy."""
    learners_initial_score: float
    learning: dict[str, LearningResult]

    def to_json(self) -> dict[str, Any]:
        always_right = {
            policy: {str(rounds): results[policy].to_json() for rounds, results in self.always_right.items()}
            for policy in POLICIES
        }
        learning = {policy: result.to_json() for policy, result in self.learning.items()}
        return {
            "histories": self.histories,
            "ceiling": self.ceiling,
            "always_right": always_right,
            "learning": {"initial": {"score": self.learners_initial_score}, **learning},
        }


def compare_policies(
    simulation: ExamSimulation, learners: Learners, settings: ExamSettings, sheet: int
) -> PolicyComparison:
    """Try every policy under both simulations. The learners' tutor sets `sheet` questions at a time."""
    unpractised = _mean_learning_scores(simulation, learners, random, rounds=0, sheet=sheet)
    return PolicyComparison(
        histories=simulation.history_count,
        ceiling=simulation.tracer.ceiling,
        always_right={rounds: always_right_results(simulation, rounds) for rounds in settings.all_rounds},
        learners_initial_score=unpractised.mean(),
        learning=learning_results(simulation, learners, settings.rounds, sheet),
    )


def always_right_results(simulation: ExamSimulation, rounds: int) -> dict[str, AlwaysRightResult]:
    """Have each policy plan all the rounds at once, and score its plan as if every answer were right."""
    candidates = simulation.tracer.candidates
    rng = simulation.practice_rng()
    plans = {name: policy(simulation.start, candidates, rounds, rng) for name, policy in POLICIES.items()}
    scores = {name: simulation.scores(plan) for name, plan in plans.items()}
    return {
        name: AlwaysRightResult(
            score=scores[name].mean(),
            objective=objective(simulation.start, candidates, plan).mean(),
            minus_greedy=simulation.interval(scores[name] - scores["greedy"]),
        )
        for name, plan in plans.items()
    }


def learning_results(
    simulation: ExamSimulation, learners: Learners, rounds: int, sheet: int
) -> dict[str, LearningResult]:
    """Have each policy tutor the learners, and score what they then really know."""
    scores = {
        name: _mean_learning_scores(simulation, learners, policy, rounds, sheet) for name, policy in POLICIES.items()
    }
    return {
        name: LearningResult(scores[name].mean(), simulation.interval(scores[name] - scores["greedy"]))
        for name in POLICIES
    }


def _mean_learning_scores(
    simulation: ExamSimulation, learners: Learners, policy: Policy, rounds: int, sheet: int
) -> Floats:
    runs = [learning_scores(simulation, learners, policy, rounds, sheet, run) for run in range(_RUNS)]
    return np.asarray(np.mean(runs, axis=0))


def learning_scores(
    simulation: ExamSimulation, learners: Learners, policy: Policy, rounds: int, sheet: int, run: int
) -> Floats:
    """Return the [histories] true expected exam scores after some rounds of tutoring.

    The tutor sets `sheet` questions, sees how they went, and sets more. The students' draws have a generator of their
    own, so that one `run` gives every policy the same students and the same luck.
    """
    student_rng = np.random.default_rng([simulation.seed, run, _STUDENT_STREAM])
    policy_rng = np.random.default_rng([simulation.seed, run, _POLICY_STREAM])
    truly_known = student_rng.random(learners.known.shape) < learners.known
    students = np.arange(len(truly_known))
    tutors_belief = simulation.start

    for rounds_done in range(0, rounds, sheet):
        sheet_length = min(sheet, rounds - rounds_done)
        plan = policy(tutors_belief, simulation.tracer.candidates, sheet_length, policy_rng)
        correct = np.empty(plan.shape, np.int8)
        for turn, nodes in enumerate(plan.T):
            p_correct = np.where(truly_known[students, nodes], 1 - learners.slip[nodes], learners.guess[nodes])
            correct[:, turn] = student_rng.random(len(students)) < p_correct
            truly_known[students, nodes] |= student_rng.random(len(students)) < learners.learn[nodes]
        tutors_belief = tutors_belief.after(plan, correct)

    final_p_correct = np.where(truly_known, 1 - learners.slip, learners.guess)
    return np.asarray(final_p_correct[:, simulation.exam].mean(axis=1))
