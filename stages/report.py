"""Put every result on one page that needs no network."""

import typer

from pipeline_lib.core.atomic import write_text
from pipeline_lib.core.messages import run
from pipeline_lib.project.project import Project
from pipeline_lib.project.reporting import report


def main() -> None:
    project = Project()
    write_text(project.paths.report, report(project))


if __name__ == "__main__":
    run(lambda: typer.run(main))
