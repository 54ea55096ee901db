"""Every policy under two simulations: the paper's, and one whose students really learn and can be wrong."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import PositiveInt

from pipeline_lib.core.settings import Settings
from pipeline_lib.exam.sitting import ExamSettings, Sitting
from pipeline_lib.tracers.log import Floats
from pipeline_lib.tutor.policies import POLICIES, Policy, objective

_REPEATS = 3


class PolicySettings(Settings):
    histories: PositiveInt
    sheet: PositiveInt


class Learners(NamedTuple):
    """Simulated students, as BKT has them. The tutor never sees any of this."""

    known: Floats
    """[histories, nodes]: the chance that a concept is known at the start."""
    learn: Floats
    """[nodes]"""
    guess: Floats
    slip: Floats


def learning_marks(sitting: Sitting, learners: Learners, policy: Policy, rounds: int, sheet: int, run: int) -> Floats:
    """[histories]: the true expected score. The tutor sets `sheet` questions, sees how they went, and sets more.

    One `run` gives every policy the same students and the same luck.
    """
    luck, rng = (np.random.default_rng([sitting.seed, run, stream]) for stream in range(2))
    knows, believed = luck.random(learners.known.shape) < learners.known, sitting.start
    everyone = np.arange(len(knows))
    for done in range(0, rounds, sheet):
        plan = policy(believed, sitting.tracer.candidates, min(sheet, rounds - done), rng)
        correct = np.empty(plan.shape, np.int8)
        for turn, nodes in enumerate(plan.T):
            answering, learning = luck.random((2, len(nodes)))
            chance = np.where(knows[everyone, nodes], 1 - learners.slip[nodes], learners.guess[nodes])
            correct[:, turn] = answering < chance
            knows[everyone, nodes] |= learning < learners.learn[nodes]
        believed = believed.after(plan, correct)
    return np.asarray(np.where(knows, 1 - learners.slip, learners.guess)[:, sitting.exam].mean(axis=1))


def compare(sitting: Sitting, learners: Learners, exam: ExamSettings, sheet: int) -> dict[str, Any]:
    known, candidates = sitting.start, sitting.tracer.candidates
    paper: dict[str, Any] = {name: {} for name in POLICIES}
    for k in exam.all_rounds:
        rng = np.random.default_rng([sitting.seed, 1])
        plans = {name: policy(known, candidates, k, rng) for name, policy in POLICIES.items()}
        for name, plan in plans.items():
            marks = sitting.marks(plan)
            paper[name][str(k)] = {
                "score": marks.mean(),
                "objective": objective(known, candidates, plan).mean(),
                "minus_greedy": sitting.interval(marks - sitting.marks(plans["greedy"])),
            }

    def learnt(policy: Policy, rounds: int) -> Floats:
        runs = [learning_marks(sitting, learners, policy, rounds, sheet, run) for run in range(_REPEATS)]
        return np.asarray(np.mean(runs, axis=0))

    after = {name: learnt(policy, exam.rounds) for name, policy in POLICIES.items()}
    learning = {
        name: {"score": marks.mean(), "minus_greedy": sitting.interval(marks - after["greedy"])}
        for name, marks in after.items()
    }
    return {
        "histories": len(known.students),
        "ceiling": sitting.tracer.ceiling,
        "always_right": paper,
        "learning": {"initial": {"score": learnt(POLICIES["random"], 0).mean()}} | learning,
    }
