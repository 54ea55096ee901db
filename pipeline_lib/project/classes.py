"""Load all that a tutor needs for one class, from a course's folder or from a reproduced project."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from pipeline_lib.concepts.modules import WHOLE, ModuleSettings
from pipeline_lib.core.artifacts import read_table
from pipeline_lib.core.messages import UserError, note, some
from pipeline_lib.course.tables import Course, main_rows
from pipeline_lib.memory.store import Memory
from pipeline_lib.memory.variants import up_to_date
from pipeline_lib.project.fitting import course_of, fit_course
from pipeline_lib.project.memories import memory_of, own_folder
from pipeline_lib.project.paths import CoursePaths
from pipeline_lib.project.project import Project
from pipeline_lib.questions.identity import content_id
from pipeline_lib.questions.lookup import original_ids
from pipeline_lib.questions.sources import Bank, LanguageModelPool, QuestionSource, Stored
from pipeline_lib.questions.variants.varied_bank import VariedBank
from pipeline_lib.sources.folder import read_bank, read_folder
from pipeline_lib.sources.layout import answer_files
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tracers.registry import TRACERS, load_tracer
from pipeline_lib.tutor.inventory import Inventory


class LoadedClass(NamedTuple):
    tracer: Tracer
    answers: pl.DataFrame
    """Those in the course's files, without those in its memory."""
    inventory: Inventory
    """It holds the class's memory too."""


def class_in_folder(folder: Path, model: str | Path, seed: int) -> LoadedClass:
    """Load a course's files, and a tracer: one of that name fitted to the files, or the one saved at that path.

    The answers in the memory are left out, so the same files give the same tracer however often they are loaded.
    """
    reading = read_folder(folder, remembered_answers=False)
    course = course_of(reading, seed)
    memory = Memory.of(folder)
    is_name = isinstance(model, str) and (model in TRACERS or not Path(model).exists())
    tracer = fit_course(course, memory, str(model), seed) if is_name else load_tracer(Path(model))
    traced_as = _traced_as(course.questions, tracer)
    _note_changes_since_fitting(course.bank_questions, tracer, traced_as, remedy="Fit it again")
    inventory = _inventory(course.bank_questions, VariedBank(), memory, traced_as, seed)
    return LoadedClass(tracer, reading.answers_as_logged(), inventory)


def class_in_project(root: Path, course: str | None, module: str | None, needs_answers: bool) -> LoadedClass:
    """Load a module of a tutored course: the pipeline's tracer and drafts, and the course's files as they are today."""
    project = Project(root)
    course = _pick("course", course, list(project.param("tutored")))
    paths = project.course_paths(course)
    module = _pick("module", module, list(paths.module_tables()))
    tracer = load_tracer(paths.module_tracers()[module])
    as_traced = Course.load(paths.module_tables()[module])

    bank, answers = _as_of_today(own_folder(project, course), as_traced, project.seed, needs_answers)
    as_read = read_table(paths.questions_as_read) if paths.questions_as_read.exists() else bank
    traced_as = _traced_as(as_read, tracer)

    settings = project.course_settings(ModuleSettings, course, "modules")
    if settings.simulated_students:
        answers = as_traced.responses
    elif settings.classroom:
        answers = answers.join(as_traced.students, on="student_id", how="semi", maintain_order="left")
    if module == WHOLE:
        _note_changes_since_fitting(bank, tracer, traced_as, remedy="Run `dvc repro`")
    else:
        outside = bank.filter(~pl.col("concept_id").is_in(list(traced_as)))
        answers = answers.filter(~original_ids(pl.col("question_id")).is_in(outside["question_id"].implode()))

    varied = VariedBank.load(paths.variants) if paths.variants.exists() else VariedBank()
    drafts = (
        [LanguageModelPool(_pool(paths, traced_as), project.param("language_model"))] if paths.pool.exists() else []
    )
    inventory = _inventory(
        bank, varied, memory_of(project, course), traced_as, project.seed, drafts, _alignments(paths)
    )
    return LoadedClass(tracer, answers, inventory)


