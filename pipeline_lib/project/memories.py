"""Where the memory of each of a project's courses is kept. It is never among DVC's outputs."""

from pathlib import Path

from pipeline_lib.memory.store import MEMORY_FOLDER, Memory
from pipeline_lib.project.project import Project
from pipeline_lib.sources.formats import Source


def own_folder(project: Project, course: str) -> Path | None:
    """Return the course's folder if it is in our own format, or None if it is a public data set."""
    source = project.settings(Source, "courses", course, "source")
    return project.root / source.path if source.format == "course" else None


def memory_of(project: Project, course: str) -> Memory:
    """A course's memory is in its folder. A public data set may be one file, or shared, so its memory is apart."""
    folder = own_folder(project, course)
    if folder is None:
        return Memory(project.root / "data" / MEMORY_FOLDER / course)
    return Memory.of(folder)
