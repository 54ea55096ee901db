"""Gather the concepts that can be practised, and their questions."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.concepts.bank import question_bank
from pipeline_lib.core.artifacts import write_table
from pipeline_lib.core.messages import UserError, run
from pipeline_lib.course.tables import Course


def main(name: str) -> None:
    project = Project()
    concepts, questions = question_bank({title: Course.load(path) for title, path in project.modules(name).items()})
    if questions.is_empty():
        raise UserError(
            f"The questions of {name!r} have no `text`, so there is nothing to learn question writing from. "
            "Add that column, or take the course out of `tutored` in params.yaml. Its tracers don't need it."
        )
    write_table(project.data / name / "bank" / "concepts.parquet", concepts)
    write_table(project.data / name / "bank" / "questions.parquet", questions)


if __name__ == "__main__":
    run(lambda: typer.run(main))
