"""Cross-validate one tracer on one course."""

import typer

from pipeline_lib.core.artifacts import read_table, write_json, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.project.paths import made
from pipeline_lib.project.project import Project
from pipeline_lib.tracers.evaluation import cross_validate


def main(course: str, tracer: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    settings = project.param("tracers", tracer)
    folds = project.param("evaluate", "compared", tracer)
    tables = Course.load(paths.read)
    graphs = read_table(made(paths.graph))

    inputs = [paths.read, paths.graph, project.paths.tracer_code(tracer)]
    with project.checkpoints("evaluate", (tracer, settings, folds), *inputs) as work:
        result = cross_validate(tables, tracer, settings, folds, project.seed, work, graphs)
    write_json(paths.evaluation(tracer), result.details())
    write_metrics(paths.metrics(f"tracers/{tracer}"), result.metrics())


if __name__ == "__main__":
    run(lambda: typer.run(main))
