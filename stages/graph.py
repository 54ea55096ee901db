"""Count the transitions between a course's concepts, among training students."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.concepts.graph import transition_graph
from pipeline_lib.core.artifacts import write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course


def main(name: str) -> None:
    project = Project()
    edges = transition_graph(Course.load(project.data / name / "read").train)
    write_table(project.data / name / "graph.parquet", edges)
    write_metrics(project.metrics / name / "graph.json", {"edges": edges.height})


if __name__ == "__main__":
    run(lambda: typer.run(main))
