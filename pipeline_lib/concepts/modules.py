"""Cut a course into modules, each a branch of the tree with its own tracer, and draw classrooms for them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pipeline_lib.concepts.prune import question_counts, restricted_to
from pipeline_lib.concepts.tree import ROOT, Tree
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import FOLDS, TEST_FOLD, Course

WHOLE = "all"
"""The name of the one module of a course that isn't cut."""

_TRAINING_STREAM = 0
_TEST_STREAM = 1


class ClassroomSettings(Settings):
    """How to draw a classroom from a module's students. The defaults are the paper's."""

    students: PositiveInt = 300
    min_questions: PositiveInt = 50
    """How many distinct questions of the module a student must have answered."""
    mean_accuracy: NonNegativeFloat = 0.65
    accuracy_sd: PositiveFloat = 0.15


class ModuleSettings(Settings):
    """The `modules` section of `params.yaml`."""

    choose: list[str] | PositiveInt | None
    """What `choose_modules` takes as `wanted`."""
    classroom: ClassroomSettings | None
    """None keeps every student."""
    simulated_students: PositiveInt | None
    """How many simulated students take the place of the real ones. None keeps the real ones."""


def choose_modules(course: Course, wanted: list[str] | int | None) -> dict[str, Course]:
    """Return the wanted modules by name.

    A list gives the branches with those ids or names, a number N gives the N branches under the root that have most
    bank questions, and None gives the whole course.
    """
    if not wanted:
        return {WHOLE: course}
    if isinstance(wanted, int):
        return _largest_modules(course, wanted)
    return _named_modules(course, wanted)


def _largest_modules(course: Course, count: int) -> dict[str, Course]:
    """Return the largest branches under the root, largest first, by their names or, if those repeat, by their ids."""
    if course.concepts.height == 1:
        return {WHOLE: course}
    tree = Tree(course.concepts)
    branches = np.flatnonzero(tree.parent == ROOT)
    sizes = question_counts(course, tree)[branches]
    largest = branches[np.argsort(-sizes, kind="stable")[:count]].tolist()
    labels = tree.names if tree.names[largest].is_unique().all() else tree.ids
    return {labels[node]: _module_at(node, tree, course) for node in largest}


def _named_modules(course: Course, names: Sequence[str]) -> dict[str, Course]:
    tree = Tree(course.concepts)
    modules = {name: _module_at(_find_node(name, tree), tree, course) for name in names}
    concept_ids = pl.concat(module.concepts["concept_id"] for module in modules.values())
    if concept_ids.is_duplicated().any():
        raise UserError(f"One of the modules {some(names)} lies inside another. Name separate branches.")
    return modules


def _find_node(id_or_name: str, tree: Tree) -> int:
    """Return the node that has this id or, failing that, the one node that has this name."""
    nodes: list[int] = (tree.ids == id_or_name).arg_true().to_list()
    if not nodes:
        nodes = (tree.names == id_or_name).arg_true().to_list()
    if not nodes:
        top_names = tree.names.filter(tree.parent == ROOT)
        raise UserError(f"No concept is called {id_or_name!r}. The top branches are {some(top_names)}.")
    if len(nodes) > 1:
        raise UserError(f"Several concepts are called {id_or_name!r}. Give an id: {some(tree.ids[nodes])}.")
    return nodes[0]


def _module_at(node: int, tree: Tree, course: Course) -> Course:
    """Return the part of the course whose root is `node`, with the students who have answers in it."""
    is_below_node = pl.col("concept_id") != tree.ids[node]
    concepts = tree.concepts[tree.subtree(node)].with_columns(parent_id=pl.when(is_below_node).then("parent_id"))
    module = restricted_to(course, concepts)
    has_answers = pl.col("student_id").is_in(module.responses["student_id"].implode())
    return replace(module, students=module.students.filter(has_answers))


def draw_classroom(module: Course, settings: ClassroomSettings, seed: int) -> Course:
    """Keep students with enough distinct questions, whose accuracies lie nearest to draws from a normal curve.

    Training and test students are drawn apart, 8:2, so that neither side's answers shape the other's choice.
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
    test_size = settings.students // FOLDS
    training_size = settings.students - test_size
    is_test = pl.col("fold") == TEST_FOLD
    training_rng = np.random.default_rng([seed, _TRAINING_STREAM])
    test_rng = np.random.default_rng([seed, _TEST_STREAM])
    training_ids = _draw_students(eligible.filter(~is_test), training_size, settings, training_rng)
    test_ids = _draw_students(eligible.filter(is_test), test_size, settings, test_rng)
    return module.of_students(module.students.filter(pl.col("student_id").is_in(training_ids + test_ids)))


def _draw_students(
    eligible: pl.DataFrame, size: int, settings: ClassroomSettings, rng: np.random.Generator
) -> list[str]:
    """Draw up to `size` accuracies, and return for each the id of the nearest student who isn't yet chosen."""
    targets = rng.normal(settings.mean_accuracy, settings.accuracy_sd, min(size, eligible.height))
    accuracies = eligible["accuracy"].to_numpy(writable=True)
    chosen_ids = []
    for target in targets:
        nearest = int(np.abs(accuracies - target).argmin())
        chosen_ids.append(eligible["student_id"][nearest])
        accuracies[nearest] = np.inf  # This student is never the nearest again.
    return chosen_ids
