"""A course's tree as a project has it, for both the `tree` stage and the `tree` command."""

from functools import partial
from pathlib import Path

from pipeline_lib.concepts.prune import TreeSettings
from pipeline_lib.concepts.shape import with_tree
from pipeline_lib.course.tables import Course
from pipeline_lib.memory.store import Memory
from pipeline_lib.memory.trees import with_remembered_tree
from pipeline_lib.project.memories import own_folder
from pipeline_lib.project.project import Project, projects_around


def with_projects_tree(project: Project, name: str, course: Course) -> Course:
    """Give the project's course of that name its tree, unpruned, by the project's seed and naming model."""
    naming_model = project.course_settings(TreeSettings, name, "tree").naming_model
    namer = None
    if naming_model:
        from pipeline_lib.generator.naming import name_groups

        namer = partial(name_groups, naming_model)

    folder = own_folder(project, name)
    if folder is None:  # A public data set gains no answers, so its tree can follow from its files alone.
        return with_tree(course, project.seed, namer)
    return with_remembered_tree(course, Memory.of(folder), project.seed, naming_model, namer)


def place_in_project(folder: Path) -> tuple[Project, str] | None:
    """Return the project that has this folder as a course, and its name for the course, or None if there is none."""
    for project in projects_around(folder.resolve()):
        for name in project.param("courses"):
            listed = own_folder(project, name)
            if listed is not None and listed.resolve() == folder.resolve():
                return project, name
    return None
