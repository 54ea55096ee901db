"""Ways to choose a student's next concepts. Each plans some rounds ahead, as if every answer will be right."""

from collections.abc import Callable

import numpy as np

from pipeline_lib.tracers.log import Floats
from pipeline_lib.tracers.protocol import Knowledge, Nodes

Policy = Callable[[Knowledge, Nodes, int, np.random.Generator], Nodes]
"""From knowledge, the candidates and a number of rounds, to [students, rounds]. Ties go to the first in the tree."""

_SWEEPS = 3


def _stepwise(worth: Callable[[Knowledge], Floats]) -> Policy:
    def policy(known: Knowledge, candidates: Nodes, rounds: int, rng: np.random.Generator) -> Nodes:
        plan = np.empty((len(known.students), rounds), np.intp)
        for turn in range(rounds):
            plan[:, turn] = candidates[worth(known)[:, candidates].argmax(axis=1)]
            known = known.after(plan[:, [turn]])
        return plan

    return policy


greedy = _stepwise(lambda known: known.values())
weakest = _stepwise(lambda known: -known.mastery())


def random(known: Knowledge, candidates: Nodes, rounds: int, rng: np.random.Generator) -> Nodes:
    return rng.choice(candidates, (rounds, len(known.students))).T


def objective(known: Knowledge, candidates: Nodes, plan: Nodes) -> Floats:
    """[students]: the candidates' mean mastery after the plan."""
    return np.asarray(known.after(plan).mastery()[:, candidates].mean(axis=1))


def planner(known: Knowledge, candidates: Nodes, rounds: int, rng: np.random.Generator) -> Nodes:
    """Improve the greedy and the weakest-first plans, a swap at a time, and take the better. It never sees the exam."""
    plans, scores = [], []
    for start in (greedy, weakest):
        plan = start(known, candidates, rounds, rng)
        score = objective(known, candidates, plan)
        for _ in range(_SWEEPS):
            before = score
            for turn in range(rounds):
                trial, values = plan.copy(), known.after(np.delete(plan, turn, axis=1)).values(candidates)
                trial[:, turn] = candidates[values[:, candidates].argmax(axis=1)]
                better = (tried := objective(known, candidates, trial)) > score + 1e-9
                plan[better], score = trial[better], np.where(better, tried, score)
            if (score == before).all():
                break
        plans.append(plan)
        scores.append(score)
    return np.where((scores[1] > scores[0] + 1e-9)[:, None], plans[1], plans[0])


POLICIES: dict[str, Policy] = {"greedy": greedy, "weakest": weakest, "random": random, "planner": planner}
DEFAULT = "greedy"  # The planner wins only where every answer is right; see docs/results.md.
