"""DCKT's transition graph (§4.1.1), as a list of edges."""

import polars as pl

from pipeline_lib.course.tables import Course


def transition_graph(course: Course) -> pl.DataFrame:
    """`source, target, count, probability`: how often one main concept directly follows another.

    The probability is T_ij = n_ij / Σ_k n_ik, with no edge or count from a concept to itself.
    """
    concepts = course.main_questions.select("question_id", target="concept_id")
    return (
        course.responses.join(concepts, on="question_id", maintain_order="left")
        .select("target", source=pl.col("target").shift().over("student_id"))
        .filter(pl.col("source") != pl.col("target"))
        .group_by("source", "target")
        .len("count")
        .with_columns(probability=pl.col("count") / pl.col("count").sum().over("source"))
        .sort("source", "target")
    )
