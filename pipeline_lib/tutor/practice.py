"""Hand each student questions: the best concept first, and never a question they have met."""

from collections import defaultdict

import numpy as np
import polars as pl

from pipeline_lib.course.tables import codes
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tutor.advice import in_groups, ranked


def practice(
    tracer: Tracer, responses: pl.DataFrame, stock: pl.DataFrame, seen: pl.DataFrame, rounds: int
) -> pl.DataFrame:
    """Up to `rounds` questions a student, each chosen as if the ones before were answered rightly.

    `stock` has `concept_id, question, answer, source, alignment`, in order of preference. `seen` has
    `student_id, question`. A concept with nothing left for a student gives way to their next best.
    """
    texts = stock["question"].unique()
    text_of = codes(stock["question"], texts).to_list()
    shelves = defaultdict(list)
    for row, node in enumerate(codes(stock["concept_id"], tracer.tree.ids)):
        shelves[node].append(row)
    met_by = dict(seen.select("student_id", codes(seen["question"], texts)).group_by("student_id").all().iter_rows())
    served = []
    for known in in_groups(tracer, responses):
        students = known.students.to_list()
        met = [set(met_by.get(student, ())) for student in students]
        for number in range(1, rounds + 1):
            practised = np.full(len(students), -1)
            for index, nodes in enumerate(ranked(known.values(), tracer.candidates)):
                fresh = ((node, row) for node in nodes for row in shelves[node] if text_of[row] not in met[index])
                if choice := next(fresh, None):
                    practised[index], row = choice
                    met[index].add(text_of[row])
                    served.append((students[index], number, row))
            known.practise(practised)
    rows = pl.DataFrame(served, {"student_id": pl.String, "round": pl.Int64, "row": pl.UInt32}, orient="row")
    name = pl.col("concept_id").replace_strict(tracer.tree.ids, tracer.tree.names, return_dtype=pl.String)
    return (
        rows.hstack(stock[rows["row"]])
        .select(
            "student_id",
            "round",
            "concept_id",
            name.alias("name"),
            "question",
            "answer",
            "source",
            "alignment",
        )
        .sort("student_id", "round")
    )
