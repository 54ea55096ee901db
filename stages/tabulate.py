"""Gather the tracers' figures on one page."""

import typer

from pipeline_lib.core.atomic import write_text
from pipeline_lib.core.messages import run
from pipeline_lib.project.evaluated import read_evaluations
from pipeline_lib.project.project import Project
from pipeline_lib.report.tracers import markdown_page


def main() -> None:
    project = Project()
    write_text(project.paths.tracer_comparison, markdown_page(read_evaluations(project)))


if __name__ == "__main__":
    run(lambda: typer.run(main))
