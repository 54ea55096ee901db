"""The mastery of a class and of one of its students, as the report shows them."""

import numpy as np
import polars as pl

from pipeline_lib.course.splits import truncated_histories
from pipeline_lib.tracers.log import Floats, Ints
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tutor.advice import in_groups

_MOST_STEPS = 30
_MOST_CONCEPTS = 6
_MAIN_CONCEPT = 0


def class_mastery(tracer: Tracer, responses: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each node of the tree, parents first.

    It has the `name`, the `parent`'s row or -1, and the students' mean `mastery`, which is null if it isn't traced.
    """
    totals = sum(knowledge.mastery().sum(axis=0) for knowledge in in_groups(tracer, responses))
    students = max(responses["student_id"].n_unique(), 1)
    is_traced = np.isin(np.arange(len(tracer.tree)), tracer.traced)
    mastery = pl.Series(np.where(is_traced, totals / students, np.nan)).fill_nan(None)
    return pl.DataFrame({"name": tracer.tree.names, "parent": tracer.tree.parent, "mastery": mastery})


def timeline(tracer: Tracer, answers: pl.DataFrame) -> pl.DataFrame:
    """Follow one student's most practised concepts through their first answers.

    The result has `step, node, name`, the `mastery` after that step's answer, and `correct`, which is null unless the
    step's question was on that concept.
    """
    answers = answers.head(_MOST_STEPS)
    log = tracer.catalogue.encode(answers).log
    asked = tracer.catalogue.concepts[log.item, _MAIN_CONCEPT]
    mastery = _mastery_by_step(tracer, answers, steps=len(asked))

    tables = []
    for node in _most_asked(asked):
        steps = pl.DataFrame({"node": node, "name": tracer.tree.names[node], "mastery": mastery[:, node]})
        correct = pl.when(pl.Series(asked == node)).then(pl.Series(log.correct))
        tables.append(steps.with_row_index("step", offset=1).with_columns(correct=correct))
    return pl.concat(tables)


def _mastery_by_step(tracer: Tracer, answers: pl.DataFrame, steps: int) -> Floats:
    """Return one student's [steps, nodes] mastery after each of their answers."""
    knowledge = tracer.knowledge(truncated_histories(answers, range(1, steps + 1)))
    # The histories' ids start with their lengths, but come sorted as text, with 10 before 2.
    lengths = knowledge.students.str.extract(r"^(\d+)").cast(pl.Int64)
    return knowledge.mastery()[lengths.arg_sort()]


def _most_asked(asked: Ints) -> list[int]:
    """Return the nodes that come most often, with ties in the tree's order."""
    nodes, counts = np.unique(asked, return_counts=True)
    most_first = nodes[np.argsort(-counts, kind="stable")]
    return most_first[:_MOST_CONCEPTS].tolist()
