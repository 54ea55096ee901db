"""Train the fine-tuned model further, on the verifier's reward."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import read_table, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.generator.gates import examine, rewards
from pipeline_lib.generator.grpo import GRPOSettings, align
from pipeline_lib.verifier.model import Verifier


def main(name: str) -> None:
    project = Project()
    settings, folder = project.settings(GRPOSettings, "grpo"), project.data / name
    concepts, verifier = read_table(folder / "bank" / "concepts.parquet"), Verifier.load(folder / "verifier")
    trained = align(
        str(folder / "sft"),
        concepts,
        project.param("tutored", name, "audience"),
        lambda written, concept_ids: rewards(examine(written, concept_ids, concepts, verifier.judge)),
        settings,
        project.seed,
    )
    trained.generator.save(folder / "grpo")
    write_metrics(project.metrics / name / "plots" / "grpo.json", {"curve": trained.curve})


if __name__ == "__main__":
    run(lambda: typer.run(main))
