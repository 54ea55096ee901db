"""Pruning a tree, cutting it into modules, building one, and extending one that was built earlier."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from conftest import ROOT, make_course
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pipeline_lib.concepts.extend import extend_tree
from pipeline_lib.concepts.graph import transition_graph
from pipeline_lib.concepts.induce import build_tree
from pipeline_lib.concepts.modules import ClassroomSettings, choose_modules, draw_classroom
from pipeline_lib.concepts.prune import TreeSettings, pruned
from pipeline_lib.concepts.shape import needs_built_tree, with_tree
from pipeline_lib.concepts.students import with_simulated_students
from pipeline_lib.concepts.tree import Tree, parents_by_id
from pipeline_lib.core.messages import UserError
from pipeline_lib.course.limits import inspect_hierarchy
from pipeline_lib.course.tables import CONCEPTS, RESPONSES, conform


def course_of(parents, sizes):
    """Make a course from {concept: parent} and {concept: its number of questions}, all answered by one student."""
    questions = {f"{concept}-{number}": concept for concept, size in sizes.items() for number in range(size)}
    return make_course(parents, questions, [("s", question, 1) for question in questions])


def flat_course(concept_ids):
    """Make a course with no tree, and a question for each concept."""
    return course_of(dict.fromkeys(concept_ids), dict.fromkeys(concept_ids, 1))


def random_course(rng):
    parents = {"0": None} | {str(node): str(rng.integers(node)) for node in range(1, 25)}
    return course_of(parents, {concept: rng.integers(4) for concept in parents})


def with_generated_questions(course, concept_ids, text=None):
    """Add a question from outside the bank for each of `concept_ids`, with a right answer from the first student."""
    added = pl.DataFrame({"concept_id": concept_ids}).with_columns(
        question_id=pl.format("new-{}", pl.int_range(pl.len())),
        text=pl.lit(text),
        source=pl.lit("generated"),
        held_out=False,
        student_id=pl.lit(course.train.students["student_id"][0]),
        correct=1,
    )
    questions = pl.concat([course.questions, conform(added, course.questions.schema)])
    responses = pl.concat([course.responses, conform(added, RESPONSES)])
    return replace(course, questions=questions, responses=responses)


def prune(course, threshold):
    return pruned(course, TreeSettings(prune=True, merge_threshold=threshold, naming_model=None))


def test_empty_leaves_go_and_small_siblings_merge():
    parents = {"r": None, "A": "r", "B": "r", "C": "r", "a1": "A", "a2": "A", "c1": "C"} | dict.fromkeys("xyz", "B")
    course = prune(course_of(parents, {"a1": 2, "a2": 2, "x": 9, "y": 1, "z": 2}), threshold=2)
    parent_by_name = dict(course.concepts.select("name", "parent_id").rows())
    assert parent_by_name == {"r": None, "A": "r", "B": "r", "x": "B", "z / y": "B"}
    assert dict(course.questions["concept_id"].value_counts().rows()) == {"A": 4, "x": 9, "z+": 3}


def test_merging_leaves_a_choice():
    course = prune(course_of({"r": None, "u": "r", "a": "u", "b": "u"}, {"a": 1, "b": 1}), threshold=5)
    assert len(Tree(course.concepts).leaves) == 2


@pytest.mark.parametrize("seed", range(30))
def test_pruning_keeps_every_question_in_one_tree(seed):
    rng = np.random.default_rng(seed)
    course = random_course(rng)
    after = prune(course, threshold=int(rng.integers(8)))
    tree = Tree(after.concepts)
    assert after.questions["question_id"].equals(course.questions["question_id"])
    assert set(tree.ids[tree.leaves]) <= set(after.questions["concept_id"]) <= set(tree.ids)
    assert len(tree) == after.concepts.height


@pytest.mark.parametrize("threshold", [None, 0, 2, 6])
@pytest.mark.parametrize("seed", range(5))
def test_questions_from_outside_the_bank_leave_the_pruned_concepts_as_they_were(seed, threshold):
    rng = np.random.default_rng(seed)
    course = random_course(rng)
    # There are enough of them to raise the automatic threshold, if they were counted.
    concept_ids = rng.choice(course.concepts["concept_id"].to_list(), 800).tolist()
    after = prune(with_generated_questions(course, concept_ids), threshold)
    assert after.concepts.equals(prune(course, threshold).concepts)
    assert set(after.questions["concept_id"]) <= set(after.concepts["concept_id"])
    assert set(after.responses["question_id"]) == set(after.questions["question_id"])


def test_a_question_from_outside_the_bank_follows_its_concept():
    course = course_of({"r": None} | dict.fromkeys(("x", "y", "z", "empty"), "r"), {"x": 9, "y": 1, "z": 2})
    after = prune(with_generated_questions(course, ["x", "y", "empty"]), threshold=2)
    generated = after.questions.filter(source="generated")
    assert generated.select("question_id", "concept_id").rows() == [("new-0", "x"), ("new-1", "z+")]


@pytest.fixture
def three_branches():
    return course_of({"A": None, "B": None, "C": None, "b1": "B", "b2": "B"}, {"A": 2, "b1": 2, "b2": 1, "C": 1})


def test_modules_are_chosen_by_name_or_by_size(three_branches):
    largest = choose_modules(three_branches, 2)
    assert list(largest) == ["B", "A"]
    assert largest["B"].counts() == {"students": 1, "answers": 3, "questions": 3, "concepts": 3}
    assert choose_modules(three_branches, ["B"])["B"].concepts.equals(largest["B"].concepts)


@pytest.mark.parametrize(("wanted", "message"), [(["D"], "No concept is called 'D'"), (["B", "b1"], "inside another")])
def test_unknown_or_nested_modules_are_refused(three_branches, wanted, message):
    with pytest.raises(UserError, match=message):
        choose_modules(three_branches, wanted)


def test_the_largest_modules_are_those_with_most_bank_questions(three_branches):
    course = with_generated_questions(three_branches, ["C"] * 9)
    assert list(choose_modules(course, 2)) == ["B", "A"]


def test_simulated_students_answer_only_the_bank(three_branches):
    course = with_generated_questions(three_branches, ["C"] * 9)
    expected = with_simulated_students(three_branches, 3, seed=0).responses
    assert with_simulated_students(course, 3, seed=0).responses.equals(expected)


def test_a_classroom_follows_the_wanted_accuracy_and_the_split():
    answers = []
    for student in range(2000):
        answered = 40 if student % 7 else 10
        right = student % 41
        answers += [(f"s{student}", f"q{question}", int(question < right)) for question in range(answered)]
    course = make_course({"c": None}, {f"q{question}": "c" for question in range(40)}, answers)

    classroom = draw_classroom(course, ClassroomSettings(students=200, min_questions=20), seed=0)
    students = classroom.responses.group_by("student_id").agg(answered=pl.len(), accuracy=pl.mean("correct"))
    assert classroom.train.students.height == 160
    assert classroom.test.students.height == 40
    assert students["answered"].min() == 40
    assert students["accuracy"].mean() == pytest.approx(0.65, abs=0.03)
    assert students["accuracy"].std() == pytest.approx(0.15, abs=0.03)


def test_the_transition_graph_stays_within_a_student():
    rows = [("s", "a", 1), ("t", "c", 1), ("s", "a", 1), ("s", "b", 0), ("s", "a", 1), ("s", "c", 1), ("s", "a", 1)]
    course = make_course(dict.fromkeys("ABC"), {"a": "A", "b": "B", "c": "C"}, [*rows, ("s", "b", 1)])
    assert transition_graph(course).rows() == [
        ("A", "B", 2, 2 / 3),
        ("A", "C", 1, 1 / 3),
        ("B", "A", 1, 1),
        ("C", "A", 1, 1),
    ]


def hidden_groups(concepts=16):
    """Make a course whose concepts are named by number and have no text. Concept c draws on ability c % 4."""
    rng = np.random.default_rng(0)
    ability = rng.uniform(0.1, 0.9, (200, 4))
    concept_of = {f"{concept}-{number}": concept for concept in range(concepts) for number in range(4)}
    answers = [
        (str(student), question, int(rng.random() < ability[student, concept % 4]))
        for student in range(200)
        for question, concept in concept_of.items()
    ]
    questions = {question: str(concept) for question, concept in concept_of.items()}
    return make_course(dict.fromkeys(questions.values()), questions, answers)


def siblings(course):
    """Return the sets of concepts that have questions and share a parent."""
    leaves = course.concepts.filter(pl.col("concept_id").is_in(course.questions["concept_id"].implode()))
    return {frozenset(group) for group in leaves.group_by("parent_id").agg("concept_id")["concept_id"]}


def test_a_tree_is_built_only_for_several_concepts_without_parents():
    assert needs_built_tree(flat_course(["a", "b"]))
    assert not needs_built_tree(flat_course(["a"]))
    assert not needs_built_tree(course_of({"a": None, "b": None, "c": "b"}, {"a": 1, "c": 1}))


def test_a_tree_is_found_from_results_alone():
    expected = {frozenset(map(str, range(ability, 16, 4))) for ability in range(4)}
    assert siblings(with_tree(hidden_groups(), 0)) == expected


def test_a_tree_is_found_from_text_alone():
    names = [f"{topic}{part}" for topic in ("分数", "geometry ", "electric ") for part in ("甲", "乙", "丙", "丁")]
    course = with_tree(flat_course(names), 0, namer=lambda groups: ["T", None, None])
    assert siblings(course) == {frozenset(names[start : start + 4]) for start in (0, 4, 8)}
    group_names = course.concepts.filter(parent_id="all")["name"]
    assert group_names[0] == "T"
    assert group_names[1].endswith("& more")


def test_test_students_do_not_shape_the_tree():
    course = hidden_groups()
    is_tested = pl.col("student_id").is_in(course.test.students["student_id"].implode())
    tampered = pl.when(is_tested).then(pl.col("question_id") < pl.col("student_id")).otherwise("correct")
    changed = replace(course, responses=course.responses.with_columns(correct=tampered))
    assert with_tree(changed, 0).concepts.equals(with_tree(course, 0).concepts)


def test_questions_from_outside_the_bank_do_not_shape_the_tree():
    course = hidden_groups()
    changed = with_generated_questions(course, ["0", "1", "2", "3"], text="All four have these same words.")
    assert with_tree(changed, 0).concepts.equals(with_tree(course, 0).concepts)


EARLIER_IDS = [
    f"{subject} {topic} {part}"
    for subject, topics in {"geometry": ("angles", "circles", "polygons"), "electric": ("fields", "motors")}.items()
    for topic in topics
    for part in "abcdefgh"
]
NEW_IDS = ["geometry circles z", "poetry", "42", "all", "all+", "group 1", "group 1+", "group 1.1"]


@pytest.fixture(scope="module")
def earlier():
    """A built tree with groups inside groups."""
    tree = build_tree(flat_course(EARLIER_IDS).train, seed=0)
    assert {"all", "group 1", "group 1.1"} <= set(tree["parent_id"])
    return tree


def ancestors(concepts, concept_id):
    """List the groups above a concept by name, and by id apart from any `+` that keeps it clear of a concept's."""
    parents = parents_by_id(concepts)
    names = dict(concepts.select("concept_id", "name").rows())
    found = []
    group_id = parents[concept_id]
    while group_id is not None:
        found.append((group_id.rstrip("+"), names[group_id]))
        group_id = parents[group_id]
    return found


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(kept=st.sets(st.sampled_from(EARLIER_IDS), min_size=1), new=st.sets(st.sampled_from(NEW_IDS)))
@example(kept=set(EARLIER_IDS), new=set(NEW_IDS))
def test_an_extended_tree_holds_todays_concepts_and_moves_none(earlier, kept, new):
    course = flat_course(sorted(kept | new)).train
    reworded = course.concepts.with_columns(name=pl.col("name") + " today", description=pl.lit("Described today"))
    course = replace(course, concepts=reworded)
    extended = extend_tree(course, earlier, seed=0)

    assert extended.schema == CONCEPTS
    assert extended["concept_id"].is_unique().all()
    assert extended["parent_id"].null_count() == 1
    assert not inspect_hierarchy(parents_by_id(extended)).cycles
    tree = Tree(extended)
    assert len(tree) == extended.height
    # The leaves are exactly today's concepts, so no group is empty and no concept that has gone is left.
    leaves = tree.concepts[tree.leaves].drop("parent_id").sort("concept_id")
    assert leaves.equals(course.concepts.drop("parent_id"))

    parents = parents_by_id(extended)
    earlier_parents = parents_by_id(earlier)
    for concept_id in kept:
        assert ancestors(extended, concept_id) == ancestors(earlier, concept_id)
        if earlier_parents[concept_id] not in new:
            assert parents[concept_id] == earlier_parents[concept_id]
    assert {parents[concept_id] for concept_id in new} <= {parents[concept_id] for concept_id in kept}
    assert extend_tree(course, extended, seed=1).equals(extended)


