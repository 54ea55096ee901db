"""Count the transitions between each module's concepts, among its training students.

A module's graph is no part of the course's: two of its concepts follow one another even if the student answered on
another module in between, and its students may be a drawn classroom or simulated ones.
"""

import typer

from pipeline_lib.concepts.graph import module_graphs
from pipeline_lib.core.artifacts import write_table
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.project.project import Project


def main(course: str) -> None:
    paths = Project().course_paths(course)
    modules = {name: Course.load(path) for name, path in paths.module_tables().items()}
    write_table(paths.module_graphs, module_graphs(modules))


if __name__ == "__main__":
    run(lambda: typer.run(main))
