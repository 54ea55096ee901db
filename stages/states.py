"""Record training students' masteries for the long prompt. For the short one the table is empty."""

import polars as pl
import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import write_table
from pipeline_lib.core.messages import run
from pipeline_lib.course.splits import exam_histories, truncated_histories
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.registry import load_tracer


def main(name: str) -> None:
    project = Project()
    states = [pl.DataFrame(schema={"module": pl.String, "mastery": pl.List(pl.Float64)})]
    lengths = project.param("exam", "history_lengths")
    for title, path in project.modules(name).items():
        module = Course.load(path)
        exam_histories(module.test.responses, lengths)  # If there are none, say so now and not after training.
        if project.param("prompt") == "short":
            continue
        tracer = load_tracer(project.modules(name, "tracers")[title])
        answers = module.train.responses
        histories = truncated_histories(answers, lengths)
        mastery = tracer.knowledge(histories if histories.height else answers).mastery()[:, tracer.candidates]
        states.append(pl.DataFrame({"module": title, "mastery": mastery.tolist()}))
    write_table(project.data / name / "states.parquet", pl.concat(states))


if __name__ == "__main__":
    run(lambda: typer.run(main))
