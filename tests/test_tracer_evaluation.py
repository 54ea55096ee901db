"""Scores, cross-validation, the classroom protocol, and the graphs that keep test students out of training."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from pipeline_lib.concepts.graph import fold_graphs, graph_of_fold, graph_of_module, module_graphs, transition_graph
from pipeline_lib.core.messages import UserError
from pipeline_lib.course.tables import FOLDS
from pipeline_lib.tracers.classroom import classroom
from pipeline_lib.tracers.evaluation import cross_validate
from pipeline_lib.tracers.scoring import score


@pytest.fixture(scope="module")
def course(demo):
    return demo.of_students(demo.students.head(90))


def small_class(course, folds):
    """Keep as many students as `folds` is long, and put each in the fold that it gives."""
    students = course.students.head(len(folds)).with_columns(fold=pl.Series(folds, dtype=pl.Int8))
    return course.of_students(students)


def with_other_answers(course, fold):
    """Shuffle the questions, and flip the outcomes, of the students in one fold."""
    in_fold = pl.col("student_id").is_in(course.students.filter(fold=fold)["student_id"].implode())
    responses = course.responses.with_columns(
        question_id=pl.when(in_fold).then(pl.col("question_id").shuffle(seed=0)).otherwise("question_id"),
        correct=pl.when(in_fold).then(1 - pl.col("correct")).otherwise("correct"),
    )
    return replace(course, responses=responses)


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    p_correct = rng.uniform(0.05, 0.95, 4000).round(2)
    correct = (rng.random(4000) < p_correct).astype(int)
    step = np.arange(4000) % 8 + 1
    table = pl.DataFrame({"step": step, "correct": correct, "p_correct": p_correct})
    outcomes = correct[step > 1]
    predicted = p_correct[step > 1]

    scores = score(table)
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(outcomes, predicted))
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(outcomes, predicted))
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(outcomes, predicted >= 0.5))
    assert scores["calibration_error"] < 0.03
    overconfident = score(table.with_columns(p_correct=0.99))
    assert overconfident["calibration_error"] == pytest.approx(0.99 - outcomes.mean())


def test_undefined_scores_are_left_out():
    all_right = pl.DataFrame({"step": [1, 2, 3], "correct": [0, 1, 1], "p_correct": [0.5, 0.6, 0.7]})
    assert list(score(all_right)) == ["answers", "accuracy", "log_loss", "calibration_error"]
    assert score(all_right.head(1)) == {"answers": 0}


def test_coin_flips_cannot_be_predicted_or_learnt_from_by_blend(course, tmp_path):
    flips = np.random.default_rng(0).integers(2, size=course.responses.height, dtype=np.int8)
    noise = replace(course, responses=course.responses.with_columns(correct=flips))
    result = cross_validate(noise, "blend", {"min_data_in_leaf": 20}, folds=5, seed=0, work=tmp_path)
    assert result.metrics()["auc"] == pytest.approx(0.5, abs=0.03)
    first_answers = course.students.height
    assert sum(fold["answers"] for fold in result.folds) == course.responses.height - first_answers


@pytest.mark.parametrize(("wanted", "tested"), [(1, [1]), (2, [1, 3]), (5, [1, 3, 4])])
def test_cross_validation_passes_over_empty_folds(course, wanted, tested, tmp_path):
    few = small_class(course, folds=[4, 1, 1, 3, 3, 3])
    result = cross_validate(few, "bkt", {}, folds=wanted, seed=0, work=tmp_path)
    test_sets = [few.testing_on(fold).test for fold in tested]
    scored_answers = [test.responses.height - test.students.height for test in test_sets]
    assert [fold["answers"] for fold in result.folds] == scored_answers


@pytest.mark.parametrize("folds", [[0], [0, 0, 0], [2] * 6])
def test_cross_validation_refuses_a_class_that_is_all_in_one_fold(course, folds, tmp_path):
    with pytest.raises(UserError, match="same fold.*another `seed`"):
        cross_validate(small_class(course, folds), "bkt", {}, folds=5, seed=0, work=tmp_path)


def test_the_classroom_scores_a_lone_test_student_after_the_burn_in(course):
    few = small_class(course, folds=[0, 1])
    scores = classroom(few, {})
    assert scores.updated["answers"] == scores.fixed["answers"] == few.test.responses.height - 10
    assert scores.updated["log_loss"] != scores.fixed["log_loss"]


def test_the_classroom_needs_a_test_student(course):
    with pytest.raises(UserError, match="another `seed`"):
        classroom(small_class(course, folds=[1, 2, 3, 4, 4, 4]), {})


@pytest.mark.parametrize("fold", range(FOLDS))
def test_a_folds_graph_does_not_change_when_its_test_students_answers_do(course, fold):
    before = fold_graphs(course)
    after = fold_graphs(with_other_answers(course, fold))
    unchanged = [other for other in range(FOLDS) if graph_of_fold(before, other).equals(graph_of_fold(after, other))]
    assert unchanged == [fold]


def test_a_modules_graph_does_not_change_when_its_test_students_answers_do(course):
    graphs = module_graphs(
        {
            "original": course,
            "test changed": with_other_answers(course, fold=0),
            "training changed": with_other_answers(course, fold=1),
        }
    )
    expected = transition_graph(course.train)
    assert graph_of_module(graphs, "original").equals(expected)
    assert graph_of_module(graphs, "test changed").equals(expected)
    assert not graph_of_module(graphs, "training changed").equals(expected)


def test_a_fold_that_holds_everyone_has_an_empty_graph(course):
    graphs = fold_graphs(small_class(course, folds=[2, 2]))
    assert graph_of_fold(graphs, 2).is_empty()
    assert graphs["test_fold"].unique().sort().to_list() == [0, 1, 3, 4]
