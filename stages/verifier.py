"""Train the alignment verifier, and judge the bank's questions with it."""

import polars as pl
import typer

from pipeline_lib.core.artifacts import read_table, write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.project.project import Project
from pipeline_lib.verifier.settings import VerifierSettings
from pipeline_lib.verifier.train import train_verifier


def held_out_figures(judged: pl.DataFrame) -> dict[str, float]:
    """Count the held-out questions and, if there are any, give their mean alignment and top-1 accuracy."""
    held_out = judged.filter("held_out")
    if held_out.is_empty():
        return {"held_out_questions": 0}
    is_right = pl.col("predicted_concept") == pl.col("concept_id")
    figures = held_out.select(held_out_questions=pl.len(), alignment=pl.mean("alignment"), top1=is_right.mean())
    return figures.row(0, named=True)


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    settings = project.settings(VerifierSettings, "verifier")
    fit = train_verifier(read_table(paths.bank_concepts), read_table(paths.bank_questions), settings, project.seed)
    fit.verifier.save(paths.verifier)
    write_table(paths.judged_bank, fit.judged)
    write_metrics(paths.metrics("verifier"), held_out_figures(fit.judged))


if __name__ == "__main__":
    run(lambda: typer.run(main))
