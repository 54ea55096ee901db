"""Choose each student's next questions: a policy names the concepts, and a picker finds a question on each."""

import numpy as np
import polars as pl

from pipeline_lib.course.tables import codes
from pipeline_lib.questions.lookup import as_originals
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tutor.advice import in_groups
from pipeline_lib.tutor.picker import NOTHING_LEFT, QuestionPicker
from pipeline_lib.tutor.policies import Policy

_WEAK_SHARE = 1 / 3  # A concept is "one of your weakest" if under this share of the others are weaker still.
_NO_CONCEPT = -1
_CHOSEN = pl.Schema(
    {
        "student_id": pl.String(),
        "question_id": pl.String(),
        "concept_id": pl.String(),
        "mastery": pl.Float64(),
        "weaker_concepts": pl.Int64(),
    }
)


def choose_questions(
    tracer: Tracer,
    answers: pl.DataFrame,
    inventory: pl.DataFrame,
    already_seen: pl.DataFrame,
    policy: Policy,
    rounds: int,
) -> pl.DataFrame:
    """Return `student_id, question_id, reason` for up to `rounds` questions for each student in `answers`, in order.

    `inventory` has the questions that may be served, the most preferred first. A student gets none that
    `already_seen` lists for them by `student_id, question_id`.
    """
    picker = QuestionPicker(tracer, inventory, already_seen)
    node_of_row = codes(inventory["concept_id"], tracer.tree.ids).to_numpy()
    rng = np.random.default_rng(0)

    chosen = [_CHOSEN.to_frame()]
    for knowledge in in_groups(tracer, answers):
        mastery = knowledge.mastery()
        plan = policy(knowledge, tracer.candidates, min(rounds, inventory.height), rng)
        for wanted in plan.T:
            rows = picker.pick(knowledge, wanted)
            served = np.flatnonzero(rows != NOTHING_LEFT)
            if not len(served):
                break
            nodes = np.where(rows != NOTHING_LEFT, node_of_row[rows], _NO_CONCEPT)
            own_mastery = mastery[served, nodes[served]]
            is_weaker = mastery[np.ix_(served, tracer.candidates)] < own_mastery[:, None]
            this_round = {
                "student_id": knowledge.students[served],
                "question_id": inventory["question_id"][rows[served]],
                "concept_id": inventory["concept_id"][rows[served]],
                "mastery": own_mastery,
                "weaker_concepts": is_weaker.sum(axis=1),
            }
            chosen.append(pl.DataFrame(this_round, _CHOSEN))
            knowledge = knowledge.after(nodes[:, None])
    return _with_reasons(tracer, answers, pl.concat(chosen)).select("student_id", "question_id", "reason")


def _with_reasons(tracer: Tracer, answers: pl.DataFrame, chosen: pl.DataFrame) -> pl.DataFrame:
    """Add `reason`: the student's record on the concept, their mastery of it, and its place among their concepts."""
    known = tracer.catalogue.main_questions
    concept = pl.col("question_id").replace_strict(
        known["question_id"], known["concept_id"], default=pl.col("concept_id")
    )
    answers = as_originals(answers, known["question_id"])
    records = answers.group_by("student_id", concept_id=concept).agg(right=pl.sum("correct"), tried=pl.len())

    record = pl.format("{} of {} right so far", "right", "tried").fill_null("not tried yet")
    percent = (100 * pl.col("mastery")).round().cast(pl.Int8)
    place = (
        pl.when(pl.col("weaker_concepts") == 0)
        .then(pl.lit("your weakest concept"))
        .when(pl.col("weaker_concepts") < len(tracer.candidates) * _WEAK_SHARE)
        .then(pl.lit("one of your weakest concepts"))
        .otherwise(pl.lit("worth checking"))
    )
    chosen = chosen.join(records, on=["student_id", "concept_id"], how="left", maintain_order="left")
    return chosen.with_columns(reason=pl.format("{}; estimated mastery {}%, {}", record, percent, place))
