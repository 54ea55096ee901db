"""Test the judge, have it rate each writer's questions, and measure their fluency under the base model."""

import typer

from pipeline_lib.cli.project import WORK, Project
from pipeline_lib.core.artifacts import read_table, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.core.resuming import work_folder
from pipeline_lib.generator.judging import nll, rate, samples
from pipeline_lib.generator.model import load
from pipeline_lib.generator.settings import JudgeSettings
from pipeline_lib.generator.writers import Writer


def main(name: str) -> None:
    project = Project()
    settings, folder = project.settings(JudgeSettings, "judge"), project.data / name
    questions = read_table(folder / "audited.parquet")
    drawn = samples(questions, read_table(folder / "served.parquet"), settings.questions, project.seed)
    with work_folder(WORK / "judge", settings, settings.model) as work:
        tested, rates = rate(Writer(settings.model, settings.server, work), questions, drawn, settings, project.seed)
        base = load(project.param("language_model"), placed=True)  # Only now, as both may not fit in memory.
        modules = {
            module: {writer: rates[module][writer] | {"nll": nll(base, texts)} for writer, texts in writers.items()}
            for module, writers in drawn.items()
        }
    write_metrics(project.metrics / name / "judge.json", {"judge": tested, "modules": modules})


if __name__ == "__main__":
    run(lambda: typer.run(main))
