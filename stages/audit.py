"""Measure every writer's questions by means that no training or gate has used."""

import typer

from pipeline_lib.audit.writers import gather, grpo_effect, measures
from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import read_table, write_metrics, write_table
from pipeline_lib.core.messages import run


def main(name: str) -> None:
    project = Project()
    folder = project.data / name
    questions = gather(
        {"sft": read_table(folder / "writers" / "sft.parquet"), "kt4eqg": read_table(folder / "pool.parquet")},
        {baseline: read_table(folder / "writers" / f"{baseline}.parquet") for baseline in project.param("baselines")},
        read_table(folder / "judged_bank.parquet"),
        read_table(folder / "bank" / "concepts.parquet"),
    )
    write_table(folder / "audited.parquet", questions)
    figures = {
        module: {"writers": measures(rows), "grpo_minus_sft": grpo_effect(rows)}
        for (module,), rows in questions.group_by("module", maintain_order=True)
    }
    write_metrics(project.metrics / name / "audit.json", figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
