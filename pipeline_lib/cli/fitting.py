"""From a user's course folder to a tracer, with no project."""

from pathlib import Path

from pipeline_lib.concepts.shape import with_tree
from pipeline_lib.core.messages import note
from pipeline_lib.course.tables import Course
from pipeline_lib.sources.folder import read_folder
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tracers.registry import fit_tracer, tracer_kind


def course_with_tree(path: Path, seed: int) -> Course:
    reading = read_folder(path)
    course = reading.course(seed)
    reading.tally.note_dropped()
    return with_tree(course, seed)


def fit_course(path: Path, model: str, seed: int, work: Path | None = None) -> Tracer:
    tracer_kind(model)  # Refuse a wrong name before the reading.
    course = course_with_tree(path, seed)
    tracer = fit_tracer(model, course, seed=seed, work=work)
    note(f"Fitted {model} to {course.responses.height} answers of {course.students.height} students.")
    return tracer
