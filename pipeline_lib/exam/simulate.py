"""The paper's exam (§4.2): k rounds of practice, all answered rightly, then the tracer's predicted score."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from pipeline_lib.core.messages import UserError
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.splits import truncated_histories
from pipeline_lib.course.tables import codes
from pipeline_lib.tracers.protocol import Knowledge, Tracer
from pipeline_lib.tutor.advice import ranked

Nodes = NDArray[np.intp]
Method = Callable[[Knowledge, np.random.Generator], Nodes]
"""The concept that each student really practises in a round."""


class ExamSettings(Settings):
    questions: PositiveInt
    rounds: PositiveInt
    history_lengths: list[PositiveInt] = Field(min_length=1)


class Results(NamedTuple):
    histories: int
    curves: dict[str, list[float]]
    """Each method's mean score after 0, 1, …, k rounds."""


def methods(tracer: Tracer, pools: Mapping[str, pl.DataFrame]) -> dict[str, Method]:
    """Random, the oracle, and each writer given the oracle's concept.

    A writer's pool has its samples for each `concept_id`, and the concept that the verifier says each `tests`.
    """

    def random(known: Knowledge, rng: np.random.Generator) -> Nodes:
        return rng.choice(tracer.candidates, len(known.students))

    def oracle(known: Knowledge, rng: np.random.Generator) -> Nodes:
        return ranked(known.values(), tracer.candidates)[:, 0]

    def writer(pool: pl.DataFrame) -> Method:
        meant, tested = (codes(pool[column], tracer.tree.ids).to_numpy() for column in ("concept_id", "tests"))
        order = np.argsort(meant, kind="stable")

        def write(known: Knowledge, rng: np.random.Generator) -> Nodes:
            chosen = oracle(known, rng)
            first, last = (np.searchsorted(meant[order], nodes) for nodes in (chosen, chosen + 1))
            return tested[order[rng.integers(first, last)]]

        return write

    return {"random": random, "oracle": oracle} | {name: writer(pool) for name, pool in pools.items()}


def sit_exam(
    tracer: Tracer,
    responses: pl.DataFrame,
    pools: Mapping[str, pl.DataFrame],
    settings: ExamSettings,
    seed: int,
) -> Results:
    """Every truncated history in `responses` sits the same exam, of concepts drawn with replacement."""
    histories = truncated_histories(responses, settings.history_lengths)
    if histories.is_empty():
        raise UserError(
            f"No test student has {min(settings.history_lengths)} answers in this module. "
            "Lower `exam.history_lengths`, or choose a larger module."
        )
    exam = np.random.default_rng(seed).choice(tracer.candidates, settings.questions)
    curves = {}
    for name, method in methods(tracer, pools).items():
        known, rng = tracer.knowledge(histories), np.random.default_rng([seed, 1])
        curves[name] = [float(known.p_correct()[:, exam].mean())]
        for _ in range(settings.rounds):
            known.practise(method(known, rng))
            curves[name].append(float(known.p_correct()[:, exam].mean()))
    return Results(histories["student_id"].n_unique(), curves)
