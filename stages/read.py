"""Read a course's files into the canonical tables, and split its students and questions."""

from dataclasses import asdict

import typer

from pipeline_lib.core.artifacts import read_table, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.project.project import Project
from pipeline_lib.sources.formats import FORMATS, Source, with_display_names


def main(name: str) -> None:
    project = Project()
    paths = project.course_paths(name)
    source = project.settings(Source, "courses", name, "source")

    reading = source.read()
    course = reading.course(project.seed)
    reading.tally.note_dropped()
    dataset = FORMATS[source.format].dataset or name
    course = with_display_names(course, read_table(project.paths.display_names), dataset)

    course.save(paths.read)
    write_metrics(paths.metrics("read"), asdict(reading.tally) | course.counts())


if __name__ == "__main__":
    run(lambda: typer.run(main))
