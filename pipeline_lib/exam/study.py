"""The paper's study on one module: Tables 1 and 5, Figures 2 and 3 and §4.6, and the same with the auditor deciding."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from pipeline_lib.exam.methods import (
    NO_PRACTICE,
    FromInventory,
    following,
    oracle,
    question_methods,
    replay_own_choice,
)
from pipeline_lib.exam.results import AuditedResult, Gain, InitialResult, InventoryUse, MethodResult
from pipeline_lib.exam.settings import ExamSettings
from pipeline_lib.exam.simulation import ExamSimulation, Method
from pipeline_lib.questions.study_table import AFTER_GRPO, Kind
from pipeline_lib.tracers.log import Floats
from pipeline_lib.tracers.protocol import Nodes, Tracer
from pipeline_lib.tutor.policies import random


class Study(NamedTuple):
    """What the study finds in one module."""

    initial: InitialResult
    methods: dict[str, MethodResult]
    curves: dict[str, list[float]]
    """Each method's mean score after 0, 1, 2 and more rounds (Figure 2)."""
    served: pl.DataFrame
    """The rows of the study's table that the method `served` handed out, once for each time."""

    def headline_scores(self) -> dict[str, float]:
        """Return the scores that can be compared as they stand.

        They are those of the methods that every history followed for every round. `served` is left out, as the bank
        props its score up.
        """
        complete = self.methods["oracle"]
        scores = {"initial": self.initial.score}
        for name, result in self.methods.items():
            is_complete = result.histories == complete.histories and result.rounds == complete.rounds
            if is_complete and name != "served":
                scores[name] = result.score
        return scores

    def to_json(self) -> dict[str, Any]:
        """Return every figure by its method's name, with no practice first as "initial"."""
        methods = {name: result.to_json() for name, result in self.methods.items()}
        return {"initial": self.initial.to_json(), **methods}


class _Run(NamedTuple):
    """One method's practice. A writer that chose its own concepts may have had fewer histories, and fewer rounds."""

    simulation: ExamSimulation
    practised: Nodes
    """[histories, rounds]"""

    def scores_by_round(self) -> list[Floats]:
        """Return the [histories] scores after 0, 1, 2 and more rounds."""
        rounds = self.practised.shape[1]
        return [self.simulation.scores(self.practised[:, :done]) for done in range(rounds + 1)]

    def scores_within(self, subset: ExamSimulation, rounds: int) -> Floats:
        """Return the scores of a subset of the histories after their first rounds."""
        in_subset = self.simulation.start.students.is_in(subset.start.students.implode()).to_numpy()
        return subset.scores(self.practised[in_subset, :rounds])


def study(
    simulation: ExamSimulation, questions: pl.DataFrame, markers: Mapping[str, Tracer], settings: ExamSettings
) -> Study:
    """Practise under every method, and measure each. `questions` has one module's rows of the study's table."""
    # 1. Practise, with the verifier deciding which concept each question is practice on.
    tracer = simulation.tracer
    methods = {
        "random": following(tracer, random),
        "oracle": oracle(tracer),
        **question_methods(simulation, questions, "predicted_concept"),
    }
    most_rounds = max(settings.all_rounds)
    runs = {name: _Run(simulation, simulation.practise(method, most_rounds)) for name, method in methods.items()}
    runs |= _own_choice_runs(simulation, questions)

    # 2. Practise again, with the auditor deciding.
    by_auditor = _audited_results(simulation, questions, settings.rounds)

    # 3. Measure each run.
    results = {}
    curves = {}
    for name, run in runs.items():
        scores = run.scores_by_round()
        curves[name] = [after_round.mean() for after_round in scores]
        rounds_run = run.practised.shape[1]
        rounds = min(settings.rounds, rounds_run)
        practised = run.practised[:, :rounds]
        oracle_scores = runs["oracle"].scores_within(run.simulation, rounds)
        kt4eqg_scores = runs[AFTER_GRPO].scores_within(run.simulation, rounds)
        results[name] = MethodResult(
            histories=run.simulation.history_count,
            rounds=rounds,
            score=curves[name][rounds],
            by_rounds={done: curves[name][done] for done in settings.all_rounds if done <= rounds_run},
            gain=gain(run.simulation, scores[rounds] - scores[0], reference_gains=oracle_scores - scores[0]),
            minus_kt4eqg=run.simulation.interval(scores[rounds] - kt4eqg_scores),
            top_concept_share=top_concept_share(practised),
            marked_by={title: run.simulation.scores(practised, marker).mean() for title, marker in markers.items()},
            by_auditor=by_auditor.get(name),
            inventory_use=inventory_use(methods.get(name), rounds),
        )

    served = methods["served"]
    assert isinstance(served, FromInventory)
    return Study(initial_result(simulation, markers), results, curves, served.handed_out(settings.rounds))


