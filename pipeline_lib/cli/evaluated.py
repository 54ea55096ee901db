"""The tracers' evaluation, as the project's stages left it."""

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import read_json
from pipeline_lib.report.tracers import Evaluated


def evaluated(project: Project) -> list[Evaluated]:
    folder, ablated = project.data / "evaluation", project.param("evaluate", "ablations")
    return [
        Evaluated(
            name,
            published_as,
            {tracer: read_json(folder / name / f"{tracer}.json") for tracer in project.param("evaluate", "compared")},
            read_json(folder / name / "ablations.json") if name in ablated else {},
            read_json(folder / name / "classroom.json"),
        )
        for name, published_as in project.param("evaluate", "courses").items()
    ]
