"""Test the judge, have it rate each writer's questions, and measure their fluency under the base model."""

from collections import defaultdict

import typer

from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.generator.judging import Rating, draw_samples, nll, trial, yes_rate
from pipeline_lib.generator.model import load
from pipeline_lib.generator.settings import JudgeSettings
from pipeline_lib.generator.writers import Writer
from pipeline_lib.project.project import Project
from pipeline_lib.questions.study_table import read_study_table


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    settings = project.settings(JudgeSettings, "judge")
    questions = read_study_table(paths.audited)
    samples = draw_samples(questions, read_study_table(paths.served), settings.questions, project.seed)

    with project.checkpoints("judge", settings, settings.model) as checkpoints:
        judge = Writer(settings.model, settings.server, checkpoints)
        reliability = trial(judge, questions, settings, project.seed)
        yes_rates = [yes_rate(judge, sample.texts, settings.batch_size) for sample in samples]
        del judge  # The judge and the base model may not both fit in memory.
        base = load(project.param("language_model"), placed=True)
        ratings = [Rating(rate, nll(base, sample.texts)) for sample, rate in zip(samples, yes_rates, strict=True)]

    modules: dict[str, dict[str, object]] = defaultdict(dict)
    for sample, rating in zip(samples, ratings, strict=True):
        modules[sample.module][sample.writer] = rating.to_json(reliability)
    write_metrics(paths.metrics("judge"), {"judge": reliability.to_json(), "modules": modules})


if __name__ == "__main__":
    run(lambda: typer.run(main))
