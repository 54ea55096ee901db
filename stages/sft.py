"""Fine-tune the language model on the bank's training questions."""

import polars as pl
import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import read_table, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.generator.sft import SFTSettings, fine_tune


def main(name: str) -> None:
    project = Project()
    folder = project.data / name
    trained = fine_tune(
        project.param("language_model"),
        read_table(folder / "bank" / "concepts.parquet"),
        read_table(folder / "bank" / "questions.parquet").filter(~pl.col("held_out")),
        project.param("tutored", name, "audience"),
        project.settings(SFTSettings, "sft"),
        project.seed,
    )
    trained.generator.save(folder / "sft")
    write_metrics(project.metrics / name / "plots" / "sft.json", {"curve": trained.curve})


if __name__ == "__main__":
    run(lambda: typer.run(main))
