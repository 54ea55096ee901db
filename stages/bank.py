"""Gather the concepts that can be practised, and their questions."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.concepts.bank import question_bank
from pipeline_lib.core.artifacts import write_table
from pipeline_lib.core.messages import UserError, run, some
from pipeline_lib.course.tables import Course


def main(name: str) -> None:
    project = Project()
    concepts, questions = question_bank({title: Course.load(path) for title, path in project.modules(name).items()})
    written = concepts.join(questions, on="concept_id")["module"]
    if blank := [module for module in project.modules(name) if module not in written]:
        raise UserError(
            f"In {name!r}, the questions of {some(blank)} have no `text` to learn question writing from. Add it, "
            "choose other modules, or take the course out of `tutored` in params.yaml. Its tracers don't need it."
        )
    write_table(project.data / name / "bank" / "concepts.parquet", concepts)
    write_table(project.data / name / "bank" / "questions.parquet", questions)


if __name__ == "__main__":
    run(lambda: typer.run(main))
