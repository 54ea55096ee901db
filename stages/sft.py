"""Fine-tune the language model on the bank's training questions."""

import typer

from pipeline_lib.cli.launch import LaunchSettings, spread
from pipeline_lib.cli.project import Project
from pipeline_lib.cli.writing import Writing
from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.generator.settings import SFTSettings


def main(name: str) -> None:
    project = Project()
    settings, launch = project.settings(SFTSettings, "sft"), project.settings(LaunchSettings, "launch")
    spread(launch, "stages.sft", name)
    from pipeline_lib.generator.sft import Job, fine_tune

    course, model = Writing(project, name), project.param("language_model")
    with course.work("sft", model, (settings, launch.processes, launch.fsdp)) as work:
        curve = fine_tune(
            Job(model, course.folder / "sft", work, project.seed), course.brief, course.training, settings
        )
        write_metrics(project.metrics / name / "plots" / "sft.json", {"curve": curve})


if __name__ == "__main__":
    run(lambda: typer.run(main))
