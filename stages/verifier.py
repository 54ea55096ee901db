"""Train the alignment verifier, and judge the bank's questions with it."""

import polars as pl
import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import read_table, write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.verifier.settings import VerifierSettings
from pipeline_lib.verifier.train import train_verifier


def main(name: str) -> None:
    project = Project()
    settings, folder = project.settings(VerifierSettings, "verifier"), project.data / name
    concepts, questions = (read_table(folder / "bank" / f"{table}.parquet") for table in ("concepts", "questions"))
    verifier, judged, _ = train_verifier(concepts, questions, settings, project.seed)
    verifier.save(folder / "verifier")
    write_table(folder / "judged_bank.parquet", judged)
    held_out = judged.filter("held_out")
    figures = {"held_out_questions": held_out.height}
    if held_out.height:
        figures |= held_out.select(pl.mean("alignment"), top1=(pl.col("tests") == pl.col("concept_id")).mean()).row(
            0, named=True
        )
    write_metrics(project.metrics / name / "verifier.json", figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
