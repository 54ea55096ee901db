"""Give a course its tree, write that as a table that a teacher can edit, and prune it."""

import typer

from pipeline_lib.concepts.prune import TreeSettings, pruned
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.exports.csv_file import write_csv
from pipeline_lib.project.course_tree import with_projects_tree
from pipeline_lib.project.project import Project


def main(name: str) -> None:
    project = Project()
    paths = project.course_paths(name)
    settings = project.course_settings(TreeSettings, name, "tree")
    whole = with_projects_tree(project, name, Course.load(paths.read))
    write_csv(paths.editable_tree, whole.concepts)

    course = pruned(whole, settings)
    course.save(paths.tree)
    tree = Tree(course.concepts)
    figures = {
        "nodes_before_pruning": whole.concepts.height,
        "nodes": len(tree),
        "leaves": len(tree.leaves),
        "levels": tree.levels,
    }
    write_metrics(paths.metrics("tree"), figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
