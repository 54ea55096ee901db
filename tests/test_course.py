import filecmp
import re
from fractions import Fraction
from pathlib import Path

import polars as pl
import pytest
from conftest import DEMO, FIXTURES

from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core import artifacts
from pipeline_lib.core.atomic import atomic
from pipeline_lib.core.messages import UserError
from pipeline_lib.course.splits import student_folds, truncated_histories
from pipeline_lib.course.tables import Course
from pipeline_lib.memory.store import MEMORY_FOLDER
from pipeline_lib.questions.held_out import hold_out_questions
from scripts import make_demo, make_fixtures


@pytest.mark.parametrize(("script", "folder"), [(make_demo, DEMO), (make_fixtures, FIXTURES)])
def test_the_committed_data_is_what_its_script_makes(script, folder, tmp_path):
    script.main(tmp_path)
    names = [
        path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and MEMORY_FOLDER not in path.parts
    ]
    assert filecmp.cmpfiles(folder, tmp_path, names, shallow=False) == (names, [], [])


def test_the_demo_is_as_described(demo):
    tree = Tree(demo.concepts)
    assert (tree.levels, len(tree.leaves), demo.questions["text"].n_unique(), demo.synthetic) == (3, 16, 480, True)
    late = pl.int_range(pl.len()).over("student_id") > pl.len().over("student_id") / 2
    assert demo.responses.filter(late)["correct"].mean() > demo.responses.filter(~late)["correct"].mean() + 0.03
    assert demo.responses.group_by("student_id").agg(pl.mean("correct"))["correct"].std() > 0.15


@pytest.mark.parametrize(
    ("concept", "solve"),
    [
        ("addition", sum),
        ("adding-fractions", sum),
        ("subtraction", lambda n: max(n) - min(n)),
        ("multiplication", lambda n: n[0] * n[1]),
    ],
)
def test_demo_answers_follow_from_the_text(demo, concept, solve):
    for text, answer in demo.questions.filter(concept_id=concept).select("text", "answer").iter_rows():
        assert solve([Fraction(n) for n in re.findall(r"\d[\d/]*", text)]) == Fraction(answer.split()[0]), text


def test_nobody_changes_fold_when_others_join_and_folds_are_about_equal():
    ids = pl.Series([f"student-{number}" for number in range(5000)])
    everyone = student_folds(ids, 0)
    assert everyone["fold"].unique_counts().to_list() == pytest.approx([1000] * 5, abs=100)
    for size in (1, 30, 31, 4999):
        assert student_folds(ids[:size], 0).join(everyone, on=["student_id", "fold"]).height == size


def test_students_are_split_by_seed_whatever_their_order(demo):
    train, test = (set(side.responses["student_id"]) for side in (demo.train, demo.test))
    assert (len(train | test), train & test) == (200, set())
    assert len(test) == pytest.approx(40, abs=12)
    assert student_folds(demo.responses["student_id"].reverse(), 0).equals(demo.students)
    assert not student_folds(demo.responses["student_id"], 1).equals(demo.students)


def test_questions_that_differ_in_numbers_are_held_out_together():
    texts = [f"Add {n}.5 {word}?" for word in "abcdefghij" for n in (1, 22, 333)]
    questions = pl.DataFrame({"question_id": texts, "concept_id": "c", "text": texts})
    held = hold_out_questions(questions, 0).filter("held_out")["text"]
    assert (len(held), held.str.slice(-2).n_unique()) == (6, 2)


def test_histories_are_prefixes_that_the_student_reached():
    responses = pl.DataFrame({"student_id": list("abaaba"), "question_id": list("uvwxyz")})
    cut = truncated_histories(responses, [2, 3, 9]).group_by("student_id").agg("question_id")
    assert dict(cut.rows()) == {"2:a": ["u", "w"], "2:b": ["v", "y"], "3:a": ["u", "w", "x"]}


def test_an_unknown_format_version_is_refused(demo, tmp_path, monkeypatch):
    demo.save(tmp_path / "[c]")
    assert Course.load(tmp_path / "[c]").responses.equals(demo.responses)
    monkeypatch.setattr(artifacts, "FORMAT_VERSION", 1)
    for read in (
        lambda: Course.load(tmp_path / "[c]"),
        lambda: artifacts.read_table(tmp_path / "[c]/students.parquet"),
    ):
        with pytest.raises(UserError, match="has format version 2, and this kt4eqg reads versions up to 1"):
            read()


def test_a_failed_write_leaves_the_old_folder_whole(demo, tmp_path):
    demo.save(tmp_path / "c")
    with pytest.raises(ZeroDivisionError), artifacts.write_folder(tmp_path / "c", "course") as folder:
        (folder / "responses.parquet").write_text(str(1 / 0))
    assert Course.load(tmp_path / "c").counts() == demo.counts()
    assert [path.name for path in tmp_path.iterdir()] == ["c"]


@pytest.mark.parametrize("fault", ["nothing is made", "the rename fails"])
def test_a_failed_replacement_keeps_the_old_folder(fault, tmp_path, monkeypatch):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/file").write_text("kept")
    with pytest.raises(OSError), atomic(tmp_path / "old") as new:
        if fault == "the rename fails":
            new.mkdir()
            monkeypatch.setattr(Path, "replace", lambda *_: new.open())
    assert (tmp_path / "old/file").read_text() == "kept"
