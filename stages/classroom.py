"""Score KT² on a new class that it learns from answer by answer."""

import typer

from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.project.project import Project
from pipeline_lib.tracers.classroom import classroom


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    scores = classroom(Course.load(paths.tree), project.param("tracers", "kt2"))
    write_metrics(paths.evaluation("classroom"), scores._asdict())
    write_metrics(paths.metrics("classroom"), scores._asdict())


if __name__ == "__main__":
    run(lambda: typer.run(main))
