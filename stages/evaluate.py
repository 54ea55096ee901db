"""Cross-validate one tracer on one course."""

import typer

from pipeline_lib.cli.project import WORK, Project
from pipeline_lib.core.artifacts import write_json, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.core.resuming import work_folder
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.evaluation import cross_validate


def main(name: str, tracer: str) -> None:
    project = Project()
    path = project.data / name / "read"
    job = tracer, project.param("tracers", tracer), project.param("evaluate", "compared", tracer), project.seed
    with work_folder(WORK / "evaluate", job, path) as work:
        figures, details = cross_validate(Course.load(path), *job, work)
    write_json(project.data / "evaluation" / name / f"{tracer}.json", details)
    write_metrics(project.metrics / name / "tracers" / f"{tracer}.json", figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
