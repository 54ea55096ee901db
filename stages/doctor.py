"""Stop a run that can't finish, before it starts."""

import typer

from pipeline_lib.core.artifacts import write_json
from pipeline_lib.core.messages import run
from pipeline_lib.project.doctor import Doctor
from pipeline_lib.project.project import Project


def main() -> None:
    project = Project()
    Doctor(project).examine()
    write_json(project.paths.checked, {})  # Always the same, so that no later stage runs again for it.


if __name__ == "__main__":
    run(lambda: typer.run(main))
