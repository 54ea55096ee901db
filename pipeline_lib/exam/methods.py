"""What a student practises under each method of Table 1.

A question was written for its `concept_id`, and is practice on the concept in its `practised` column.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from pipeline_lib.course.tables import codes
from pipeline_lib.exam.sitting import Method, Sitting
from pipeline_lib.tracers.log import Floats
from pipeline_lib.tracers.protocol import Knowledge, Nodes, Tracer
from pipeline_lib.tutor.policies import Policy, greedy
from pipeline_lib.tutor.stock import Dealer


def following(tracer: Tracer, policy: Policy) -> Method:
    return lambda known, rng: policy(known, tracer.candidates, 1, rng)[:, 0]


def sampled(tracer: Tracer, pool: pl.DataFrame) -> Method:
    """Any of a writer's samples for the oracle's concept, gated or not, as in the paper."""
    meant, practised = (codes(pool[column], tracer.tree.ids).to_numpy() for column in ("concept_id", "practised"))
    order = np.argsort(meant, kind="stable")

    def method(known: Knowledge, rng: np.random.Generator) -> Nodes:
        chosen = following(tracer, greedy)(known, rng)
        first, last = (np.searchsorted(meant[order], nodes) for nodes in (chosen, chosen + 1))
        return practised[order[rng.integers(first, last)]]

    return method


class Served:
    """The question that `practice` would hand out for the oracle's concept."""

    def __init__(self, tracer: Tracer, stock: pl.DataFrame, seen: pl.DataFrame) -> None:
        self.oracle, self.dealer, self.stock = following(tracer, greedy), Dealer(tracer, stock, seen), stock
        self.practised = np.append(codes(stock["practised"], tracer.tree.ids), -1)
        self.rows: list[Nodes] = []

    def __call__(self, known: Knowledge, rng: np.random.Generator) -> Nodes:
        self.rows.append(self.dealer.deal(known, self.oracle(known, rng)))
        return self.practised[self.rows[-1]]

    def questions(self, rounds: int) -> pl.DataFrame:
        """What was served in the first rounds, a row each time."""
        rows = np.concatenate(self.rows[:rounds])
        return self.stock[rows[rows >= 0]]


def own_choice(sitting: Sitting, write: Callable[[Floats, int], pl.DataFrame], rounds: int) -> pl.DataFrame:
    """What a writer asks each `history` in each `round`, when it is shown [histories, candidates] masteries."""
    written: list[pl.DataFrame] = []

    def method(known: Knowledge, rng: np.random.Generator) -> Nodes:
        asked = write(known.mastery()[:, sitting.tracer.candidates], len(written))
        written.append(asked.with_columns(history=known.students, round=len(written) + 1))
        return codes(asked["tests"], sitting.tracer.tree.ids).to_numpy()

    sitting.practise(method, rounds)
    return pl.concat(written)
