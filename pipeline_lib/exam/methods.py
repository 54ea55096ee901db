"""What a student practises under each method of Table 1.

A question was written for its `concept_id`, but it is practice on the concept that a classifier sees in it. The
methods take the name of the column that holds that verdict: the verifier's or the auditor's.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from pipeline_lib.course.tables import codes
from pipeline_lib.exam.simulation import ExamSimulation, Method
from pipeline_lib.questions.ranking import ranked_samples, spread_wordings
from pipeline_lib.questions.study_table import AFTER_GRPO, HELD_OUT_BANK, VARIANTS, Kind, bank_without_pictures
from pipeline_lib.tracers.log import Floats
from pipeline_lib.tracers.protocol import Knowledge, Nodes, Tracer
from pipeline_lib.tutor.picker import NOTHING_LEFT, QuestionPicker
from pipeline_lib.tutor.policies import Policy, greedy

NO_PRACTICE = -1


def following(tracer: Tracer, policy: Policy) -> Method:
    """Practise exactly the concept that the policy chooses, with no question in between."""

    def method(knowledge: Knowledge, rng: np.random.Generator) -> Nodes:
        one_round = policy(knowledge, tracer.candidates, 1, rng)
        return one_round[:, 0]

    return method


def oracle(tracer: Tracer) -> Method:
    """Practise the concept of highest education value. The paper calls this the oracle, but it is no upper bound."""
    return following(tracer, greedy)


def sampled(tracer: Tracer, pool: pl.DataFrame, verdict_column: str) -> Method:
    """Practise any of a writer's samples for the oracle's concept, whether or not it passed the gates, as in the paper.

    The pool must have a sample for every candidate.
    """
    meant = _nodes(tracer, pool["concept_id"])
    by_concept = np.argsort(meant, kind="stable")
    sorted_meant = meant[by_concept]
    sorted_practised = _nodes(tracer, pool[verdict_column])[by_concept]
    choose = oracle(tracer)

    def method(knowledge: Knowledge, rng: np.random.Generator) -> Nodes:
        wanted = choose(knowledge, rng)
        first = np.searchsorted(sorted_meant, wanted, side="left")
        end = np.searchsorted(sorted_meant, wanted, side="right")
        return sorted_practised[rng.integers(first, end)]

    return method


class FromInventory:
    """Practise the inventory's first question on the oracle's concept that is new to the student.

    It remembers what it has handed out, so one instance serves one run of practice.
    """

    def __init__(
        self, simulation: ExamSimulation, inventory: pl.DataFrame, own_writer: str, verdict_column: str
    ) -> None:
        """`inventory` has rows of the study's table, best first. Those not by `own_writer` are a fallback."""
        self.own_writer = own_writer
        self._inventory = inventory
        self._choose = oracle(simulation.tracer)
        already_seen = simulation.histories.select("student_id", "question_id")
        self._picker = QuestionPicker(simulation.tracer, inventory, already_seen)
        self._practised_by_row = _nodes(simulation.tracer, inventory[verdict_column])
        self._rows_by_round: list[Nodes] = []

    def __call__(self, knowledge: Knowledge, rng: np.random.Generator) -> Nodes:
        rows = self._picker.pick(knowledge, self._choose(knowledge, rng))
        self._rows_by_round.append(rows)
        has_question = rows != NOTHING_LEFT
        practised = np.full(len(rows), NO_PRACTICE, np.intp)
        practised[has_question] = self._practised_by_row[rows[has_question]]
        return practised

    def handed_out(self, rounds: int) -> pl.DataFrame:
        """Return the questions of the first rounds, with a row for each time that one was handed out."""
        rows = np.concatenate(self._rows_by_round[:rounds])
        return self._inventory[rows[rows != NOTHING_LEFT]]


def question_methods(simulation: ExamSimulation, questions: pl.DataFrame, verdict_column: str) -> dict[str, Method]:
    """Return, by name, the methods that give a question on the oracle's concept, from one module's study table.

    Each writer's first-round samples are one method. Four more hand out questions in order:

    - `gated`: the trained model's samples that passed the gates.
    - `served`: the same, with the bank as a fallback.
    - `held_out`: the held-out bank questions, with the rest of the bank as a fallback.
    - `variants`: variants of the held-out questions, with the bank as a fallback.
    """
    methods = {}
    for (writer,), pool in questions.filter(kind=Kind.SAMPLE).group_by("writer", maintain_order=True):
        methods[writer] = sampled(simulation.tracer, pool, verdict_column)

    gated = ranked_samples(questions.filter(writer=AFTER_GRPO))
    bank = bank_without_pictures(questions)
    gated_then_bank = pl.concat([gated, spread_wordings(bank)])
    # These are in no order of the verifier's, so that they stand for real questions as they come.
    held_out_first = bank.sort(pl.col("writer") != HELD_OUT_BANK, "question_id")
    methods["gated"] = FromInventory(simulation, gated, AFTER_GRPO, verdict_column)
    methods["served"] = FromInventory(simulation, gated_then_bank, AFTER_GRPO, verdict_column)
    methods["held_out"] = FromInventory(simulation, held_out_first, HELD_OUT_BANK, verdict_column)
    variants_first = pl.concat([questions.filter(kind=Kind.VARIANT), held_out_first])
    methods["variants"] = FromInventory(simulation, variants_first, VARIANTS, verdict_column)
    return methods


def own_choice(simulation: ExamSimulation, write: Callable[[Floats, int], pl.DataFrame], rounds: int) -> pl.DataFrame:
    """Let a writer choose each history's concepts, and return its questions with their `history` and `round`.

    `write` is given the [histories, candidates] masteries and the number of rounds so far. It returns a row for each
    history, whose `predicted_concept` is then practised.
    """
    tracer = simulation.tracer
    written: list[pl.DataFrame] = []

    def method(knowledge: Knowledge, rng: np.random.Generator) -> Nodes:
        rounds_done = len(written)
        questions = write(knowledge.mastery()[:, tracer.candidates], rounds_done)
        written.append(questions.with_columns(history=knowledge.students, round=rounds_done + 1))
        return _nodes(tracer, questions["predicted_concept"])

    simulation.practise(method, rounds)
    return pl.concat(written)


def replay_own_choice(tracer: Tracer, written: pl.DataFrame) -> Nodes:
    """Return the [histories, rounds] concepts that were practised, from the rows that `own_choice` gave."""
    in_order = written.sort("history", "round")
    return _nodes(tracer, in_order["predicted_concept"]).reshape(written["history"].n_unique(), -1)


def _nodes(tracer: Tracer, concept_ids: pl.Series) -> Nodes:
    return codes(concept_ids, tracer.tree.ids).to_numpy()
