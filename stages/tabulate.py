"""Gather the tracers' figures on one page."""

import typer

from pipeline_lib.cli.evaluated import evaluated
from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import write_text
from pipeline_lib.core.messages import run
from pipeline_lib.report.tracers import page


def main() -> None:
    project = Project()
    write_text(project.metrics / "tracers.md", page(evaluated(project)))


if __name__ == "__main__":
    run(lambda: typer.run(main))
