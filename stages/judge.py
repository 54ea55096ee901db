"""Test the judge, have it rate each writer's questions, and measure their fluency under the base model."""

from statistics import fmean
from typing import Any

import polars as pl
import typer

from pipeline_lib.cli.project import WORK, Project
from pipeline_lib.core.artifacts import read_table, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.core.resuming import work_folder
from pipeline_lib.generator.judging import answerable, nll, samples, trial
from pipeline_lib.generator.model import load
from pipeline_lib.generator.settings import JudgeSettings
from pipeline_lib.generator.writers import Writer


def main(name: str) -> None:
    project = Project()
    settings, folder = project.settings(JudgeSettings, "judge"), project.data / name
    questions = read_table(folder / "audited.parquet")
    served = read_table(folder / "served.parquet").filter(source="generated").with_columns(writer=pl.lit("served"))
    drawn = samples(pl.concat([questions, served], how="diagonal"), settings.questions, project.seed)
    modules: dict[str, Any] = {module: {} for module, _ in drawn}
    with work_folder(WORK / "judge", settings, settings.model) as work:
        judge = Writer(settings.model, settings.server, work)
        tested = trial(judge, questions, settings, project.seed)
        label = "answerability" if tested["reliable"] else "unreliable_yes_rate"
        for (module, writer), texts in drawn.items():
            modules[module][writer] = {label: fmean(answerable(judge, texts, settings.batch_size))}
        del judge  # Both may not fit in memory.
        base = load(project.param("language_model"), placed=True)
        for (module, writer), texts in drawn.items():
            modules[module][writer]["nll"] = nll(base, texts)
    write_metrics(project.metrics / name / "judge.json", {"judge": tested, "modules": modules})


if __name__ == "__main__":
    run(lambda: typer.run(main))
