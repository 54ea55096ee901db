"""Modules, each a branch of the tree with its own tracer, and the classrooms drawn for them."""

from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pipeline_lib.concepts.prune import question_counts
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import FOLDS, TEST_FOLD, Course

WHOLE = "all"


class ClassroomSettings(Settings):
    students: PositiveInt = 300
    min_questions: PositiveInt = 50
    mean_accuracy: NonNegativeFloat = 0.65
    accuracy_sd: PositiveFloat = 0.15


class ModuleSettings(Settings):
    choose: list[str] | PositiveInt | None
    classroom: ClassroomSettings | None
    simulated_students: PositiveInt | None


def choose_modules(course: Course, wanted: list[str] | int | None) -> dict[str, Course]:
    """The whole course, branches by name or id, or the N branches under the root with most questions."""
    if not wanted or (course.concepts.height == 1 and isinstance(wanted, int)):
        return {WHOLE: course}
    tree = Tree(course.concepts)
    top = np.flatnonzero(tree.parent == 0)
    if isinstance(wanted, int):
        largest = top[np.argsort(-question_counts(course, tree)[top], kind="stable")[:wanted]]
        labels = (tree.names if tree.names[largest].is_unique().all() else tree.ids)[largest]
        return {label: _branch(course, tree, node) for label, node in zip(labels, largest.tolist(), strict=True)}
    modules = {}
    for name in wanted:
        found = (tree.ids == name).arg_true().to_list() or (tree.names == name).arg_true().to_list()
        if not found:
            raise UserError(f"No concept is called {name!r}. The top branches are {some(tree.names[top])}.")
        if len(found) > 1:
            raise UserError(f"Several concepts are called {name!r}. Give an id: {some(tree.ids[found])}.")
        modules[name] = _branch(course, tree, found[0])
    if pl.concat(module.concepts["concept_id"] for module in modules.values()).is_duplicated().any():
        raise UserError(f"One of the modules {some(wanted)} lies inside another. Name separate branches.")
    return modules


def _branch(course: Course, tree: Tree, root: int) -> Course:
    concepts = tree.concepts[tree.subtree(root)]
    inside = pl.col("concept_id").is_in(concepts["concept_id"].implode())
    questions = course.questions.filter(inside, inside.first().over("question_id"))
    responses = course.responses.filter(pl.col("question_id").is_in(questions["question_id"].implode()))
    return replace(
        course,
        concepts=concepts.with_columns(parent_id=pl.when(pl.int_range(pl.len()) > 0).then("parent_id")),
        questions=questions,
        responses=responses,
        students=course.students.filter(pl.col("student_id").is_in(responses["student_id"].implode())),
    )


def draw_classroom(module: Course, settings: ClassroomSettings, seed: int) -> Course:
    """Students with enough distinct questions, whose accuracies lie nearest to draws from a normal curve.

    Training and test students are drawn apart, 8:2, so neither side's answers shape the other's choice.
    """
    eligible = (
        module.responses.group_by("student_id")
        .agg(questions=pl.col("question_id").n_unique(), accuracy=pl.col("correct").mean())
        .filter(pl.col("questions") >= settings.min_questions)
        .join(module.students, on="student_id")
        .sort("student_id")
    )
    if eligible.is_empty():
        raise UserError(
            f"No student answered {settings.min_questions} questions of the module. "
            "Lower `classroom.min_questions`, or remove `classroom`."
        )
    tested = settings.students // FOLDS
    chosen = []
    for is_test, size in ((False, settings.students - tested), (True, tested)):
        rng = np.random.default_rng([seed, is_test])
        side = eligible.filter((pl.col("fold") == TEST_FOLD) == is_test)
        accuracy = side["accuracy"].to_numpy(writable=True)
        for target in rng.normal(settings.mean_accuracy, settings.accuracy_sd, min(size, side.height)):
            nearest = int(np.abs(accuracy - target).argmin())
            accuracy[nearest] = np.inf
            chosen.append(side["student_id"][nearest])
    return module.of_students(module.students.filter(pl.col("student_id").is_in(chosen)))
