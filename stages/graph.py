"""Count the transitions between a course's concepts, once for the training students of each fold."""

import typer

from pipeline_lib.concepts.graph import fold_graphs, graph_of_fold
from pipeline_lib.core.artifacts import write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import TEST_FOLD, Course
from pipeline_lib.project.project import Project


def main(course: str) -> None:
    paths = Project().course_paths(course)
    graphs = fold_graphs(Course.load(paths.read))
    write_table(paths.graph, graphs)
    write_metrics(paths.metrics("graph"), {"edges": graph_of_fold(graphs, TEST_FOLD).height})


if __name__ == "__main__":
    run(lambda: typer.run(main))
