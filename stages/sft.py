"""Fine-tune the language model on the bank's training questions."""

import typer

from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.generator.settings import SFTSettings
from pipeline_lib.project.launch import LaunchSettings, relaunch_if_distributed
from pipeline_lib.project.project import Project
from pipeline_lib.project.writing import Writing


def main(course: str) -> None:
    project = Project()
    settings = project.settings(SFTSettings, "sft")
    launch = project.settings(LaunchSettings, "launch")
    relaunch_if_distributed(launch, "stages.sft", course)

    # These take seconds to import, which a process that only launches others can save.
    from pipeline_lib.generator.sft import fine_tune
    from pipeline_lib.generator.training import Job

    writing = Writing(project, course)
    base_model = project.param("language_model")
    with writing.checkpoints("sft", base_model, (settings, launch.processes, launch.fsdp)) as checkpoints:
        job = Job(base_model, writing.paths.sft, checkpoints, project.seed)
        curve = fine_tune(job, writing.prompt_builder, writing.training_questions, writing.gates, settings)
        write_metrics(writing.paths.plot("sft"), {"curve": curve})


if __name__ == "__main__":
    run(lambda: typer.run(main))
