"""DCKT's transition graph (§4.1.1), as a table of edges.

A graph is counted from answers, so one that a tracer is fitted with must come from its training students alone.
Each fold and each module therefore has a graph of its own.
"""

from collections.abc import Mapping

import polars as pl

from pipeline_lib.course.tables import FOLDS, Course


def transition_graph(course: Course) -> pl.DataFrame:
    """Count how often one main concept directly follows another in the answers of one student.

    The columns are `source`, `target`, `count` and `probability`. The probability is T_ij = n_ij / Σ_k n_ik.
    A step from a concept to itself is no edge, and is left out of that sum.
    """
    main_concepts = course.main_questions.select("question_id", target="concept_id")
    answers = course.responses.join(main_concepts, on="question_id", maintain_order="left")
    previous_concept = pl.col("target").shift().over("student_id")
    steps = answers.select("target", source=previous_concept)
    # A student's first answer has a null source, which this comparison drops too.
    transitions = steps.filter(pl.col("source") != pl.col("target"))
    edges = transitions.group_by("source", "target").len("count")
    total_from_source = pl.col("count").sum().over("source")
    return edges.with_columns(probability=pl.col("count") / total_from_source).sort("source", "target")


def fold_graphs(course: Course) -> pl.DataFrame:
    """Return a graph for each value of the column `test_fold`, counted from the students of the other folds."""
    graphs = []
    for fold in range(FOLDS):
        graph = transition_graph(course.testing_on(fold).train)
        graphs.append(graph.with_columns(test_fold=pl.lit(fold, pl.Int8)))
    return pl.concat(graphs)


def graph_of_fold(graphs: pl.DataFrame, test_fold: int) -> pl.DataFrame:
    """From the table of `fold_graphs`, take the graph to train with when `test_fold` is tested."""
    return graphs.filter(test_fold=test_fold).drop("test_fold")


def module_graphs(modules: Mapping[str, Course]) -> pl.DataFrame:
    """Return the graph of each module's training students, with the module's name in the column `module`."""
    graphs = []
    for name, module in modules.items():
        graphs.append(transition_graph(module.train).with_columns(module=pl.lit(name)))
    return pl.concat(graphs)


def graph_of_module(graphs: pl.DataFrame, module: str) -> pl.DataFrame:
    """From the table of `module_graphs`, take one module's graph."""
    return graphs.filter(module=module).drop("module")
