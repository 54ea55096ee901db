"""Record training students' masteries for the long prompt. For the short one the table is empty."""

from collections.abc import Sequence

import polars as pl
import typer

from pipeline_lib.core.artifacts import write_table
from pipeline_lib.core.messages import run
from pipeline_lib.course.splits import exam_histories, truncated_histories
from pipeline_lib.course.tables import Course
from pipeline_lib.project.project import Project
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tracers.registry import load_tracer

STATES = pl.Schema({"module": pl.String(), "mastery": pl.List(pl.Float64)})


def module_states(name: str, module: Course, tracer: Tracer, lengths: Sequence[int]) -> pl.DataFrame:
    """Return a row for each history of a module's training students, with the mastery of each candidate after it.

    Histories are cut to the exam's `lengths`, so that the generator trains on states like those that it will be shown.
    If no student has answered enough for that, whole histories are used.
    """
    answers = module.train.responses
    histories = truncated_histories(answers, lengths)
    if histories.is_empty():
        histories = answers
    mastery = tracer.knowledge(histories).mastery()[:, tracer.candidates]
    return pl.DataFrame({"module": name, "mastery": mastery.tolist()})


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    lengths = project.param("exam", "history_lengths")
    tables = [STATES.to_frame()]
    for name, module_path in paths.module_tables().items():
        module = Course.load(module_path)
        # This refuses a module that has no history to examine. It is better said here than after the training.
        exam_histories(module.test.responses, lengths)
        if project.param("prompt") == "long":
            tracer = load_tracer(paths.module_tracers()[name])
            tables.append(module_states(name, module, tracer, lengths))
    write_table(paths.states, pl.concat(tables))


if __name__ == "__main__":
    run(lambda: typer.run(main))
