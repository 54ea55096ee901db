"""Make new questions for a course's bank, with no tracer and no answers."""

from pathlib import Path

import polars as pl

from pipeline_lib.core.artifacts import read_table
from pipeline_lib.core.messages import UserError, note, some
from pipeline_lib.course.tables import DIFFICULTIES, main_rows
from pipeline_lib.memory.store import Memory
from pipeline_lib.project.memories import memory_of, own_folder
from pipeline_lib.project.paths import PARAMS, made
from pipeline_lib.project.project import Project
from pipeline_lib.questions.sources import Bank, Stored
from pipeline_lib.questions.variants.making import vary_bank
from pipeline_lib.sources.folder import read_bank
from pipeline_lib.tutor.inventory import QUESTION_COLUMNS, Inventory


def new_questions(
    folder: Path, per_question: int, concept: str | None, difficulty: str | None, seed: int
) -> pl.DataFrame:
    """Return variants of the bank in a course's folder or a project, and remember them. Rejected ones are left out."""
    if per_question < 1 or difficulty not in (None, *DIFFICULTIES):
        raise UserError(f"Ask for 1 variant or more of each question, at one of the levels {some(DIFFICULTIES)}.")
    rows, memory = _bank_and_memory(folder)
    bank = Bank(rows).questions()
    if not bank:
        raise UserError("No question has any `text`, so there is nothing to vary. Add it to `questions`.")
    concepts = sorted({question.concept_id for question in bank})
    if concept is not None and concept not in concepts:
        raise UserError(f"No question has the main concept {concept!r}. The concepts are {some(concepts)}.")

    wanted = {question.question_id for question in bank if concept in (None, question.concept_id)}
    varied = vary_bank(bank, per_question, seed, difficulty, only=wanted)
    if memory.is_writable:
        memory.add_questions(varied.variants)
    else:
        note(f"{memory.folder} can't be written, so these aren't remembered. Log answers to them by their ids.")

    own_concepts = {concept: concept for concept in concepts}
    inventory = Inventory([Bank(rows), Stored(varied.variants)], memory, own_concepts, varied.computed_keys(bank))
    ready = inventory.table().filter(status="ready").drop("difficulty")  # An earlier run may have given it another.
    variants = varied.variants.select("question_id", "difficulty").join(ready, on="question_id", maintain_order="left")
    note(
        f"Made {variants.height} variants of {variants['based_on'].n_unique()} of the {len(wanted)} questions. "
        "A question gets none if there is doubt about how its answer is calculated."
    )
    return variants.select(QUESTION_COLUMNS).drop("status")


def _bank_and_memory(folder: Path) -> tuple[pl.DataFrame, Memory]:
    if (folder / PARAMS).exists():
        project = Project(folder)
        course = next(iter(project.param("tutored") or project.param("courses")))
        note(f"Using the course {course!r}. For another, give its folder.")
        course_folder = own_folder(project, course)
        if course_folder is None:
            as_read = read_table(made(project.course_paths(course).questions_as_read))
            return main_rows(as_read), memory_of(project, course)
        folder = course_folder
    rows = read_bank(folder)
    if rows is None:
        raise UserError(f"{folder} has no `questions` table, with question_id, concept_id, text and answer.")
    return rows, Memory.of(folder)
