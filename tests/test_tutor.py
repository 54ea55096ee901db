from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pytest
from conftest import medium_questions

from pipeline_lib.api import Tutor, UserError
from pipeline_lib.tracers.registry import fit_tracer
from pipeline_lib.tutor import advice, policies

RNG = np.random.default_rng(0)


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
    monkeypatch.setattr(advice, "_CELLS_AT_ONCE", 7 * len(tracer.tree))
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
    best = np.max([policies.objective(known, nodes, np.tile(plan, (len(greedy), 1))) for plan in plans], axis=0)
    assert (planned >= np.maximum(greedy, weakest) - 1e-9).all() and (planned <= best + 1e-9).all()
    assert (best - planned).mean() <= 0.25 * (best - greedy).mean() + 1e-9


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
