"""Gather the concepts that can be practised, and their questions."""

import typer

from pipeline_lib.core.artifacts import write_table
from pipeline_lib.core.messages import UserError, run, some
from pipeline_lib.course.tables import Course
from pipeline_lib.project.project import Project
from pipeline_lib.questions.training_bank import question_bank


def main(course: str) -> None:
    paths = Project().course_paths(course)
    modules = {name: Course.load(folder) for name, folder in paths.module_tables().items()}
    bank = question_bank(modules)

    with_text = set(bank.concepts.join(bank.questions, on="concept_id")["module"])
    without_text = [name for name in modules if name not in with_text]
    if without_text:
        raise UserError(
            f"In {course!r}, the questions of {some(without_text)} have no `text` to learn question writing from. "
            "Add it, choose other modules, or take the course out of `tutored` in params.yaml. "
            "Its tracers don't need it."
        )
    write_table(paths.bank_concepts, bank.concepts)
    write_table(paths.bank_questions, bank.questions)


if __name__ == "__main__":
    run(lambda: typer.run(main))