def _own_choice_runs(simulation: ExamSimulation, questions: pl.DataFrame) -> dict[str, _Run]:
    """Return the practice that each baseline led while it wrote, on the sample of histories that it had."""
    runs = {}
    for (writer,), written in questions.filter(kind=Kind.OWN_CHOICE).group_by("writer", maintain_order=True):
        practised = replay_own_choice(simulation.tracer, written)
        runs[writer] = _Run(simulation.sample(len(practised)), practised)
    return runs


def _audited_results(simulation: ExamSimulation, questions: pl.DataFrame, rounds: int) -> dict[str, AuditedResult]:
    """Run each method that gives questions again, taking each for practice on the concept that the auditor sees."""
    methods = question_methods(simulation, questions, "audited")
    initial = simulation.initial_scores()
    gains = {name: simulation.scores(simulation.practise(method, rounds)) - initial for name, method in methods.items()}
    return {
        name: AuditedResult(
            score=(initial + gains[name]).mean(),
            gain=gain(simulation, gains[name], reference_gains=gains["held_out"]),
            minus_held_out=simulation.interval(gains[name] - gains["held_out"]),
            inventory_use=inventory_use(method, rounds),
        )
        for name, method in methods.items()
    }


def initial_result(simulation: ExamSimulation, markers: Mapping[str, Tracer]) -> InitialResult:
    marked_by = {name: simulation.initial_scores(marker).mean() for name, marker in markers.items()}
    return InitialResult(simulation.history_count, simulation.initial_scores().mean(), marked_by)


def gain(simulation: ExamSimulation, gains: Floats, reference_gains: Floats) -> Gain:
    """Summarise the [histories] gains of a method, beside those of a reference method."""
    reference = reference_gains.mean()
    share = gains.mean() / reference if reference > 0 else None
    return Gain(simulation.interval(gains), share)


def top_concept_share(practised: Nodes) -> float:
    """Return the share of all histories' rounds that went to the one most practised concept (§4.6)."""
    counts = np.bincount(practised[practised != NO_PRACTICE])
    return float(counts.max(initial=0) / practised.size)


def inventory_use(method: Method | None, rounds: int) -> InventoryUse | None:
    """Describe what a method handed out in the first rounds of its run, or return None if it has no inventory."""
    if not isinstance(method, FromInventory):
        return None
    handed_out = method.handed_out(rounds)
    own = handed_out.filter(writer=method.own_writer)
    if own.is_empty():
        return InventoryUse(own_share=0.0)
    return InventoryUse(
        own_share=own.height / handed_out.height,
        auditor_match=own.select((pl.col("audited") == pl.col("concept_id")).mean()).item(),
        prefix_seeded_share=own.select(pl.col("prefix_seeded").fill_null(False).mean()).item(),
    )


def first_choice_ranks(simulation: ExamSimulation) -> pl.DataFrame:
    """Return Figure 3's points, one for each history.

    `student_rank` is 1 for the history of lowest mean mastery. `concept_rank` is the place of the oracle's first
    choice among that history's candidates, 1 being the best mastered.
    """
    mastery = simulation.start.mastery()
    first_choice = simulation.practise(oracle(simulation.tracer), rounds=1)
    mastery_of_choice = np.take_along_axis(mastery, first_choice, axis=1)
    mastery_of_candidates = mastery[:, simulation.tracer.candidates]
    concept_rank = (mastery_of_candidates > mastery_of_choice).sum(axis=1) + 1
    weakest_first = mastery_of_candidates.mean(axis=1).argsort(kind="stable")
    return pl.DataFrame({"concept_rank": concept_rank[weakest_first]}).with_row_index("student_rank", offset=1)
