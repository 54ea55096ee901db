"""Simulate practice and the exam for each module's test students."""

from typing import Any

import polars as pl
import typer

from pipeline_lib.core.artifacts import write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.exam.settings import ExamSettings
from pipeline_lib.exam.simulation import ExamSimulation
from pipeline_lib.exam.study import Study, first_choice_ranks, study
from pipeline_lib.project.project import Project
from pipeline_lib.questions.study_table import read_study_table
from pipeline_lib.tracers.registry import load_tracer


def curve_points(studies: dict[str, Study]) -> list[dict[str, Any]]:
    """Return the curves of every module and method as one list of points, which is how DVC plots them."""
    points = []
    for module, result in studies.items():
        for method, curve in result.curves.items():
            for rounds_done, score in enumerate(curve):
                points.append({"module": module, "method": method, "round": rounds_done, "score": score})
    return points


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    settings = project.settings(ExamSettings, "exam")
    questions = read_study_table(paths.audited)
    tracer_folders = paths.module_tracers()

    studies = {}
    headlines = {}
    rank_points = []
    for module, folder in paths.module_tables().items():
        tracer = load_tracer(tracer_folders[module])
        markers = {name: load_tracer(paths.module_markers(name)[module]) for name in settings.markers}
        simulation = ExamSimulation.of(tracer, Course.load(folder).test.responses, settings, project.seed)
        studies[module] = study(simulation, questions.filter(module=module), markers, settings)
        scores = studies[module].headline_scores()
        headlines[module] = {**scores, "ceiling": tracer.ceiling, "histories": simulation.history_count}
        rank_points += first_choice_ranks(simulation).with_columns(module=pl.lit(module)).to_dicts()

    write_table(paths.served, pl.concat(result.served for result in studies.values()))
    write_metrics(paths.metrics("exam"), headlines)
    write_metrics(paths.metrics("study"), {module: result.to_json() for module, result in studies.items()})
    write_metrics(paths.plot("exam"), {"curve": curve_points(studies)})
    write_metrics(paths.plot("ranks"), {"points": rank_points})


if __name__ == "__main__":
    run(lambda: typer.run(main))
