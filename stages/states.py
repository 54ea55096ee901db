"""Record training students' masteries for the long prompt. For the short one the table is empty."""

import polars as pl
import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import write_table
from pipeline_lib.core.messages import run
from pipeline_lib.course.splits import truncated_histories
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.registry import load_tracer


def main(name: str) -> None:
    project = Project()
    states = [pl.DataFrame(schema={"module": pl.String, "mastery": pl.List(pl.Float64)})]
    for title, path in project.modules(name).items() if project.param("prompt") == "long" else ():
        tracer = load_tracer(project.modules(name, "tracers")[title])
        answers = Course.load(path).train.responses
        histories = truncated_histories(answers, project.param("exam", "history_lengths"))
        mastery = tracer.knowledge(histories if histories.height else answers).mastery()[:, tracer.candidates]
        states.append(pl.DataFrame({"module": title, "mastery": mastery.tolist()}))
    write_table(project.data / name / "states.parquet", pl.concat(states))


if __name__ == "__main__":
    run(lambda: typer.run(main))
