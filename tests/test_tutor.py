from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pytest

from pipeline_lib.api import Tutor, UserError
from pipeline_lib.tracers.registry import fit_tracer
from pipeline_lib.tutor import advice, policies
from pipeline_lib.tutor.portrait import class_mastery, timeline
from pipeline_lib.tutor.stock import from_pool

RNG = np.random.default_rng(0)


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


@pytest.mark.parametrize("name", ["kt2", "bkt"])
def test_the_planner_never_scores_below_greedy_and_nearly_finds_the_best_plan(demo, name):
    tracer = fit_tracer(name, demo.train)
    known, nodes = tracer.knowledge(demo.test.responses.group_by("student_id").head(8)), tracer.candidates
    greedy, weakest, planned = (
        policies.objective(known, nodes, policies.POLICIES[policy](known, nodes, 3, RNG))
        for policy in ("greedy", "weakest", "planner")
    )
    plans = combinations_with_replacement(nodes, 3)
    best = np.max([policies.objective(known, nodes, np.tile(plan, (40, 1))) for plan in plans], axis=0)
    assert (planned >= np.maximum(greedy, weakest) - 1e-9).all() and (planned <= best + 1e-9).all()
    assert (best - planned).mean() <= 0.25 * (best - greedy).mean() + 1e-9


def test_only_gated_questions_that_differ_are_served():
    texts = ["Ava adds 1 and 2.", "Dev adds 1 and 2.", "Ava adds 3 and 4.", "Dev adds 5 and 6.", "Why?", "How?", "Bad"]
    pool = pl.DataFrame({"concept_id": "c", "question": texts, "alignment": 0.9, "rejected": [*[None] * 6, "echo"]})
    assert from_pool(pool)["question"].to_list() == [texts[0], *texts[3:6]]


def test_practice_serves_the_chosen_concept_then_the_bank_and_nothing_twice(demo, tracer, capsys):
    own = demo.responses.filter(student_id="sim-007")
    best, second = advice.recommend(tracer, own, top=2)["concept_id"]
    rows = [
        (second, "other", None, "generated"),
        (best, "logged", None, "generated"),
        (best, "fresh", None, "generated"),
        (best, "answered", own["question_id"][0], "bank"),
        (best, "unseen", "q0", "bank"),
    ]
    stock = pl.DataFrame(rows, ["concept_id", "question", "question_id", "source"], orient="row")
    tutor = (
        Tutor(tracer, stock.with_columns(answer=None, alignment=0.5)).observe(own).answer("sim-007", "logged", False)
    )
    served = [tutor.practice(n=1, policy="greedy", reasons=True) for _ in range(4)]
    assert [rows["question"].to_list() for rows in served] == [["fresh"], ["unseen"], ["other"], []]
    said = capsys.readouterr().err
    assert "1 questions come from the bank" in said and "1 places are empty" in said
    tried = own.join(demo.questions, on="question_id").filter(concept_id=best)["correct"]
    mastery = tutor.mastery().filter(concept_id=best)["mastery"][0]
    record = f"{tried.sum()} of {len(tried)} right so far" if len(tried) else "not tried yet"
    assert served[0]["reason"][0].startswith(f"{record}; estimated mastery {mastery:.0%}")


def test_answers_one_at_a_time_equal_a_table_of_them(demo, tracer):
    rows, tutor = demo.responses.head(250), Tutor(tracer)
    for student, question, correct, _ in rows.iter_rows():
        tutor.answer(student, question, correct)
    whole = Tutor(tracer).observe(rows.rename({"student_id": "Student ID"}).with_columns(pl.col("correct") == 1))
    assert tutor.mastery().equals(whole.mastery()) and tutor.predict().equals(whole.predict())


def test_a_newcomer_has_the_prior_and_mistakes_are_named(tracer, capsys):
    tutor = Tutor(tracer).enrol(["new"])
    assert tutor.mastery("new")["mastery"][0] == pytest.approx(tracer.weights["gamma"][0])
    assert tutor.predict().is_empty() and "know" not in capsys.readouterr().err
    bad = pl.DataFrame({"student_id": "a", "question_id": "q001", "correct": 0.5})
    for mistake, message in [
        (lambda: tutor.recommend("nobody"), "no answers here"),
        (lambda: tutor.answer("new", "q001", "no"), "True or False"),
        (lambda: tutor.observe(bad), "partial credit"),
        (tutor.practice, "from_project"),
    ]:
        with pytest.raises(UserError, match=message):
            mistake()


def test_the_portraits_agree_with_the_mastery_table(demo, tracer):
    means = advice.mastery(tracer, demo.responses).group_by("name", maintain_order=True).agg(pl.mean("mastery"))
    np.testing.assert_allclose(class_mastery(tracer, demo.responses)["mastery"], means["mastery"])
    own = demo.responses.filter(student_id="sim-007")
    shown = timeline(tracer, own).filter(step=12).join(advice.mastery(tracer, own.head(12)), on="name")
    assert shown.height > 1 and np.allclose(shown["mastery"], shown["mastery_right"])
