import numpy as np
import polars as pl
import pytest

from pipeline_lib.core.messages import UserError
from pipeline_lib.course.splits import truncated_histories
from pipeline_lib.exam.simulate import ExamSettings, sit_exam
from pipeline_lib.tutor import advice
from pipeline_lib.tutor.practice import practice

SETTINGS = ExamSettings(questions=50, rounds=8, history_lengths=[10, 30])


def medium_questions(tracer):
    return tracer.catalogue.main_questions.filter(tracer.weights["level"][: tracer.catalogue.first_unseen] == 1)


def test_a_value_is_the_total_mastery_after_that_right_answer(demo, tracer):
    own = demo.responses.filter(pl.col("student_id") == "sim-007")
    advised = advice.recommend(tracer, own, top=99)
    assert advised.height == 16 and advised["value"].is_sorted(descending=True)
    medium = medium_questions(tracer)
    for concept_id, value in advised.select("concept_id", "value").head(3).iter_rows():
        question = pl.lit(medium.filter(concept_id=concept_id)["question_id"][0])
        after = pl.concat([own, own.tail(1).with_columns(question_id=question, correct=pl.lit(1, pl.Int8))])
        assert advice.mastery(tracer, after)["mastery"].sum() == pytest.approx(value)


def test_grouping_students_changes_nothing(demo, tracer, monkeypatch):
    whole = advice.recommend(tracer, demo.responses, 2)
    monkeypatch.setattr(advice, "_CELLS", 7 * len(tracer.tree))
    assert advice.recommend(tracer, demo.responses, 2).equals(whole)


def test_practice_serves_the_best_concept_and_nothing_twice(demo, tracer):
    own = demo.responses.filter(pl.col("student_id") == "sim-007")
    best, second = advice.recommend(tracer, own, top=2)["concept_id"]
    stock = pl.DataFrame({"concept_id": [second, best, best], "question": ["c", "seen", "b"]}).with_columns(
        answer=None, source=pl.lit("bank"), alignment=0.5
    )
    seen = pl.DataFrame({"student_id": ["sim-007"], "question": ["seen"]})
    served = practice(tracer, own, stock, seen, rounds=4)
    assert served.select("round", "concept_id", "question").rows() == [(1, best, "b"), (2, second, "c")]


def test_the_verifier_decides_what_was_practised(demo, tracer):
    ids = tracer.tree.ids[tracer.candidates]
    pools = {
        "faithful": pl.DataFrame({"concept_id": ids, "tests": ids}).reverse(),
        "stuck": pl.DataFrame({"concept_id": ids, "tests": [ids[3]] * len(ids)}),
    }
    curves = sit_exam(tracer, demo.test.responses, pools, SETTINGS, seed=0).curves
    assert curves["faithful"] == curves["oracle"]
    assert curves["oracle"][0] < curves["stuck"][-1] < curves["random"][-1] < curves["oracle"][-1] < tracer.ceiling


def test_the_batched_exam_equals_one_student_at_a_time(demo, tracer):
    responses = demo.of_students(demo.students.head(5)).responses
    exam = np.random.default_rng(0).choice(tracer.candidates, SETTINGS.questions)
    scores = []
    for history in truncated_histories(responses, SETTINGS.history_lengths).partition_by("student_id"):
        for _ in range(SETTINGS.rounds):
            best = advice.recommend(tracer, history, 1)["concept_id"][0]
            question = medium_questions(tracer).filter(concept_id=best)["question_id"][0]
            right = history.tail(1).with_columns(question_id=pl.lit(question), correct=pl.lit(1, pl.Int8))
            history = pl.concat([history, right])
        scores.append(advice.mastery(tracer, history)["p_correct"].to_numpy()[exam].mean())
    results = sit_exam(tracer, responses, {}, SETTINGS, seed=0)
    assert (results.histories, results.curves["oracle"][-1]) == (10, pytest.approx(np.mean(scores)))


def test_an_exam_with_no_history_says_why(demo, tracer):
    with pytest.raises(UserError, match="history_lengths"):
        sit_exam(tracer, demo.responses.head(3), {}, SETTINGS, seed=0)
