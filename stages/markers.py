"""Fit one of the other tracers that mark the practice (Table 5) to each module's training students."""

import typer

from pipeline_lib.core.messages import run
from pipeline_lib.project.module_tracers import fit_module_tracers, module_checkpoints
from pipeline_lib.project.project import Project


def main(course: str, tracer: str) -> None:
    project = Project()
    destination = project.course_paths(course).markers / tracer
    with module_checkpoints(project, "markers", course, tracer) as work:
        fit_module_tracers(project, course, tracer, destination, work)


if __name__ == "__main__":
    run(lambda: typer.run(main))
