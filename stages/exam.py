"""Simulate practice and the exam for each module's test students."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import read_table, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.exam.simulate import ExamSettings, sit_exam
from pipeline_lib.tracers.registry import load_tracer


def main(name: str) -> None:
    project = Project()
    settings, tracers = project.settings(ExamSettings, "exam"), project.modules(name, "tracers")
    pools = {
        "untrained_oracle": read_table(project.data / name / "pool_untrained.parquet"),
        "kt4eqg": read_table(project.data / name / "pool.parquet"),
    }
    figures, points = {}, []
    for title, path in project.modules(name).items():
        tracer = load_tracer(tracers[title])
        histories, curves = sit_exam(tracer, Course.load(path).test.responses, pools, settings, project.seed)
        scores = {"initial": curves["oracle"][0]} | {method: curve[-1] for method, curve in curves.items()}
        figures[title] = scores | {"ceiling": tracer.ceiling, "histories": histories}
        for method, curve in curves.items():
            points += [{"module": title, "method": method, "round": k, "score": score} for k, score in enumerate(curve)]
    write_metrics(project.metrics / name / "exam.json", figures)
    write_metrics(project.metrics / name / "plots" / "exam.json", {"curve": points})


if __name__ == "__main__":
    run(lambda: typer.run(main))
