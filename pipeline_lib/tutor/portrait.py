"""A class and one of its students, as the report shows them."""

import numpy as np
import polars as pl

from pipeline_lib.course.splits import truncated_histories
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tutor.advice import in_groups

_STEPS, _CONCEPTS = 30, 6


def class_mastery(tracer: Tracer, responses: pl.DataFrame) -> pl.DataFrame:
    """The tree's nodes, parents first: `name`, `parent` (a row, or -1), and the mean `mastery` where it is traced."""
    total = sum(known.mastery().sum(axis=0) for known in in_groups(tracer, responses))
    mean = np.where(np.isin(np.arange(len(tracer.tree)), tracer.traced), total, np.nan)
    mastery = pl.Series(mean / max(responses["student_id"].n_unique(), 1)).fill_nan(None)
    return pl.DataFrame({"name": tracer.tree.names, "parent": tracer.tree.parent, "mastery": mastery})


def timeline(tracer: Tracer, answers: pl.DataFrame) -> pl.DataFrame:
    """One student's `mastery` of their most practised concepts after each `step`; `correct` where it was asked."""
    answers = answers.head(_STEPS)
    log = tracer.catalogue.encode(answers).log
    asked = tracer.catalogue.concepts[log.item, 0]
    known = tracer.knowledge(truncated_histories(answers, range(1, len(asked) + 1)))
    mastery = known.mastery()[known.students.str.extract(r"^(\d+)").cast(int).arg_sort()]
    return pl.concat(
        pl.DataFrame({"node": node, "name": tracer.tree.names[node], "mastery": mastery[:, node]})
        .with_row_index("step", 1)
        .with_columns(correct=pl.when(pl.Series(asked == node)).then(pl.Series(log.correct)))
        for node in np.argsort(-np.bincount(asked), kind="stable")[: min(_CONCEPTS, len(set(asked)))].tolist()
    )
