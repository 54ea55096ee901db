"""Gather the tracers' figures on one page."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import atomic, read_json
from pipeline_lib.core.messages import run
from pipeline_lib.report.tracers import Evaluated, page


def main() -> None:
    project = Project()
    folder, ablated = project.data / "evaluation", project.param("evaluate", "ablations")
    courses = [
        Evaluated(
            name,
            published_as,
            {tracer: read_json(folder / name / f"{tracer}.json") for tracer in project.param("evaluate", "compared")},
            read_json(folder / name / "ablations.json") if name in ablated else {},
            read_json(folder / name / "classroom.json"),
        )
        for name, published_as in project.param("evaluate", "courses").items()
    ]
    with atomic(project.metrics / "tracers.md") as draft:
        draft.write_text(page(courses), encoding="utf-8")


if __name__ == "__main__":
    run(lambda: typer.run(main))
