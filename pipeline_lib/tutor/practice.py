"""Hand each student questions on the concepts that a policy chooses."""

import numpy as np
import polars as pl

from pipeline_lib.course.tables import codes
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tutor.advice import in_groups
from pipeline_lib.tutor.policies import Policy
from pipeline_lib.tutor.stock import Dealer, met

COLUMNS = ("student_id", "round", "concept_id", "name", "question", "answer", "source", "alignment")


def practice(
    tracer: Tracer, responses: pl.DataFrame, stock: pl.DataFrame, served: pl.DataFrame, policy: Policy, rounds: int
) -> pl.DataFrame:
    """Up to `rounds` rows of `stock` for each student, with COLUMNS and a `reason`.

    `served` has the `student_id, question` of what was handed out before.
    """
    dealer, rng = Dealer(tracer, stock, pl.concat([met(responses, stock), served])), np.random.default_rng(0)
    node_of, parts = np.append(codes(stock["concept_id"], tracer.tree.ids), -1), []
    for known in in_groups(tracer, responses):
        mastery, plan = known.mastery(), policy(known, tracer.candidates, rounds, rng)
        for number, wanted in enumerate(plan.T, 1):
            rows = dealer.deal(known, wanted)
            dealt, nodes = np.flatnonzero(rows >= 0), node_of[rows]
            level = mastery[dealt, nodes[dealt]]
            parts.append(
                stock[rows[dealt]].with_columns(
                    student_id=known.students[dealt],
                    round=pl.lit(number, pl.Int64),
                    name=tracer.tree.names[nodes[dealt]],
                    mastery=level,
                    weaker=(mastery[np.ix_(dealt, tracer.candidates)] < level[:, None]).sum(axis=1),
                )
            )
            known = known.after(nodes[:, None])
    return _with_reasons(tracer, responses, pl.concat(parts)).sort("student_id", "round")


def _with_reasons(tracer: Tracer, responses: pl.DataFrame, served: pl.DataFrame) -> pl.DataFrame:
    main = tracer.catalogue.main_questions
    given = pl.col("concept_id") if "concept_id" in responses else None
    concept = pl.col("question_id").replace_strict(main["question_id"], main["concept_id"], default=given)
    record = responses.group_by("student_id", concept_id=concept).agg(right=pl.sum("correct"), tried=pl.len())
    so_far = pl.format("{} of {} right so far", "right", "tried").fill_null("not tried yet")
    place = (
        pl.when(pl.col("weaker") == 0).then(pl.lit("your weakest concept"))
        .when(pl.col("weaker") < len(tracer.candidates) / 3).then(pl.lit("one of your weakest concepts"))
        .otherwise(pl.lit("worth checking"))
    )  # fmt: skip
    percent = (100 * pl.col("mastery")).round().cast(pl.Int8)
    return served.join(record, on=["student_id", "concept_id"], how="left").with_columns(
        reason=pl.format("{}; estimated mastery {}%, {}", so_far, percent, place)
    )
