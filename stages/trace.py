"""Fit the chosen tracer to each module's training students, and score it on the test students."""

from typing import Any

import typer

from pipeline_lib.concepts.shape import flattened
from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.project.module_tracers import FittedModule, fit_module_tracers, module_checkpoints
from pipeline_lib.project.project import Project
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tracers.registry import fit_tracer
from pipeline_lib.tracers.scoring import Scores, predictions, score


def score_on_test_students(tracer: Tracer, module: Course) -> Scores:
    responses = module.test.responses
    return score(predictions(responses, tracer.predict(responses)))


def module_metrics(project: Project, tracer: str, fit: FittedModule) -> dict[str, Any]:
    """Score one module's tracer. One that uses the tree is also fitted to a flat one, to show the tree's worth."""
    metrics: dict[str, Any] = score_on_test_students(fit.tracer, fit.module)
    if fit.tracer.uses_tree:
        settings = project.param("tracers", tracer)
        flat = fit_tracer(tracer, flattened(fit.module.train), settings, project.seed, graph=fit.graph)
        metrics["flat_tree"] = score_on_test_students(flat, fit.module)
    return metrics


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    tracer = project.param("trace", "model")
    with module_checkpoints(project, "trace", course, tracer) as work:
        fits = fit_module_tracers(project, course, tracer, paths.tracers, work)
        metrics = {name: module_metrics(project, tracer, fit) for name, fit in fits.items()}
    write_metrics(paths.metrics("trace"), metrics)


if __name__ == "__main__":
    run(lambda: typer.run(main))
