"""What each student knows, and which concept is most worth practising (KT4EQG §3.3)."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from pipeline_lib.tracers.log import Floats
from pipeline_lib.tracers.protocol import Knowledge, Nodes, Tracer

_CELLS_AT_ONCE = 5_000_000  # Students times concepts.


def in_groups(tracer: Tracer, responses: pl.DataFrame) -> Iterator[Knowledge]:
    """Yield the students' knowledge a group at a time, so that memory doesn't grow as students times concepts."""
    if responses.is_empty():
        yield tracer.knowledge(responses)
        return
    group_size = max(_CELLS_AT_ONCE // len(tracer.tree), 1)
    student_number = pl.col("student_id").rank("dense") - 1
    groups = responses.with_columns(group=student_number // group_size).partition_by("group", as_dict=True)
    for key in sorted(groups):
        yield tracer.knowledge(groups[key])


def ranked(values: Floats, candidates: Nodes) -> Nodes:
    """Order the candidates by each student's [students, nodes] values, highest first. Ties keep the tree's order."""
    return candidates[np.argsort(-values[:, candidates], axis=1, kind="stable")]


def mastery(tracer: Tracer, responses: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each student and traced concept, with its `mastery` and `p_correct`."""
    tables = []
    for knowledge in in_groups(tracer, responses):
        nodes = np.tile(tracer.traced, (len(knowledge.students), 1))
        figures = {"mastery": knowledge.mastery(), "p_correct": knowledge.p_correct()}
        tables.append(_long_table(tracer, knowledge.students, nodes, figures))
    return pl.concat(tables)


def recommend(tracer: Tracer, responses: pl.DataFrame, top: int) -> pl.DataFrame:
    """Return each student's `top` concepts by education value, with their `rank`, `mastery` and `value`."""
    tables = []
    for knowledge in in_groups(tracer, responses):
        values = knowledge.values()
        best = ranked(values, tracer.candidates)[:, :top]
        table = _long_table(tracer, knowledge.students, best, {"mastery": knowledge.mastery(), "value": values})
        students, per_student = best.shape
        rank = pl.Series("rank", np.tile(np.arange(1, per_student + 1), students))
        tables.append(table.insert_column(1, rank))
    return pl.concat(tables)


def _long_table(tracer: Tracer, students: pl.Series, nodes: Nodes, figures: dict[str, Floats]) -> pl.DataFrame:
    """Make a row for each of the [students, k] nodes, with its entry in each [students, all nodes] array of figures."""
    student_of_row = np.arange(len(students)).repeat(nodes.shape[1])
    return pl.DataFrame(
        {
            "student_id": students.gather(student_of_row),
            "concept_id": tracer.tree.ids.gather(nodes.ravel()),
            "name": tracer.tree.names.gather(nodes.ravel()),
            **{name: np.take_along_axis(array, nodes, axis=1).ravel() for name, array in figures.items()},
        }
    )
