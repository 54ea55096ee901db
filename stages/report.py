"""Put every result on one page that needs no network."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.cli.reporting import report
from pipeline_lib.core.artifacts import write_text
from pipeline_lib.core.messages import run


def main() -> None:
    project = Project()
    write_text(project.report, report(project))


if __name__ == "__main__":
    run(lambda: typer.run(main))
