"""Simulate practice and the exam for each module's test students."""

import polars as pl
import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import read_table, write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.exam.sitting import ExamSettings, Sitting
from pipeline_lib.exam.study import ranks, study
from pipeline_lib.tracers.registry import load_tracer


def main(name: str) -> None:
    project = Project()
    settings, questions = project.settings(ExamSettings, "exam"), read_table(project.data / name / "audited.parquet")
    tracers, markers = project.modules(name, "tracers"), project.modules(name, "markers")
    scores, studies, curves, points = {}, {}, [], []
    for title, path in project.modules(name).items():
        sitting = Sitting.of(load_tracer(tracers[title]), Course.load(path).test.responses, settings, project.seed)
        others = {marker: load_tracer(markers[title] / marker) for marker in settings.markers}
        studies[title] = found = study(sitting, questions.filter(module=title), others, settings)
        scores[title] = found.scores() | {"ceiling": sitting.tracer.ceiling, "histories": len(sitting.start.students)}
        curves += [{"module": title} | point for point in found.curves]
        points += ranks(sitting).with_columns(module=pl.lit(title)).to_dicts()
    write_table(project.data / name / "served.parquet", pl.concat(found.served for found in studies.values()))
    write_metrics(project.metrics / name / "exam.json", scores)
    write_metrics(project.metrics / name / "study.json", {title: found.figures for title, found in studies.items()})
    write_metrics(project.metrics / name / "plots" / "exam.json", {"curve": curves})
    write_metrics(project.metrics / name / "plots" / "ranks.json", {"points": points})


if __name__ == "__main__":
    run(lambda: typer.run(main))
