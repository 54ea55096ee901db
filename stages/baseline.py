"""Have another model write: for each given concept, and for concepts that it chooses from the long prompt."""

from functools import partial

import polars as pl
import typer

from pipeline_lib.core.artifacts import write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.exam.methods import own_choice
from pipeline_lib.exam.settings import ExamSettings
from pipeline_lib.exam.simulation import ExamSimulation
from pipeline_lib.generator.pools import Sampler, summary
from pipeline_lib.generator.settings import BaselineSettings
from pipeline_lib.project.project import Project
from pipeline_lib.project.sampling import sampler
from pipeline_lib.project.writing import Writing
from pipeline_lib.tracers.registry import load_tracer


def own_choices(project: Project, course: str, writer: Sampler, settings: BaselineSettings) -> list[pl.DataFrame]:
    """Return a table for each module, of the questions that the writer sets as it tutors the exam's histories."""
    if settings.choosing_histories == 0:
        return []
    exam = project.settings(ExamSettings, "exam")
    rounds = settings.choosing_rounds or max(exam.all_rounds)
    paths = project.course_paths(course)
    tracer_folders = paths.module_tracers()
    tables = []
    for module, folder in paths.module_tables().items():
        tracer = load_tracer(tracer_folders[module])
        everyone = ExamSimulation.of(tracer, Course.load(folder).test.responses, exam, project.seed)
        simulation = everyone.sample(settings.choosing_histories)
        tables.append(own_choice(simulation, partial(writer.chosen, module), rounds))
    return tables


def main(course: str, baseline: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    settings = project.settings(BaselineSettings, "baselines", baseline)
    writing = Writing(project, course)
    model = settings.model or project.param("language_model")
    with sampler(project, writing, model, settings.server, stage="baseline") as writer:
        pool = writer.pool(writing.questions)
        written = pl.concat([pool, *own_choices(project, course, writer, settings)], how="diagonal")
        write_table(paths.writer_pool(baseline), written)
    write_metrics(paths.metrics(f"pool_{baseline}"), summary(pool))


if __name__ == "__main__":
    run(lambda: typer.run(main))
