"""Every format's fixture holds the same answers, so every reader must find them."""

import shutil
import subprocess

import polars as pl
import pytest
from conftest import FIXTURES, ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_lib.core.messages import UserError
from pipeline_lib.core.settings import read_yaml
from pipeline_lib.sources.fetch import FetchSettings, display_names, fetch
from pipeline_lib.sources.formats import FORMATS, Source, with_display_names
from scripts.make_fixtures import answers

SOURCES = {
    name: Source(**course["source"] | {"path": ROOT / course["source"]["path"]})
    for name, course in read_yaml(ROOT / "presets/smoke.yaml")["courses"].items()
}


def read(name, **changes):
    """Read one of the smoke preset's courses, with these changes to its source."""
    return SOURCES[name].model_copy(update=changes).read().course(seed=0)


def test_every_format_is_in_smoke():
    assert {source.format for source in SOURCES.values()} == set(FORMATS)


@pytest.mark.parametrize("name", SOURCES)
def test_a_reader_finds_the_answers_in_order_and_accounts_for_the_rest(name):
    reading = SOURCES[name].read()
    numbers = pl.col("student_id", "question_id").str.extract(r"(\d+)$").cast(int)
    found = reading.course(0).responses.select(numbers, "correct").sort("student_id", maintain_order=True)
    skills_are_questions = name in ("assistments2015", "three-line-folds")
    expected = []
    for answer in answers():
        question = answer.question.skills[0] if skills_are_questions else answer.question.id
        expected.append((answer.student, question, answer.correct))
    assert found.rows() == expected
    assert reading.tally.rows_read - sum(reading.tally.dropped.values()) == found.height


def test_all_releases_of_2009_give_one_course():
    row_per_skill = read("assistments2009")
    collapsed = read("assistments2009", path=FIXTURES / "assistments/2009-collapsed.csv")
    for table in ("responses", "questions", "concepts"):
        assert getattr(row_per_skill, table).equals(getattr(collapsed, table))
    assert row_per_skill.questions.filter(question_id="10")["concept_id"].to_list() == ["1", "2"]
    assert "Area (cm²), café" in row_per_skill.concepts["name"]


def test_xes3g5m_nodes_are_told_apart_by_their_route():
    course = read("xes3g5m")
    assert course.concepts.filter(name="基础")["parent_id"].to_list() == ["Arithmetic", "Measurement"]
    assert course.questions.filter(question_id="12")["text"][0].endswith("\nA. $$2$$\nB. $$3$$")


def test_the_releases_difficulty_is_used_only_on_request_and_merged_concepts_resolve():
    assert read("kt2-xes3g5m").questions["difficulty"].count() == 0
    question = read("kt2-moocradar").questions.filter(question_id="11").row(0, named=True)
    assert question["concept_id"] == "加法"
    assert question["difficulty"] == "easy"


def test_five_fold_files_are_the_five_folds():
    assert sorted(read("four-line-folds").test.students["student_id"]) == ["1", "6"]


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(
    st.lists(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 1)), min_size=1, max_size=5), min_size=1, max_size=8),
    st.booleans(),
    st.sampled_from(["\n", "\r\n", ",\n"]),
)
def test_fold_files_of_any_shape_keep_repeated_attempts(tmp_path_factory, students, has_four_lines, ending):
    lines = []
    for number, rows in enumerate(students):
        ids = ",".join(str(question) for question, _ in rows)
        scores = ",".join(str(score) for _, score in rows)
        if has_four_lines:
            lines += [f"{number},{number}", ids, ids, scores]
        else:
            lines += [str(len(rows)), ids, scores]
    folder = tmp_path_factory.mktemp("folds")
    (folder / "f.csv").write_text(ending.join(lines))
    found = Source(format="folds", path=folder).read().course(0).responses
    assert found.select(pl.col("question_id").cast(int), "correct").rows() == [row for rows in students for row in rows]


def test_a_resaved_fold_file_is_refused(tmp_path):
    (tmp_path / "f.csv").write_text("2\n1;2\n1;0\n")
    with pytest.raises(UserError, match="holds ';'"):
        read("three-line-folds", path=tmp_path)


def test_overlapping_fold_files_are_refused(tmp_path):
    shutil.copytree(FIXTURES / "four-line-folds", tmp_path, dirs_exist_ok=True)
    shutil.copy(tmp_path / "synthetic_pid_test1.csv", tmp_path / "synthetic_pid_train2.csv")
    with pytest.raises(UserError, match="share students"):
        read("four-line-folds", path=tmp_path)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("kt2-xes3g5m", "dataset/XES3G5M/recordings.jsonl"),
        ("xes3g5m", "metadata/questions.json"),
        ("moocradar", "student-problem-fine.json"),
        ("four-line-folds", "synthetic_pid_test2.csv"),
    ],
)
def test_a_cut_off_download_is_named(tmp_path, name, file):
    shutil.copytree(SOURCES[name].path, tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:-9])
    with pytest.raises(UserError, match=file):
        read(name, path=tmp_path)


def test_the_wrong_year_is_named():
    with pytest.raises(UserError, match="no column 'order_id'"):
        read("assistments2009", path=SOURCES["assistments2012"].path)


def fetch_settings(url="", rev=""):
    return FetchSettings(folder=FIXTURES, display_names="concept-names-en.csv", release_url=str(url), release_rev=rev)


def test_display_names_apply_to_their_own_data_set():
    course = read("xes3g5m")
    names = display_names(fetch_settings())
    assert "Addition" in with_display_names(course, names, "XES3G5M").concepts["name"]
    assert with_display_names(course, names, "MOOCRadar").concepts.equals(course.concepts)


def test_the_release_is_fetched_at_its_revision_and_only_once(tmp_path):
    origin = tmp_path / "origin"
    shutil.copytree(FIXTURES / "kt2-release", origin / "data")

    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=origin, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    git("add", ".")
    git("commit", "-m", "Pinned")
    pinned = git("rev-parse", "HEAD")
    git("rm", "-r", "data/KC_tree")
    git("commit", "-m", "Later")
    source = Source(format="kt2-xes3g5m", path=tmp_path / "raw" / "kt2-release")
    with pytest.raises(UserError, match="(?s)Could not fetch.*recordings.jsonl"):
        fetch({"x": source}, fetch_settings(origin, "HEAD"))
    assert not source.path.exists()
    fetch({"x": source}, fetch_settings(origin, pinned))
    fetch({"x": source}, fetch_settings(tmp_path / "gone", pinned))
    assert source.read().course(0).responses.equals(read("kt2-xes3g5m").responses)


def test_a_manual_download_says_which_file_from_where_and_where_it_goes(tmp_path):
    with pytest.raises(UserError, match=r"needs .*raw/problem\.json.*from .*github\.com/THU-KEG"):
        fetch({"m": Source(format="moocradar", path=tmp_path / "raw")}, fetch_settings())
