"""What each student knows, and which concept is most worth practising (§3.3)."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from pipeline_lib.tracers.log import Floats
from pipeline_lib.tracers.protocol import Knowledge, Nodes, Tracer

_CELLS = 5_000_000


def in_groups(tracer: Tracer, responses: pl.DataFrame) -> Iterator[Knowledge]:
    """The students' knowledge, a group at a time, so that memory doesn't grow as students × concepts."""
    group = (pl.col("student_id").rank("dense") - 1) // max(_CELLS // len(tracer.tree), 1)
    parts = responses.with_columns(group=group).partition_by("group", as_dict=True)
    for part in [parts[key] for key in sorted(parts)] or [responses]:
        yield tracer.knowledge(part)


def ranked(values: Floats, candidates: Nodes) -> Nodes:
    """[students, candidates]: nodes by falling value, ties going to the first in the tree."""
    return candidates[np.argsort(-values[:, candidates], axis=1, kind="stable")]


def _rows(tracer: Tracer, students: pl.Series, nodes: Nodes, **columns: Floats) -> pl.DataFrame:
    """A row for each of [students, k] `nodes`, with its entry in every [students, nodes] column."""
    return pl.DataFrame(
        {
            "student_id": students.gather(np.arange(len(students)).repeat(nodes.shape[1])),
            "concept_id": tracer.tree.ids.gather(nodes.ravel()),
            "name": tracer.tree.names.gather(nodes.ravel()),
            **{name: np.take_along_axis(column, nodes, axis=1).ravel() for name, column in columns.items()},
        }
    )


def mastery(tracer: Tracer, responses: pl.DataFrame) -> pl.DataFrame:
    parts = []
    for known in in_groups(tracer, responses):
        nodes = np.tile(tracer.traced, (len(known.students), 1))
        parts.append(_rows(tracer, known.students, nodes, mastery=known.mastery(), p_correct=known.p_correct()))
    return pl.concat(parts)


def recommend(tracer: Tracer, responses: pl.DataFrame, top: int) -> pl.DataFrame:
    parts = []
    for known in in_groups(tracer, responses):
        values = known.values()
        best = ranked(values, tracer.candidates)[:, :top]
        rank = pl.Series("rank", np.tile(np.arange(1, best.shape[1] + 1), len(best)))
        parts.append(_rows(tracer, known.students, best, mastery=known.mastery(), value=values).insert_column(1, rank))
    return pl.concat(parts)
