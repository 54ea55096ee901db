"""Ways to choose a student's next concepts. Each plans some rounds ahead, as if every answer will be right."""

from collections.abc import Callable

import numpy as np

from pipeline_lib.tracers.log import Floats
from pipeline_lib.tracers.protocol import Knowledge, Nodes

Policy = Callable[[Knowledge, Nodes, int, np.random.Generator], Nodes]
"""From the students' knowledge, the candidate concepts and a number of rounds, to a [students, rounds] plan.

Ties go to the concept that comes first in the tree.
"""

_MOST_SWEEPS = 3
_LEAST_IMPROVEMENT = 1e-9


def greedy(knowledge: Knowledge, candidates: Nodes, rounds: int, rng: np.random.Generator) -> Nodes:
    """Take the concept of highest education value in each round, as the paper does."""
    return _round_by_round(knowledge, candidates, rounds, priority=lambda state: state.values())


def weakest(knowledge: Knowledge, candidates: Nodes, rounds: int, rng: np.random.Generator) -> Nodes:
    """Take the least mastered concept in each round."""
    return _round_by_round(knowledge, candidates, rounds, priority=lambda state: -state.mastery())


def random(knowledge: Knowledge, candidates: Nodes, rounds: int, rng: np.random.Generator) -> Nodes:
    return rng.choice(candidates, (rounds, len(knowledge.students))).T


def planner(knowledge: Knowledge, candidates: Nodes, rounds: int, rng: np.random.Generator) -> Nodes:
    """Improve the greedy plan and the weakest-first plan by swaps, and give each student the better of the two.

    Plans are compared by `objective`. The planner never sees the exam.
    """
    from_greedy, greedy_score = _improved(knowledge, candidates, greedy(knowledge, candidates, rounds, rng))
    from_weakest, weakest_score = _improved(knowledge, candidates, weakest(knowledge, candidates, rounds, rng))
    weakest_is_better = weakest_score > greedy_score + _LEAST_IMPROVEMENT
    return np.where(weakest_is_better[:, None], from_weakest, from_greedy)


def objective(knowledge: Knowledge, candidates: Nodes, plan: Nodes) -> Floats:
    """Return each student's mean mastery of the candidates after their plan."""
    return np.asarray(knowledge.after(plan).mastery()[:, candidates].mean(axis=1))


def _highest(priorities: Floats, candidates: Nodes) -> Nodes:
    return candidates[priorities[:, candidates].argmax(axis=1)]


def _round_by_round(
    knowledge: Knowledge, candidates: Nodes, rounds: int, priority: Callable[[Knowledge], Floats]
) -> Nodes:
    plan = np.empty((len(knowledge.students), rounds), np.intp)
    for turn in range(rounds):
        plan[:, turn] = _highest(priority(knowledge), candidates)
        knowledge = knowledge.after(plan[:, [turn]])
    return plan


def _improved(knowledge: Knowledge, candidates: Nodes, plan: Nodes) -> tuple[Nodes, Floats]:
    """Swap each round's concept for the best one given the other rounds. Return the new plan and its objective."""
    score = objective(knowledge, candidates, plan)
    for _ in range(_MOST_SWEEPS):
        score_before_sweep = score
        for turn in range(plan.shape[1]):
            other_rounds = np.delete(plan, turn, axis=1)
            trial = plan.copy()
            trial[:, turn] = _highest(knowledge.after(other_rounds).values(candidates), candidates)
            trial_score = objective(knowledge, candidates, trial)
            is_better = trial_score > score + _LEAST_IMPROVEMENT
            plan = np.where(is_better[:, None], trial, plan)
            score = np.where(is_better, trial_score, score)
        if (score == score_before_sweep).all():
            break
    return plan, score


POLICIES: dict[str, Policy] = {"greedy": greedy, "weakest": weakest, "random": random, "planner": planner}
DEFAULT = "greedy"  # The planner wins only where every answer is right; see docs/results.md.
