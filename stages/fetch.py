"""Download what can be downloaded, and stop if any course's files are missing."""

import typer

from pipeline_lib.core.artifacts import write_table
from pipeline_lib.core.messages import run
from pipeline_lib.project.project import Project
from pipeline_lib.sources.fetch import FetchSettings, display_names, fetch
from pipeline_lib.sources.formats import Source


def main() -> None:
    project = Project()
    settings = project.settings(FetchSettings, "fetch")
    sources = {name: project.settings(Source, "courses", name, "source") for name in project.param("courses")}
    fetch(sources, settings)
    write_table(project.paths.display_names, display_names(settings))


if __name__ == "__main__":
    run(lambda: typer.run(main))
