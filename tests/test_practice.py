"""What `practice` serves: only checked questions, from the course's present files, and none twice."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pipeline_lib.api import Tutor, UserError
from pipeline_lib.memory.store import NEW_QUESTIONS, Memory
from pipeline_lib.questions.record import Question, to_table
from pipeline_lib.questions.sources import Bank
from pipeline_lib.sources.folder import read_folder

COURSE = Path("data/demo-course")
pytestmark = pytest.mark.usefixtures("demo_project")


def edit(table, change):
    change(pl.read_csv(COURSE / f"{table}.csv", infer_schema=False)).write_csv(COURSE / f"{table}.csv")


def best_concept(tutor, student="sim-007"):
    return tutor.recommend(student, top=1)["concept_id"][0]


def a_draft(tutor):
    return tutor.questions().filter(status="draft", concept_id=best_concept(tutor)).row(0, named=True)


@pytest.mark.parametrize("source", [None, "generated", "bank"])
def test_no_draft_is_served_even_when_the_bank_runs_out(source, capsys):
    tutor = Tutor.from_project()
    assert tutor.questions().filter(status="draft").height > 50
    served = tutor.practice("sim-007", n=1_000_000, source=source)
    answered = tutor.predict("sim-007")["question_id"]
    assert set(served["check"]) == {"teacher"} and not served["answer"].has_nulls()
    assert sorted([*served["question_id"], *set(answered)]) == [f"q{number:03}" for number in range(1, 481)]
    assert "places are empty" in capsys.readouterr().err


def test_the_chosen_concept_is_served_with_a_true_reason(demo):
    tutor = Tutor.from_project()
    best = tutor.recommend("sim-007", top=1).row(0, named=True)
    served = tutor.practice("sim-007", n=1, reasons=True).row(0, named=True)
    own = demo.responses.filter(student_id="sim-007").join(demo.questions, on="question_id")
    tried = own.filter(concept_id=best["concept_id"])["correct"]
    record = f"{tried.sum()} of {len(tried)} right so far" if len(tried) else "not tried yet"
    assert served["concept_id"] == best["concept_id"]
    assert served["reason"].startswith(f"{record}; estimated mastery {best['mastery']:.0%}")


def test_an_approved_draft_is_served_with_its_answer_and_outlives_the_pool():
    tutor = Tutor.from_project()
    draft = a_draft(tutor)
    with pytest.raises(UserError, match="no answer yet"):
        tutor.approve(draft["question_id"])
    tutor.approve(draft["question_id"], answer=0, solution="Count.")
    Path("data/demo/synthetic-maths/pool.parquet").unlink()
    served = Tutor.from_project().practice("sim-007", n=1).select("question", "answer", "solution", "source", "check")
    assert served.rows() == [(draft["question"], "0", "Count.", "generated", "teacher")]
    assert Tutor.from_project().practice("sim-007", n=1, source="bank")["source"][0] == "bank"


def test_the_latest_verdict_holds_and_a_banks_key_stays_in_its_file():
    tutor, other = Tutor.from_project(), Tutor.from_project()
    first = tutor.practice("sim-007", n=1, record=False)["question_id"][0]
    other.reject(first)
    assert first not in tutor.practice("sim-007", n=500, record=False)["question_id"]
    other.approve(first)
    assert tutor.practice("sim-007", n=1)["question_id"][0] == first
    for mistake, message in [((first, "9"), "`questions` table"), (("absent",), "no question 'absent'")]:
        with pytest.raises(UserError, match=message):
            tutor.approve(*mistake)


def test_a_stored_variant_is_served_only_with_a_check(demo):
    original = Bank(demo.bank_questions).questions()[0]
    fields = {"concept_id": "addition", "source": "variant", "origin": "q001", "origin_digest": original.digest}
    variants = [Question.from_text("1 + 2?", **fields), Question.from_text("2 + 1?", check="formula", **fields)]
    Memory.of(COURSE).append(NEW_QUESTIONS, to_table(variants))
    tutor = Tutor.from_project()
    assert tutor.practice("sim-007", n=500).filter(source="variant")["question"].to_list() == ["2 + 1?"]
    assert tutor.questions().filter(source="variant")["based_on"].to_list() == ["q001"] * 2


def test_edited_files_count_without_a_new_run():
    before = Tutor.from_project()
    first = before.practice("sim-007", n=1).row(0, named=True)
    edit("questions", lambda rows: rows.with_columns(answer=pl.lit("mended")))
    assert Tutor.from_project().practice("sim-007", n=1).select("question_id", "answer").rows() == [
        (first["question_id"], "mended")
    ]

    added = {"question_id": "q999", "concept_id": first["concept_id"], "text": "New?", "answer": "Yes"}
    edit("questions", lambda rows: pl.concat([rows, pl.DataFrame([added])]))
    answers = "".join(f"{student},q999,0,2026-05-01 09:00\n" for student in ("sim-007", "late"))
    (COURSE / "responses-week9.csv").write_text("student_id,question_id,correct,timestamp\n" + answers)
    after = Tutor.from_project()
    expected = before.answer("sim-007", "unseen", False, first["concept_id"]).mastery("sim-007")
    assert_frame_equal(after.mastery("sim-007"), expected)
    assert after.practice("late").height == 5 and "q999" in after.practice("sim-008", n=500)["question_id"]


def test_what_the_tracer_cannot_follow_is_said(capsys):
    edit(
        "concepts",
        lambda rows: pl.concat([rows, pl.DataFrame([("sums", "Sums", "maths")], rows.columns, orient="row")]),
    )
    moved = pl.col("question_id").replace_strict({"q001": "subtraction"}, default=pl.col("concept_id"))
    edit("questions", lambda rows: rows.with_columns(concept_id=moved))
    edit(
        "questions",
        lambda rows: pl.concat([rows, pl.DataFrame([("q999", "sums", "?", "1")], rows.columns, orient="row")]),
    )
    assert Tutor.from_project().questions().filter(question_id="q001")["concept_id"][0] == "subtraction"
    said = capsys.readouterr().err
    assert "doesn't know the concepts 'sums'" in said and "answers to 'q001' toward their earlier" in said


def test_one_text_under_two_ids_is_one_question():
    edit("questions", lambda rows: pl.concat([rows, rows.with_columns(question_id="copy-" + pl.col("question_id"))]))
    tutor = Tutor.from_project()
    answered = tutor.predict("sim-007")["question_id"].n_unique()
    assert tutor.practice("sim-007", n=1000, source="bank").height == 480 - answered


@pytest.mark.parametrize("source", ["bank", "generated"])
@pytest.mark.parametrize("column", ["question", "question_id"])
def test_an_answer_is_found_by_its_questions_id_or_text_everywhere(source, column):
    tutor = Tutor.from_project()
    tutor.approve(a_draft(tutor)["question_id"], answer="1")
    question = tutor.practice("sim-007", n=1, source=source).row(0, named=True)
    before = tutor.mastery("sim-007").filter(concept_id=question["concept_id"])
    expected = Tutor.from_project().answer("sim-007", question["question_id"], False).mastery("sim-007")
    assert expected.filter(concept_id=question["concept_id"])["mastery"].item() < before["mastery"].item()
    logged = pl.DataFrame({"student_id": "sim-007", "question_id": question[column], "correct": [0]})

    told = [Tutor.from_project().observe(logged), Tutor.from_project().answer("sim-007", question[column], False)]
    logged.write_csv(COURSE / "responses2.csv")
    for tutor in (*told, Tutor.from_project()):
        assert tutor.predict("sim-007")["question_id"][-1] == question["question_id"]
        assert question["question_id"] not in tutor.practice("sim-007", n=500)["question_id"]
        assert_frame_equal(tutor.mastery("sim-007"), expected)
    assert read_folder(COURSE).course(0).responses["question_id"][-1] == question["question_id"]


def test_a_saved_model_finds_a_question_by_its_text(demo, tracer, tmp_path):
    Tutor(tracer).save(tmp_path / "model")
    question_id, text = demo.questions.select("question_id", "text").row(7)
    by_id, by_text = (Tutor.load(tmp_path / "model").answer("ann", key, True) for key in (question_id, text))
    assert by_text.mastery().equals(by_id.mastery())


def test_a_set_is_the_same_when_asked_again_and_no_other_repeats_it(kt4eqg):
    def written(*options):
        kt4eqg("practice", "--out", "set.parquet", *options)
        return pl.read_parquet("set.parquet")

    kt4eqg("practice", "--set", "printed")
    assert not Memory.of(COURSE).folder.exists()
    one = written("--student", "sim-007", "-n", 2)
    today = written()
    assert today.filter(student_id="sim-007").head(2).equals(one) and today.height == 1000
    answered = today.select("student_id", "question_id", correct=0, timestamp=pl.lit("2026-05-01 09:00"))
    answered.write_csv(COURSE / "responses2.csv")
    assert written().equals(today) and written("-n", 1).equals(today.filter(round=1))

    (COURSE / "responses2.csv").unlink()
    later = written("--set", "next week")
    assert later.height == 1000 and later.join(today, on=["student_id", "question_id"]).is_empty()


def test_a_question_rejected_later_leaves_its_set(capsys):
    tutor = Tutor.from_project()
    first, *rest = tutor.practice("sim-007", set_name="week 1")["question_id"]
    again = tutor.reject(first).practice("sim-007", set_name="week 1")
    assert again["question_id"].to_list()[:4] == rest and again["round"].to_list() == [1, 2, 3, 4, 5]
    assert "1 of the set's questions" in capsys.readouterr().err


def test_every_responses_file_is_read(kt4eqg):
    for student in "ab":
        Path(f"{student}.csv").write_text(f"student_id,question_id,correct\n{student},q001,1\n")
    kt4eqg("practice", "--responses", "a.csv", "--responses", "b.csv", "--out", "set.parquet")
    assert set(pl.read_parquet("set.parquet")["student_id"]) == {"a", "b"}


def test_a_question_stays_seen_when_the_id_that_it_was_seen_under_is_rejected():
    edit("questions", lambda rows: pl.concat([rows, rows.head(1).with_columns(question_id=pl.lit("copy"))]))
    tutor = Tutor.from_project().answer("ann", "q001", True).reject("q001")
    assert "copy" not in tutor.practice("ann", n=1000)["question_id"]


def test_todays_bank_counts_without_the_courses_answers(capsys):
    edit("questions", lambda rows: rows.with_columns(answer=pl.lit("mended")))
    (COURSE / "responses.csv").write_text("student_id,question_id,correct\nann,unknown,1")
    assert set(Tutor.from_project(answers=False).enrol("ann").practice()["answer"]) == {"mended"}
    (COURSE / "responses.csv").unlink()
    assert set(Tutor.from_project().practice("sim-007")["answer"]) == {"mended"}
    assert "the answers are those of the last `dvc repro`" in capsys.readouterr().err
