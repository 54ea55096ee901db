from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from conftest import make_course

from pipeline_lib.concepts.graph import transition_graph
from pipeline_lib.concepts.modules import ClassroomSettings, choose_modules, draw_classroom
from pipeline_lib.concepts.prune import TreeSettings, pruned
from pipeline_lib.concepts.shape import with_tree
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.messages import UserError


def course_of(parents, sizes):
    questions = {f"{concept}-{n}": concept for concept, size in sizes.items() for n in range(size)}
    return make_course(parents, questions, [("s", question, 1) for question in questions])


def prune(course, threshold):
    return pruned(course, TreeSettings(prune=True, merge_threshold=threshold, naming_model=None))


def test_empty_leaves_go_and_small_siblings_merge():
    parents = {"r": None, "A": "r", "B": "r", "C": "r", "a1": "A", "a2": "A", "c1": "C"} | dict.fromkeys("xyz", "B")
    course = prune(course_of(parents, {"a1": 2, "a2": 2, "x": 9, "y": 1, "z": 2}), threshold=2)
    assert dict(course.concepts.select("name", "parent_id").rows()) == {
        "r": None, "A": "r", "B": "r", "x": "B", "z / y": "B",
    }  # fmt: skip
    assert dict(course.questions["concept_id"].value_counts().rows()) == {"A": 4, "x": 9, "z+": 3}


def test_merging_leaves_a_choice():
    course = prune(course_of({"r": None, "u": "r", "a": "u", "b": "u"}, {"a": 1, "b": 1}), threshold=5)
    assert len(Tree(course.concepts).leaves) == 2


@pytest.mark.parametrize("seed", range(30))
def test_pruning_keeps_every_question_in_one_tree(seed):
    rng = np.random.default_rng(seed)
    parents = {"0": None} | {str(node): str(rng.integers(node)) for node in range(1, 25)}
    course = course_of(parents, {concept: rng.integers(4) for concept in parents})
    after = prune(course, int(rng.integers(8)))
    tree = Tree(after.concepts)
    assert after.questions["question_id"].equals(course.questions["question_id"])
    assert set(tree.ids[tree.leaves]) <= set(after.questions["concept_id"]) <= set(tree.ids)
    assert len(tree) == after.concepts.height


def test_modules_by_name_or_size():
    course = course_of({"A": None, "B": None, "C": None, "b1": "B", "b2": "B"}, {"A": 2, "b1": 2, "b2": 1, "C": 1})
    largest = choose_modules(course, 2)
    assert list(largest) == ["B", "A"]
    assert largest["B"].counts() == {"students": 1, "answers": 3, "questions": 3, "concepts": 3}
    assert choose_modules(course, ["B"])["B"].concepts.equals(largest["B"].concepts)
    for wanted, message in ((["D"], "No concept is called 'D'"), (["B", "b1"], "inside another")):
        with pytest.raises(UserError, match=message):
            choose_modules(course, wanted)


def test_a_classroom_follows_the_wanted_accuracy_and_the_split():
    rows = [(f"s{s}", f"q{q}", int(q < s % 41)) for s in range(2000) for q in range(40 if s % 7 else 10)]
    course = make_course({"c": None}, {f"q{q}": "c" for q in range(40)}, rows)
    room = draw_classroom(course, ClassroomSettings(students=200, min_questions=20), seed=0)
    each = room.responses.group_by("student_id").agg(pl.len(), pl.mean("correct"))
    assert (room.train.students.height, room.test.students.height, each["len"].min()) == (160, 40, 40)
    assert (each["correct"].mean(), each["correct"].std()) == pytest.approx((0.65, 0.15), abs=0.03)


def test_the_transition_graph_stays_within_a_student():
    rows = [("s", "a", 1), ("t", "c", 1), ("s", "a", 1), ("s", "b", 0), ("s", "a", 1), ("s", "c", 1), ("s", "a", 1)]
    course = make_course(dict.fromkeys("ABC"), {"a": "A", "b": "B", "c": "C"}, [*rows, ("s", "b", 1)])
    assert transition_graph(course).rows() == [
        ("A", "B", 2, 2 / 3),
        ("A", "C", 1, 1 / 3),
        ("B", "A", 1, 1),
        ("C", "A", 1, 1),
    ]


def hidden_groups():
    """Sixteen concepts named by number, with no text; concept c draws on ability c % 4."""
    rng = np.random.default_rng(0)
    ability = rng.uniform(0.1, 0.9, (200, 4))
    rows = [
        (str(s), f"{c}-{n}", int(rng.random() < ability[s, c % 4]))
        for s in range(200)
        for c in range(16)
        for n in range(4)
    ]
    return make_course(dict.fromkeys(map(str, range(16))), {q: q.split("-")[0] for _, q, _ in rows}, rows)


def siblings(course):
    leaves = course.concepts.filter(pl.col("concept_id").is_in(course.questions["concept_id"].implode()))
    return {frozenset(group) for group in leaves.group_by("parent_id").agg("concept_id")["concept_id"]}


def test_a_tree_is_found_from_results_alone():
    assert siblings(with_tree(hidden_groups(), 0)) == {frozenset(map(str, range(g, 16, 4))) for g in range(4)}


def test_a_tree_is_found_from_text_alone():
    names = [f"{topic}{part}" for topic in ("分数", "geometry ", "electric ") for part in ("甲", "乙", "丙", "丁")]
    course = with_tree(course_of(dict.fromkeys(names), dict.fromkeys(names, 1)), 0, lambda groups: ["T", None, None])
    assert siblings(course) == {frozenset(names[start : start + 4]) for start in (0, 4, 8)}
    titles = course.concepts.filter(parent_id="all")["name"]
    assert titles[0] == "T" and titles[1].endswith("& more")


def test_test_students_do_not_shape_the_tree():
    course = hidden_groups()
    tested = pl.col("student_id").is_in(course.test.students["student_id"].implode())
    fake = pl.when(tested).then(pl.col("question_id") < pl.col("student_id")).otherwise("correct")
    changed = replace(course, responses=course.responses.with_columns(correct=fake))
    assert with_tree(changed, 0).concepts.equals(with_tree(course, 0).concepts)
