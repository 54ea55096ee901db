"""Score KT² on a new class that it learns from answer by answer."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.evaluation import classroom


def main(name: str) -> None:
    project = Project()
    figures = classroom(Course.load(project.data / name / "tree"), project.param("tracers", "kt2"))
    write_metrics(project.data / "evaluation" / name / "classroom.json", figures)
    write_metrics(project.metrics / name / "classroom.json", figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
