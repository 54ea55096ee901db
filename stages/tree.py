"""Give a course its tree, and write that as a table that a teacher can edit."""

from functools import partial

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.concepts.prune import TreeSettings, pruned
from pipeline_lib.concepts.shape import with_tree
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.core.spreadsheets import export
from pipeline_lib.course.tables import Course


def main(name: str) -> None:
    project = Project()
    settings = project.course_settings(TreeSettings, name, "tree")
    namer = None
    if settings.naming_model:
        from pipeline_lib.generator.naming import name_groups

        namer = partial(name_groups, settings.naming_model)
    whole = with_tree(Course.load(project.data / name / "read"), project.seed, namer)
    export(whole.concepts, project.data / name / "concepts.csv")
    course = pruned(whole, settings)
    course.save(project.data / name / "tree")
    tree = Tree(course.concepts)
    figures = {"nodes_before_pruning": whole.concepts.height, "nodes": len(tree), "leaves": len(tree.leaves)}
    write_metrics(project.metrics / name / "tree.json", figures | {"levels": tree.levels})


if __name__ == "__main__":
    run(lambda: typer.run(main))
