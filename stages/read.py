"""Read a course's files into the canonical tables, and split its students and questions."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import read_table, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.sources.formats import FORMATS, Source, with_display_names


def main(name: str) -> None:
    project = Project()
    source = project.settings(Source, "courses", name, "source")
    reading = source.read()
    names = read_table(project.data / "names.parquet")
    course = with_display_names(reading.course(project.seed), names, FORMATS[source.format].dataset or name)
    reading.tally.note_dropped()
    course.save(project.data / name / "read")
    write_metrics(project.metrics / name / "read.json", vars(reading.tally) | course.counts())


if __name__ == "__main__":
    run(lambda: typer.run(main))
