"""Variants from end to end: how they are made, served, answered and withdrawn, and how the bank is checked."""

import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import polars as pl
import pytest
from conftest import DEMO, ROOT
from polars.testing import assert_frame_equal

from pipeline_lib.api import Tutor, UserError, make_questions
from pipeline_lib.memory.store import Memory
from pipeline_lib.questions.record import Question
from pipeline_lib.questions.sources import Bank
from pipeline_lib.questions.variants.making import vary_bank
from pipeline_lib.sources.folder import read_folder

COURSE = Path("data/demo-course")
VARIANTS = Path("data/demo/synthetic-maths/variants")
BANK = [
    ("story", "sums", "Ann has 34 shells and finds 25 more. How many shells does she have now?", "59"),
    ("choice", "sums", "A farm has 47 hens and sells 18 of them. How many hens are left?\nA. 65\nB. 29\nC. 31", "B"),
    ("no key", "drills", "Calculate $$12 \\times 7 + 5$$.", None),
    ("wrong", "drills", "Solve for $$x$$: $$3x + 4 = 19$$", "$$6$$"),
    ("twin 1", "words", "Which is a noun?\nA. dog\nB. run", "A"),
    ("twin 2", "words", "Which is a noun?\nA. dog\nB. run", "B"),
    ("cut off", "drills", "Simplify the following expression.", "2x"),
    ("picture", "sums", "The chart has 12 red bars and 5 blue bars. How many bars are in the chart?", "17"),
]


@pytest.fixture
def bank(tmp_path):
    folder = tmp_path / "bank"
    folder.mkdir()
    rows = pl.DataFrame(BANK, ["question_id", "concept_id", "text", "answer"], orient="row")
    rows.write_csv(folder / "questions.csv")
    return folder


@pytest.fixture(scope="session")
def varied_demo(demo):
    return vary_bank(Bank(demo.bank_questions).questions(), per_question=6, seed=0)


@pytest.fixture
def project(demo_project, varied_demo):
    varied_demo.save(VARIANTS)


def numbers_in(text):
    return [Fraction(number) for number in re.findall(r"\d+(?:/\d+)?", text)]


@pytest.mark.parametrize(
    ("concept", "solve"),
    [
        ("addition", sum),
        ("subtraction", lambda n: max(n) - min(n)),
        ("multiplication", lambda n: n[0] * n[1]),
        ("adding-fractions", sum),
    ],
)
def test_the_demos_variants_are_answered_rightly(varied_demo, concept, solve):
    variants = varied_demo.variants.filter(concept_id=concept)
    assert variants.height > 60
    for text, answer in variants.select("text", "answer").iter_rows():
        assert solve(numbers_in(text)) == numbers_in(answer)[0], text


def test_variants_are_new_and_complete_and_grow_with_their_level(demo, varied_demo):
    variants = varied_demo.variants
    assert variants["question_id"].is_unique().all()
    assert pl.concat([variants["text"], demo.questions["text"]]).is_unique().all()
    assert variants.select("answer", "solution", "difficulty", "check").null_count().sum_horizontal().item() == 0
    sums = variants.filter(concept_id="addition").group_by("difficulty").agg(pl.col("answer").cast(pl.Int64).median())
    assert sums.sort("answer")["difficulty"].to_list() == ["easy", "medium", "hard"]


def test_a_bank_alone_is_enough_and_flagged_questions_get_no_variants(bank, kt4eqg):
    kt4eqg("questions", bank, "--per-question", 4, "--out", bank / "new.parquet")
    made = pl.read_parquet(bank / "new.parquet")
    assert " ".join(made.columns) == "question_id concept_id question answer solution difficulty source based_on check"
    assert dict(made["based_on"].value_counts().rows()) == {"story": 4, "choice": 4, "no key": 4}
    assert "course's own tables" in kt4eqg("questions", bank, "--out", bank / "questions.xlsx", fails=True)


