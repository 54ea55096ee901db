"""List a course's markers in their folder. The exam depends on that folder, so it must exist even with no markers."""

import typer

from pipeline_lib.core.artifacts import write_json
from pipeline_lib.core.messages import run
from pipeline_lib.project.project import Project


def main(name: str) -> None:
    project = Project()
    write_json(project.course_paths(name).marker_list, {"markers": list(project.param("exam", "markers"))})


if __name__ == "__main__":
    run(lambda: typer.run(main))
