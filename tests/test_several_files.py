"""A class's answers may come in several files, which may overlap."""

from collections import Counter
from datetime import datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_lib.api import Tutor, UserError
from pipeline_lib.course.overlap import combine_answers
from pipeline_lib.course.tables import RESPONSES
from pipeline_lib.sources.answers import read_responses
from pipeline_lib.sources.folder import read_folder

HEAD = "student_id,question_id,correct\n"
TIMES = [None, datetime(2026, 1, 1), datetime(2026, 1, 2, 9, 30, 5), datetime(2026, 1, 2, 9, 30, 6)]
ROWS = st.lists(st.tuples(*map(st.sampled_from, ("ab", "qr", (0, 1), TIMES))), max_size=8)


@pytest.fixture
def read(tmp_path):
    def with_files(files):
        questions = "question_id,concept_id,text\n" + "".join(f"q{n},c,What is {n}?\n" for n in range(12))
        for name, text in ({"questions.csv": questions} | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return read_folder(tmp_path).course(seed=0)

    return with_files


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(ROWS, min_size=1, max_size=3))
def test_an_answer_counts_as_often_as_in_the_table_that_has_it_most(tables):
    expected = Counter()
    for rows in tables:
        expected |= Counter(rows)
    combined = combine_answers([pl.DataFrame(rows, RESPONSES, orient="row") for rows in tables])
    assert Counter(combined.drop("concept_id").rows()) == expected


def test_overlapping_exports_in_any_order_and_format_give_the_whole_log(demo, tmp_path):
    log = demo.responses
    log[8000:].write_csv(tmp_path / "a.csv")
    log[4000:9000].write_excel(tmp_path / "b.xlsx")
    log[:5000].write_parquet(tmp_path / "c.parquet")
    assert read_responses(sorted(tmp_path.iterdir())).drop("concept_id").equals(log)


def test_every_file_is_read_in_the_order_of_its_name(read):
    names = ["responses.csv", "Responses-week2.tsv", "responses-week10.csv", "responses/1.csv", "responses/b/1.csv"]
    others = dict.fromkeys(["responses.csv.bak", "responses.ods", "responses/.DS_Store", "responses/~$1.xlsx"], "?")
    others["responses/.checkpoints/1.csv"] = "?"
    course = read({name: f"{HEAD}s,q{n},1" for n, name in enumerate(names)} | others)
    assert course.responses["question_id"].to_list() == ["q0", "q1", "q2", "q3", "q4"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("responses-week2.xls", "?", r"responses-week2.xls is not a table"),
        ("responses/2.csv", HEAD + "s,z,1", r"2.csv, row 2: unknown question 'z'"),
        ("responses2.csv", "student_id,question_id,correct,concept_id\ns,q99,1,c", "unknown question 'q99'"),
        ("responses2.csv", "student_id,question_id,correct,concept_id\ns,Why?,1,d", "unknown question 'Why"),
    ],
)
def test_a_fault_in_any_file_is_named(read, name, text, message):
    with pytest.raises(UserError, match=message):
        read({"responses.csv": HEAD + "s,q1,1", name: text})


def test_without_times_a_possible_second_attempt_is_named(read, capsys):
    assert read({"responses1.csv": HEAD + "s,q1,1", "responses2.csv": HEAD + "s,q1,1"}).responses.height == 1
    assert "add a timestamp" in capsys.readouterr().err


def test_a_question_outside_the_bank_counts_if_logged_by_its_text_and_concept(read):
    course = read({"responses.csv": "student_id,question_id,correct,concept_id\ns,What is  3?,1,\ns,Who is 4?,0,c"})
    assert course.responses["question_id"].to_list() == ["q3", "Who is 4?"]
    assert (course.questions.height, course.bank_questions.height) == (13, 12)


def test_an_export_observed_twice_counts_once_but_a_new_attempt_counts(demo, tracer):
    export = demo.responses.head(300)
    once = Tutor(tracer).observe(export)
    assert Tutor(tracer).observe(export.head(200)).observe(export).observe(export).predict().equals(once.predict())
    once.observe(export.head(1).with_columns(pl.col("timestamp") + timedelta(seconds=1)))
    assert once.answer("ann", "q001", True).answer("ann", "q001", True).predict().height == 303


@pytest.mark.parametrize("unit", ["1s", "1m", "1d"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_copy_with_coarser_times_counts_once(demo, unit, order):
    log = demo.responses.with_columns(pl.col("timestamp") + timedelta(seconds=33.7))
    copy = log.head(3000).with_columns(pl.col("timestamp").dt.truncate(unit))
    assert combine_answers([log, copy][::order]).height == log.height


def test_a_copy_without_times_is_named(read, capsys):
    timed = "student_id,question_id,correct,timestamp\ns,q1,1,2026-01-01"
    assert read({"responses1.csv": timed, "responses2.csv": HEAD + "s,q1,1"}).responses.height == 2
    assert "keep only the table with timestamps" in capsys.readouterr().err


def test_one_export_by_id_and_one_by_text_are_the_same_answers_even_as_a_folder(demo, tracer, tmp_path):
    log = demo.responses.head(65)
    text = pl.col("question_id").replace_strict(demo.questions["question_id"], demo.questions["text"])
    folder = tmp_path / "responses"
    folder.mkdir()
    log.write_csv(folder / "a.csv")
    log.with_columns(text).write_csv(folder / "b.csv")
    for source in (sorted(folder.iterdir()), folder, tmp_path):
        assert Tutor(tracer).observe(source).predict().equals(Tutor(tracer).observe(log).predict())


def test_a_text_on_several_concepts_needs_its_concept(read):
    questions = {"questions.csv": "question_id,concept_id,text\nq1,a,Which?\nq2,b,Which?\nq3,b,Which?"}
    with pytest.raises(UserError, match="'q1', 'q2', 'q3', which are on different concepts"):
        read(questions | {"responses.csv": HEAD + "s,Which?,1"})
    course = read(
        questions | {"responses.csv": "student_id,question_id,correct,concept_id\ns,Which?,1,b\nt,Which?,1,a"}
    )
    assert course.responses["question_id"].to_list() == ["q2", "q1"]


def test_a_pass_mark_for_one_file_does_not_fail_all_of_another(read):
    with pytest.raises(UserError, match="responses2.csv is above 1"):
        read({"course.yaml": "pass_mark: 6", "responses1.csv": HEAD + "s,q1,8", "responses2.csv": HEAD + "s,q2,1"})
