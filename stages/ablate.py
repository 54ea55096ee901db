"""Test DCKT without each of its parts, on a course's first fold."""

import typer

from pipeline_lib.core.artifacts import read_table, write_json, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.project.paths import made
from pipeline_lib.project.project import Project
from pipeline_lib.tracers.evaluation import cross_validate

TRACER = "dckt"


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    settings = project.param("tracers", TRACER)
    tables = Course.load(paths.read)
    graphs = read_table(made(paths.graph))

    details = {}
    metrics = {}
    inputs = [paths.read, paths.graph, project.paths.tracer_code(TRACER)]
    with project.checkpoints("ablate", settings, *inputs) as work:
        for ablation in project.param("evaluate", "ablations", course):
            ablated = {**settings, "ablation": ablation}
            result = cross_validate(
                tables, TRACER, ablated, folds=1, seed=project.seed, work=work / ablation, graphs=graphs
            )
            details[ablation] = result.details()
            metrics[ablation] = result.metrics()
    write_json(paths.evaluation("ablations"), details)
    write_metrics(paths.metrics("ablations"), metrics)


if __name__ == "__main__":
    run(lambda: typer.run(main))
