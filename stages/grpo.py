"""Train the fine-tuned model further, on the verifier's reward and the gates."""

from collections.abc import Sequence

import typer

from pipeline_lib.cli.launch import LaunchSettings, spread
from pipeline_lib.cli.project import Project
from pipeline_lib.cli.writing import Writing
from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.generator.gates import rewards
from pipeline_lib.generator.prompts import parse
from pipeline_lib.generator.settings import GRPOSettings


def main(name: str) -> None:
    project = Project()
    settings, launch = project.settings(GRPOSettings, "grpo"), project.settings(LaunchSettings, "launch")
    spread(launch, "stages.grpo", name)
    from pipeline_lib.generator.grpo import Job, align
    from pipeline_lib.verifier.model import Verifier

    course = Writing(project, name)
    model, verifier = str(course.folder / "sft"), Verifier.load(course.folder / "verifier")

    def reward(written: Sequence[str], concept_ids: Sequence[str]) -> list[float]:
        examined = course.gates.examine([*map(parse, written)], concept_ids, verifier.verify)
        return rewards(examined, settings.gate_weight)

    with course.work("grpo", model, (settings, launch.processes, launch.fsdp), "verifier") as work:
        curve = align(Job(model, course.folder / "grpo", work, project.seed), course.brief, reward, settings)
        write_metrics(project.metrics / name / "plots" / "grpo.json", {"curve": curve})


if __name__ == "__main__":
    run(lambda: typer.run(main))