def test_asking_again_gives_the_same_and_options_narrow_it(bank):
    three = make_questions(bank)
    assert make_questions(bank, 8).group_by("based_on", maintain_order=True).head(3).select(three.columns).equals(three)
    assert set(make_questions(bank, seed=1)["question_id"]) != set(three["question_id"])
    narrow = make_questions(bank, concept="drills", difficulty="hard")
    assert narrow.select("concept_id", "difficulty").unique().rows() == [("drills", "hard")]
    with pytest.raises(UserError, match="'drills', 'sums', 'words'"):
        make_questions(bank, concept="absent")


def test_exactly_one_option_is_right_and_its_letter_varies(bank):
    variants = make_questions(bank, 12).filter(based_on="choice")
    for question, letter in variants.select("question", "answer").iter_rows():
        hens, sold, *options = numbers_in(question)
        assert len(set(options)) == 3
        assert options["ABC".index(letter)] == hens - sold
    assert set(variants["answer"]) == {"A", "B", "C"}


def test_making_variants_needs_no_torch(bank):
    script = (
        "import sys; from pipeline_lib.api import make_questions as m; m(sys.argv[1]); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, bank], cwd=ROOT, text=True) == "False\n"


def test_faulty_questions_are_listed_and_withheld_until_approved(bank, kt4eqg):
    flagged = {
        "wrong": "wrong_key",
        "twin 1": "several_keys",
        "twin 2": "several_keys",
        "cut off": "incomplete",
        "picture": "needs_picture",
    }
    listed = re.findall(r"^(\w+): '(.+?)'\.", kt4eqg("check", bank), re.MULTILINE)
    assert {question_id: flag for flag, question_id in listed} == flagged

    (bank / "responses.csv").write_text("student_id,question_id,correct\nann,story,1\nbo,story,0")
    tutor = Tutor.open(bank)
    assert dict(tutor.questions().filter(pl.col("status") != "ready").select("question_id", "status").rows()) == flagged
    served = tutor.approve("twin 1").practice("ann", n=99, source="bank").sort("question_id")
    assert served["question_id"].to_list() == ["choice", "no key", "twin 1"]
    assert (numbers_in(served["answer"][1]), served["check"][1]) == ([89], "formula")
    assert "twin 1'." not in kt4eqg("check", bank)


def test_a_class_gets_mostly_new_questions_and_neighbours_get_other_ones(project):
    served = Tutor.from_project().practice(n=8)
    assert served.select("question_id", "answer").null_count().row(0) == (0, 0)
    assert (served["source"] == "variant").mean() > 0.5
    assert served["question"].n_unique() > 300
    family = pl.col("question_id").str.split(".").list.first()
    assert served.select("student_id", family).n_unique() == served.height

    twins = Tutor.from_project(answers=False).enrol([f"twin {number}" for number in range(30)])
    assert twins.practice(n=3, source="variant")["question"].is_unique().all()


def test_practice_can_keep_to_one_level(project):
    assert set(Tutor.from_project().practice("sim-007", n=20, difficulty="easy")["difficulty"]) == {"easy"}


@pytest.mark.parametrize("column", ["question_id", "question"])
def test_an_answer_to_a_variant_counts_as_one_to_its_original(project, column):
    variant = Tutor.from_project().practice("sim-007", n=1, source="variant", set_name="1").row(0, named=True)
    original = variant["question_id"].partition(".")[0]
    expected = Tutor.from_project().answer("sim-007", original, False).mastery("sim-007")
    logged = pl.DataFrame({"student_id": "sim-007", "question_id": variant[column], "correct": [0]})
    logged.write_csv(COURSE / "responses2.csv")

    tutor = Tutor.from_project().observe(logged)
    assert_frame_equal(tutor.mastery("sim-007"), expected)
    assert tutor.predict("sim-007")["question_id"][-1] == variant["question_id"]
    course = read_folder(COURSE).course(0)
    assert (course.responses["question_id"][-1], course.questions.height) == (original, 480)


def test_a_saved_model_knows_a_variant_by_its_id_alone(tracer, varied_demo):
    variant = varied_demo.variants.row(0, named=True)
    by_variant, by_original = (Tutor(tracer).answer("ann", variant[key], True) for key in ("question_id", "origin"))
    assert by_variant.mastery().equals(by_original.mastery())


def test_a_set_keeps_its_variants_when_the_pipeline_makes_others(project, demo):
    first = Tutor.from_project().practice("sim-007", set_name="week 1")
    vary_bank(Bank(demo.bank_questions).questions(), per_question=0, seed=0).save(VARIANTS)
    assert_frame_equal(Tutor.from_project().practice("sim-007", set_name="week 1"), first)


def test_variants_go_when_their_question_is_edited_or_rejected(project):
    def ready_variants(original):
        return Tutor.from_project().questions().filter(based_on=original, status="ready")["question"].to_list()

    assert ready_variants("q001") and ready_variants("q002")
    assert not Memory.of(COURSE).folder.exists()
    Tutor.from_project().reject("q001")
    questions = pl.read_csv(DEMO / "questions.csv", infer_schema=False)
    edited = pl.when(question_id="q002").then(pl.lit("Lee has 6 bags of 7 plums. How many plums?")).otherwise("text")
    key = pl.when(question_id="q002").then(pl.lit("42")).otherwise("answer")
    questions.with_columns(text=edited, answer=key).write_csv(COURSE / "questions.csv")
    assert not ready_variants("q001")
    assert ready_variants("q002") and all("plums" in question for question in ready_variants("q002"))


def test_results_end_with_variants_and_their_answers(project, kt4eqg, monkeypatch, varied_demo):
    monkeypatch.setenv("COLUMNS", "1000")
    ending = kt4eqg("results").partition("with answers")[2]
    assert sum(text in ending for text in varied_demo.variants["text"]) >= 10


def edit_bank(bank, old, new):
    (bank / "questions.csv").write_text((bank / "questions.csv").read_text().replace(old, new))


def statuses(bank, **which):
    (bank / "responses.csv").write_text("student_id,question_id,correct\nann,story,1\nbo,story,0")
    return Tutor.open(bank).questions().filter(**which)["status"].to_list()


def test_an_approval_lapses_when_its_question_is_edited(bank, kt4eqg):
    assert statuses(bank, question_id="wrong") == ["wrong_key"]
    Tutor.open(bank).approve("wrong")
    assert statuses(bank, question_id="wrong") == ["ready"]
    edit_bank(bank, "= 19", "= 25")
    assert statuses(bank, question_id="wrong") == ["wrong_key"]
    assert "wrong_key: 'wrong'" in kt4eqg("check", bank)


def test_a_question_gets_variants_once_its_copy_is_mended(bank):
    with (bank / "questions.csv").open("a") as file:
        file.write(f"copy,sums,{BANK[0][2]},60\n")
    assert statuses(bank, based_on="story") == []
    edit_bank(bank, ",60", ",59.0")
    assert statuses(bank, based_on="story") == ["ready"] * 6


def test_an_approved_variant_goes_with_its_rejected_original(bank):
    statuses(bank, based_on="story")
    Tutor.open(bank).approve(make_questions(bank).filter(based_on="story")["question_id"][0]).reject("story")
    assert set(statuses(bank, based_on="story")) == {"rejected"}


@pytest.mark.parametrize("key", ["B", "b", "(B)", "[B]", "B. 29", "B) 29", "Option B", "29"])
def test_a_key_names_its_option_in_any_spelling(key):
    assert Question.from_text(BANK[1][2], concept_id="sums", source="bank", answer=key).key == "29"


def test_a_saved_model_finds_a_variant_by_its_text_in_the_courses_memory(project, tracer):
    variant = Tutor.from_project().practice("sim-007", n=1, source="variant", set_name="1").row(0, named=True)
    logged = pl.DataFrame({"student_id": "ann", "question_id": variant["question"], "correct": [0]})
    logged.write_csv(COURSE / "responses2.csv")
    assert Tutor(tracer).observe(COURSE).predict("ann")["question_id"].to_list() == [variant["question_id"]]
