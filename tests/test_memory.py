"""A class's memory: it lasts, it survives kills and rival writers, and it keeps a built tree still."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from conftest import DEMO, ROOT, copy_course
from polars.testing import assert_frame_equal

from pipeline_lib.api import Tutor, UserError
from pipeline_lib.core import artifacts
from pipeline_lib.memory.store import ANSWERS, SETS, Memory
from pipeline_lib.sources.folder import read_folder


@pytest.fixture
def course(tmp_path):
    """The first twenty of the demo's students. Its questions have no keys, so no time goes on variants."""
    folder = copy_course(DEMO, tmp_path / "course")
    pl.read_csv(folder / "questions.csv", infer_schema=False).drop("answer").write_csv(folder / "questions.csv")
    answers = pl.read_csv(folder / "responses.csv")
    answers.filter(pl.col("student_id") <= "sim-020").write_csv(folder / "responses.csv")
    return folder


def python(script, *arguments):
    command = [sys.executable, "-c", "import sys; from pipeline_lib.api import Tutor\n" + script, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def lesson(tutor, number):
    tutor.enrol([f"joined-{number}"])
    served = tutor.practice(n=2)
    for student, question in served.filter(round=1).select("student_id", "question_id").iter_rows():
        tutor.answer(student, question, correct=question < "q200")
    return served


def test_a_reopened_tutor_equals_one_that_stayed_open(course, tmp_path):
    unbroken = Tutor.open(copy_course(course, tmp_path / "twin"))
    lessons = []
    for number in range(3):
        lessons.append(lesson(Tutor.open(course), number))
        assert lessons[-1].equals(lesson(unbroken, number))
    assert_frame_equal(Tutor.open(course).predict(), unbroken.predict())
    assert pl.concat(lessons).select("student_id", "question_id").n_unique() == 2 * (21 + 22 + 23)


def test_a_project_can_be_opened_too(demo_project):
    served = Tutor.open(".").answer("ann", "q001", False).enrol(["bo"]).practice("ann")
    for tutor in (Tutor.open("."), Tutor.from_project(".")):
        assert tutor.practice("bo").height == 5
        assert tutor.predict("ann").height == 1
        assert set(tutor.practice("ann")["question_id"]).isdisjoint(served["question_id"])
    with pytest.raises(UserError, match="own tracer"):
        Tutor.open(".", model="bkt")


def test_remembered_answers_join_the_course_and_count_once(course):
    before = read_folder(course).responses.height
    export = pl.DataFrame({"student_id": "ann", "question_id": ["q001"] * 2, "correct": 0, "timestamp": "2026-05-01"})
    tutor = Tutor.open(course).observe(export).observe(export).observe(course / "responses.csv").enrol(["bo", "bo"])
    assert tutor.predict().height == read_folder(course).responses.height == before + 2
    export.write_csv(course / "responses-may.csv")
    assert Tutor.open(course).predict().height == read_folder(course).responses.height == before + 2


def test_observing_the_courses_own_file_does_not_stop_edits_to_it_from_counting(course):
    Tutor.open(course).observe(course / "responses.csv")
    mended = pl.read_csv(course / "responses.csv").filter(student_id="sim-001").with_columns(correct=0)
    mended.write_csv(course / "responses.csv")
    assert Tutor.open(course).predict().height == mended.height


def test_a_second_attempt_without_a_time_is_remembered(course):
    attempts = pl.DataFrame({"student_id": "ann", "question_id": "q001", "correct": [1, 1]})
    attempts.head(1).write_csv(course / "responses.csv")
    Tutor.open(course).observe(attempts).observe(attempts)
    assert Tutor.open(course).predict().height == 2


def test_a_new_answer_comes_after_those_stamped_in_a_later_time_zone(course):
    (course / "responses2.csv").write_text("student_id,question_id,correct,timestamp\nann,q001,1,2199-01-01")
    assert Tutor.open(course).answer(" ann ", "q002", True).predict("ann")["question_id"].to_list() == ["q001", "q002"]


def test_a_mistake_is_refused_and_not_remembered(course):
    tutor = Tutor.open(course)
    for mistake, message in [
        (lambda: tutor.enrol(["ann", None]), "blank"),
        (lambda: tutor.answer(" ", "q001", True), "blank"),
        (lambda: tutor.answer("ann", "q01", True), "no question 'q01'"),
        (lambda: tutor.reject(5), "no question '5'"),
        (lambda: tutor.save(course / "responses"), "course's own tables"),
    ]:
        with pytest.raises(UserError, match=message):
            mistake()
    assert Memory.of(course).read(ANSWERS).is_empty()


def test_writers_at_once_lose_nothing_and_repeat_nothing(course):
    script = (
        "tutor = Tutor.open(sys.argv[1]); print(flush=True); input()\n"
        "for turn in range(10):\n"
        "    tutor.answer(sys.argv[2], 'q001', True)\n"
        "    tutor.practice('sim-001', n=1, set_name=f'{sys.argv[2]} {turn}')\n"
        "    tutor.practice('sim-002', n=1, set_name=f'shared {turn}')"
    )
    writers = [python(script, course, name) for name in "ab"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    assert [writer.wait() for writer in writers] == [0, 0]
    memory = Memory.of(course)
    assert memory.read(ANSWERS).height == 20
    handed = memory.read(SETS).group_by("student_id").agg(pl.len(), pl.n_unique("question_id")).sort("student_id")
    assert handed.rows() == [("sim-001", 20, 20), ("sim-002", 10, 10)]


def test_a_kill_in_mid_write_loses_only_that_write_and_frees_the_lock(course):
    script = (
        "import os, polars\n"
        "tutor = Tutor.open(sys.argv[1]).answer('ann', 'q001', True)\n"
        "polars.DataFrame.write_parquet = lambda _, path, **__: (path.write_text('half'), os._exit(9))\n"
        "tutor.answer('ann', 'q002', True)"
    )
    assert python(script, course).wait() == 9
    assert Tutor.open(course).answer("ann", "q003", True).predict("ann")["question_id"].to_list() == ["q001", "q003"]


def test_a_damaged_or_newer_memory_is_refused_and_left_alone(course, monkeypatch):
    tutor = Tutor.open(course)
    with monkeypatch.context() as patch:
        patch.setattr(artifacts, "FORMAT_VERSION", artifacts.FORMAT_VERSION + 1)
        tutor.answer("ann", "q001", True)
    with pytest.raises(UserError, match="Upgrade kt4eqg"):
        tutor.answer("ann", "q002", True)
    file = Memory.of(course).folder / "answers.parquet"
    file.write_text("half")
    with pytest.raises(UserError, match="damaged"):
        tutor.answer("ann", "q002", True)
    assert file.read_text() == "half"


def test_git_ignores_the_memory_wherever_it_is(course):
    subprocess.run(["git", "init", "-q"], cwd=course, check=True)
    Tutor.open(course).answer("ann", "q001", True)
    assert b"kt4eqg-memory" not in subprocess.check_output(["git", "status", "--porcelain", "-uall"], cwd=course)


@pytest.fixture
def tree_of(course, kt4eqg, tmp_path):
    """The course has no tree of its own, and its concepts have only their answers to be grouped by."""
    (course / "concepts.csv").unlink()
    concept = "c" + (pl.int_range(pl.len()) // 12).cast(pl.String)
    questions = pl.read_csv(course / "questions.csv", infer_schema=False)
    questions.select("question_id", concept_id=concept).write_csv(course / "questions.csv")

    def parents(*options):
        kt4eqg("tree", course, "--out", tmp_path / "tree.parquet", *options)
        return dict(pl.read_parquet(tmp_path / "tree.parquet").select("concept_id", "parent_id").rows())

    return parents


def test_a_built_tree_stays_until_it_is_rebuilt(course, tree_of):
    built = tree_of()
    (course / "responses-more.csv").write_bytes((DEMO / "responses.csv").read_bytes())
    assert tree_of() == built
    assert dict(Tutor.fit(course).tracer.tree.concepts.select("concept_id", "parent_id").rows()) == built

    with (course / "questions.csv").open("a") as file:
        file.write("q999,added\n")
    extended = tree_of()
    assert extended.items() > built.items() and extended.keys() - built.keys() == {"added"}
    rebuilt = tree_of("--rebuild")
    assert rebuilt != extended and tree_of() == rebuilt


def test_a_tree_is_not_shared_with_a_seed_that_tests_on_its_students(tree_of):
    first, other = tree_of(), tree_of("--seed", 1)
    assert first != other and tree_of() == first and tree_of("--seed", 1, "--rebuild") == other


def test_a_folder_that_cannot_be_written_still_gets_a_tree(course, tree_of, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK or not Path(path).is_relative_to(course))
    assert len(tree_of()) > 40 and not Memory.of(course).folder.exists()


def test_a_projects_course_shows_the_projects_tree(course, tree_of, demo_project):
    params = demo_project / "params.yaml"
    params.write_text(params.read_text().replace("seed: 0", "seed: 1").replace("data/demo-course", str(course)))
    assert tree_of() == tree_of("--seed", 1) != tree_of("--seed", 0)


@pytest.mark.parametrize("side", ["train", "test"])
def test_a_class_of_one_gets_a_tree_whichever_fold_it_is_in(course, tree_of, demo, side):
    student = getattr(demo, side).students["student_id"][0]
    answers = pl.read_csv(course / "responses.csv").filter(student_id="sim-001")
    answers.with_columns(student_id=pl.lit(student)).write_csv(course / "responses.csv")
    assert len(tree_of()) > 40