def _inventory(
    bank_rows: pl.DataFrame,
    varied: VariedBank,
    memory: Memory,
    traced_as: dict[str, str],
    seed: int,
    drafts: Sequence[QuestionSource] = (),
    alignments: dict[str, float] | None = None,
) -> Inventory:
    """Gather a class's sources of questions. Bank questions that have never been varied are varied now."""
    bank = Bank(bank_rows)
    bank_questions = bank.questions()
    varied = up_to_date(varied, bank_questions, memory, seed)
    sources: list[QuestionSource] = [bank, Stored(varied.variants), *drafts]
    return Inventory(sources, memory, traced_as, varied.computed_keys(bank_questions), alignments or {})


def _as_of_today(
    folder: Path | None, as_traced: Course, seed: int, needs_answers: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the bank and the answers from the course's files, or where there are none as the pipeline had them.

    A public data set, which has no `folder`, doesn't change. A colleague who has pulled the results may have no files.
    """
    if folder is None:
        return as_traced.bank_questions, as_traced.responses
    if needs_answers and answer_files(folder):
        reading = read_folder(folder, remembered_answers=False)
        return course_of(reading, seed).bank_questions, reading.answers_as_logged()
    if needs_answers:
        note(f"{folder} has no `responses` table, so the answers are those of the last `dvc repro`.")
    bank = read_bank(folder)
    return as_traced.bank_questions if bank is None else bank, as_traced.responses


def _pick(kind: str, wanted: str | None, choices: list[str]) -> str:
    """Return the course or module that the user asked for, or else the first."""
    if not choices:
        raise UserError("No course is listed under `tutored` in params.yaml, so there are no questions.")
    if wanted is None:
        if len(choices) > 1:
            note(f"Using the {kind} {choices[0]!r}. Pass --{kind} for {some(choices[1:])}.")
        return choices[0]
    if wanted not in choices:
        raise UserError(f"There is no {kind} {wanted!r} to practise. Choose from {some(choices)}.")
    return wanted


def _beside_the_tracers_concepts(questions: pl.DataFrame, tracer: Tracer) -> pl.DataFrame:
    """Return the questions that the tracer knows, with their own main `concept_id` and the tracer's, as `traced`."""
    traced = tracer.catalogue.main_questions.select("question_id", traced="concept_id")
    return main_rows(questions).select("question_id", "concept_id").join(traced, on="question_id")


def _traced_as(questions: pl.DataFrame, tracer: Tracer) -> dict[str, str]:
    """Map the course's concepts to the tracer's. One that was merged is found by where its questions went."""
    shared = _beside_the_tracers_concepts(questions, tracer)
    by_questions = shared.group_by("concept_id").agg(pl.col("traced").mode().min()).sort("concept_id")
    return dict(by_questions.iter_rows()) | {key: key for key in tracer.tree.ids}


def _note_changes_since_fitting(bank: pl.DataFrame, tracer: Tracer, traced_as: dict[str, str], remedy: str) -> None:
    """Say what in today's bank the tracer can't follow until it is fitted again."""
    new_concepts = sorted(set(bank["concept_id"]) - traced_as.keys())
    if new_concepts:
        note(f"The tracer doesn't know the concepts {some(new_concepts)}, so they aren't practised. {remedy}.")
    shared = _beside_the_tracers_concepts(bank, tracer)
    moved = shared.filter(pl.col("concept_id").replace(traced_as) != pl.col("traced"))["question_id"].sort()
    if len(moved):
        note(f"The tracer still counts answers to {some(moved)} toward their earlier concepts. {remedy}.")


def _pool(paths: CoursePaths, traced_as: dict[str, str]) -> pl.DataFrame:
    """Read the generator's samples. One for a merged concept goes under its first member, which the course knows."""
    first_member: dict[str, str] = {}
    for own, traced in traced_as.items():
        first_member.setdefault(traced, own)
    return read_table(paths.pool).with_columns(pl.col("concept_id").replace(first_member))


def _alignments(paths: CoursePaths) -> dict[str, float]:
    """Gather the verifier's scores of the bank and of the pool by `content_id`, as far as the pipeline has run."""
    alignments: dict[str, float] = {}
    for path, column in ((paths.pool, "question"), (paths.judged_bank, "text")):
        if path.exists():
            scored = read_table(path).select(column, "alignment").sort("alignment")
            alignments |= {content_id(text): alignment for text, alignment in scored.iter_rows()}
    return alignments
