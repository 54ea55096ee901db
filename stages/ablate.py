"""Test DCKT without each of its parts, on a course's first fold."""

import typer

from pipeline_lib.cli.project import WORK, Project
from pipeline_lib.core.artifacts import write_json, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.core.resuming import work_folder
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.evaluation import cross_validate


def main(name: str) -> None:
    project = Project()
    path, settings = project.data / name / "read", project.param("tracers", "dckt")
    course, figures, details = Course.load(path), {}, {}
    with work_folder(WORK / "ablate", (settings, project.seed), path) as work:
        for ablation in project.param("evaluate", "ablations", name):
            figures[ablation], details[ablation] = cross_validate(
                course, "dckt", {**settings, "ablation": ablation}, 1, project.seed, work / ablation
            )
    write_json(project.data / "evaluation" / name / "ablations.json", details)
    write_metrics(project.metrics / name / "ablations.json", figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
