"""From a user's course folder to its tree and a tracer, with no run of the pipeline."""

from hashlib import sha256
from pathlib import Path

import polars as pl

from pipeline_lib.core.artifacts import check_replaceable
from pipeline_lib.core.imports import imported_files
from pipeline_lib.core.messages import note
from pipeline_lib.core.resuming import work_folder
from pipeline_lib.course.tables import Course
from pipeline_lib.memory.store import Memory
from pipeline_lib.memory.trees import forget_trees, with_remembered_tree
from pipeline_lib.project.course_tree import place_in_project, with_projects_tree
from pipeline_lib.sources.folder import read_folder
from pipeline_lib.sources.reading import Reading
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tracers.registry import fit_tracer, save_tracer, tracer_module


def read_course(folder: Path, seed: int) -> Course:
    return course_of(read_folder(folder), seed)


def course_of(reading: Reading, seed: int) -> Course:
    """Make a reading into a course, and tell the user of any rows that were dropped."""
    course = reading.course(seed)
    reading.tally.note_dropped()
    return course


def tree_of_folder(folder: Path, seed: int | None, rebuild: bool) -> pl.DataFrame:
    """Return a course's tree as a `concepts` table. With no seed it is its project's tree or, outside one, seed 0's."""
    place = place_in_project(folder) if seed is None else None
    seed = place[0].seed if place else seed or 0
    course = read_course(folder, seed)
    memory = Memory.of(folder)
    if rebuild:
        forget_trees(memory)
    if place:
        project, name = place
        return with_projects_tree(project, name, course).concepts
    return with_remembered_tree(course, memory, seed).concepts


def fit_course(course: Course, memory: Memory, model: str, seed: int, work: Path | None = None) -> Tracer:
    """Fit the tracer named `model` to all the students, on the course's own tree or the one that its memory holds."""
    tracer = fit_tracer(model, with_remembered_tree(course, memory, seed), seed=seed, work=work)
    note(f"Fitted {model} to {course.responses.height} answers of {course.students.height} students.")
    return tracer


def fit_and_save(folder: Path, model: str, seed: int, out: Path) -> None:
    """Fit a tracer to a course's folder and save it. A long fit resumes from checkpoints beside `out`."""
    code = imported_files(tracer_module(model))
    check_replaceable(out)
    memory = Memory.of(folder)
    course = with_remembered_tree(read_course(folder, seed), memory, seed)
    note_if_synthetic(course.synthetic)
    # The job is known by the tables as they were read: the folder itself changes whenever a set is handed out.
    tables = [table.hash_rows().to_numpy().tobytes() for table in (course.responses, course.questions, course.concepts)]
    job = (model, seed, sha256(b"".join(tables)).hexdigest())
    with work_folder(out.resolve().with_name(f".{out.name}.work"), job, *code) as work:
        save_tracer(fit_course(course, memory, model, seed, work), out)


def note_if_synthetic(synthetic: bool) -> None:
    if synthetic:
        note("This course is synthetic: its students are simulated.")