def test_with_nothing_changed_the_tree_is_the_same(earlier):
    extended = extend_tree(flat_course(EARLIER_IDS).train, earlier, seed=1)
    assert Tree(extended).concepts.equals(Tree(earlier).concepts)


def test_a_new_concept_joins_the_one_with_the_most_similar_name(earlier):
    course = flat_course([*EARLIER_IDS, "geometry circles a again", "electric motors c again"])
    parents = parents_by_id(extend_tree(course.train, earlier, seed=0))
    assert parents["geometry circles a again"] == parents["geometry circles a"]
    assert parents["electric motors c again"] == parents["electric motors c"]
    assert parents["geometry circles a"] != parents["electric motors c"]


def test_a_new_concept_joins_those_with_the_most_similar_results():
    earlier = build_tree(hidden_groups(16).train, seed=0)
    course = hidden_groups(20)
    extended = replace(course, concepts=extend_tree(course.train, earlier, seed=0))
    assert siblings(extended) == {frozenset(map(str, range(ability, 20, 4))) for ability in range(4)}


def test_with_no_earlier_concept_left_the_new_ones_go_under_the_root(earlier):
    extended = extend_tree(flat_course(["all", "group 1", "poetry"]).train, earlier, seed=0)
    assert parents_by_id(extended) == {"all+": None, "all": "all+", "group 1": "all+", "poetry": "all+"}


def test_without_a_new_concept_scikit_learn_is_not_imported(earlier):
    program = """
import pickle, sys
from pipeline_lib.concepts.extend import extend_tree
extend_tree(*pickle.load(sys.stdin.buffer), seed=0)
assert "sklearn" not in sys.modules
"""
    arguments = pickle.dumps((flat_course(EARLIER_IDS[5:]).train, earlier))
    subprocess.run([sys.executable, "-c", program], input=arguments, cwd=ROOT, check=True)
