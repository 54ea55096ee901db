"""Have another model write: for the oracle's concept, and for one that it chooses from the long prompt."""

from functools import partial

import polars as pl
import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.cli.sampling import sampler
from pipeline_lib.cli.writing import Writing
from pipeline_lib.core.artifacts import write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.exam.methods import own_choice
from pipeline_lib.exam.sitting import ExamSettings, Sitting
from pipeline_lib.generator.pools import summary
from pipeline_lib.generator.settings import BaselineSettings
from pipeline_lib.tracers.registry import load_tracer


def main(name: str, baseline: str) -> None:
    project = Project()
    course, settings = Writing(project, name), project.settings(BaselineSettings, "baselines", baseline)
    exam, tracers = project.settings(ExamSettings, "exam"), project.modules(name, "tracers")
    with sampler(project, course, settings.model or project.param("language_model"), settings.server) as writer:
        parts = [writer.pool(course.questions)]
        for title, path in project.modules(name).items() if settings.choosing_histories != 0 else ():
            sitting = Sitting.of(load_tracer(tracers[title]), Course.load(path).test.responses, exam, project.seed)
            rounds = settings.choosing_rounds or max(exam.all_rounds)
            parts.append(own_choice(sitting.sample(settings.choosing_histories), partial(writer.chosen, title), rounds))
        write_table(course.folder / "writers" / f"{baseline}.parquet", pl.concat(parts, how="diagonal"))
    write_metrics(project.metrics / name / f"pool_{baseline}.json", summary(parts[0]))


if __name__ == "__main__":
    run(lambda: typer.run(main))
