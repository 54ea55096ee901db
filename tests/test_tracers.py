"""What must hold for every tracer."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from pipeline_lib.course.splits import STEP
from pipeline_lib.exam.methods import following
from pipeline_lib.exam.sitting import ExamSettings, Sitting
from pipeline_lib.tracers import evaluation
from pipeline_lib.tracers.protocol import ProbedKnowledge
from pipeline_lib.tracers.registry import TRACERS, fit_tracer, save_tracer
from pipeline_lib.tracers.scoring import predictions, score
from pipeline_lib.tutor import advice, policies

# Windows far shorter than the histories, so that their seams are tested.
SMALL = {"width": 16, "window": 14, "max_epochs": 2, "batch_answers": 400, "learning_rate": 0.02}
SETTINGS = dict.fromkeys(TRACERS, SMALL) | {"kt2": {}, "bkt": {}, "blend": {"min_data_in_leaf": 20}}
CASES = {name: (name, settings) for name, settings in SETTINGS.items()} | {
    ablation: ("dckt", SMALL | {"ablation": ablation}) for ablation in ("no_preq", "no_prior", "no_trans", "no_forget")
}
CASES["forgetting"] = ("bkt", {"forgets": True})


@pytest.fixture(scope="module")
def course(demo):
    """Some questions get a second concept."""
    second = (
        demo.questions.gather_every(7).with_columns(concept_id=pl.lit("money")).filter(pl.col("question_id") < "q400")
    )
    questions = pl.concat([demo.questions, second]).sort("question_id", maintain_order=True)
    return replace(demo, questions=questions).of_students(demo.students.head(90))


@pytest.fixture(scope="module")
def fitted(course):
    return {case: fit_tracer(name, course.train, settings) for case, (name, settings) in CASES.items()}


def close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-6, rtol=0)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("step", [1, 2, 8, 15, 30])
def test_a_prediction_sees_only_earlier_answers(course, fitted, case, step):
    tracer, rows = fitted[case], course.test.responses
    early = rows.select(step >= STEP).to_series().to_numpy()
    before = tracer.predict(rows)
    changed = rows.with_columns(
        correct=pl.when(step <= STEP).then(1 - pl.col("correct")).otherwise("correct"),
        question_id=pl.when(step < STEP).then(pl.col("question_id").reverse()).otherwise("question_id"),
        timestamp=pl.when(step < STEP).then(pl.col("timestamp") + pl.duration(days=9)).otherwise("timestamp"),
    )
    close(tracer.predict(changed)[early], before[early])
    close(tracer.predict(rows.filter(early)), before[early])


@pytest.mark.parametrize("case", CASES)
def test_it_learns_and_other_students_and_batch_size_do_not_matter(course, fitted, case):
    tracer, rows = fitted[case], course.test.responses
    together = tracer.predict(rows)
    assert score(predictions(rows, together))["auc"] > 0.6
    last = (rows["student_id"] == rows["student_id"].max()).to_numpy()
    close(tracer.predict(rows.filter(last)), together[last])
    if hasattr(tracer.settings, "batch_answers"):
        single = type(tracer)(tracer.catalogue, tracer.settings.model_copy(update={"batch_answers": 1}), tracer.weights)
        close(single.predict(rows), together)


@pytest.mark.parametrize("name", TRACERS)
def test_one_seed_gives_one_result(course, fitted, name):
    again = fit_tracer(name, course.train, SETTINGS[name]).weights
    assert all(np.array_equal(again[key], array) for key, array in fitted[name].weights.items())


def test_each_loads_in_a_new_process_and_predicts_the_same(course, fitted, tmp_path):
    course.test.responses.write_parquet(tmp_path / "r.parquet")
    for case, tracer in fitted.items():
        save_tracer(tracer, tmp_path / case)
    script = (
        "import sys; from pipeline_lib.cli.main import app\n"
        "for m in sys.argv[1:]: app(['predict', m, 'r.parquet', '--out', m + '.parquet'], standalone_mode=False)"
    )
    subprocess.run([sys.executable, "-c", script, *fitted], cwd=tmp_path, check=True)
    for case, tracer in fitted.items():
        expected = predictions(course.test.responses, tracer.predict(course.test.responses))
        close(pl.read_parquet(tmp_path / f"{case}.parquet")["p_correct"], expected["p_correct"])


@pytest.mark.parametrize("name", TRACERS)
@pytest.mark.parametrize("length", [1, 13, 14, 20])
def test_knowledge_is_what_the_next_answer_would_be_predicted_at(course, fitted, name, length):
    tracer = fitted[name]
    history = (
        course.test.responses.sort("student_id", "timestamp")
        .head(length)
        .with_columns(concept_id=pl.lit(None, pl.String))
    )

    def then(rows, node):
        """With a right answer to a new question on the node."""
        new = {"question_id": pl.lit("new"), "concept_id": pl.lit(tracer.tree.ids[int(node)])}
        return pl.concat([rows, rows.tail(1).with_columns(**new, correct=pl.lit(1, pl.Int8))])

    known, nodes = tracer.knowledge(history), tracer.candidates[[0, 9, 15]]
    close(known.p_correct()[0, nodes], [tracer.predict(then(history, node))[-1] for node in nodes])
    after = [tracer.knowledge(then(history, node)).mastery()[0] for node in nodes]
    np.testing.assert_allclose(known.values()[0, nodes], np.sum(after, axis=1), atol=1e-4)
    close(known.after(nodes[None, 1:2]).mastery()[0], after[1])
    np.testing.assert_allclose(known.values(nodes)[0, nodes], np.array(after)[:, nodes].sum(axis=1), atol=1e-4)
    wrong = then(history, nodes[0]).with_columns(correct=pl.col("correct") * (pl.col("question_id") != "new"))
    close(known.after(np.array([[-1, nodes[0]]]), np.array([[1, 0]])).mastery(), tracer.knowledge(wrong).mastery())


def test_the_general_form_of_knowledge_agrees_with_kt2s_closed_one(course, fitted):
    tracer, rows = fitted["kt2"], course.test.responses
    students, _, log = tracer.catalogue.encode(rows)
    general, closed = ProbedKnowledge(students, log, tracer), tracer.knowledge(rows)
    r, guess = tracer.parameters.emission[[1, 3]]
    close(general.p_correct(), closed.p_correct())
    expected = guess * len(tracer.tree) + (r - guess) * closed.values()
    close(general.values()[:, tracer.candidates], expected[:, tracer.candidates])


@pytest.mark.parametrize("name", TRACERS)
def test_it_advises_sits_the_exam_and_takes_odd_histories(course, fitted, name, capsys):
    tracer = fitted[name]
    long = course.responses.head(260).with_columns(student_id=pl.lit("long"), timestamp=None)
    lost = long.head(1).with_columns(student_id=pl.lit("lost"), question_id=pl.lit("unknown"))
    rows = pl.concat([lost, long, long.head(1).with_columns(student_id=pl.lit("one"))]).drop("timestamp")
    predicted = tracer.predict(rows)
    assert predicted[0] == pytest.approx(course.train.responses["correct"].mean(), abs=1e-3)
    assert ((predicted > 0) & (predicted < 1)).all() and "1 are no evidence" in capsys.readouterr().err
    assert advice.mastery(tracer, rows)["mastery"].is_between(0, 1).sum() == 3 * (21 if name == "kt2" else 16)
    assert advice.recommend(tracer, rows, 2)["value"].is_finite().sum() == 6
    assert (advice.recommend(tracer, rows.clear(), 2).height, len(tracer.predict(rows.clear()))) == (0, 0)
    exam = ExamSettings(questions=20, rounds=2, other_rounds=[], history_lengths=[5], markers=[])
    sitting = Sitting.of(tracer, long, exam, 0)
    trail = sitting.practise(following(tracer, policies.greedy), 2)
    assert sitting.marks(trail) > sitting.marks(trail[:, :0])


@pytest.mark.parametrize("name", TRACERS)
def test_one_answer_is_enough_to_fit(course, name):
    tiny = replace(course, responses=course.responses.head(1))
    assert np.isfinite(fit_tracer(name, tiny, SETTINGS[name]).predict(course.responses.head(5))).all()


def test_coin_flips_cannot_be_predicted_or_learnt_from_by_blend(course, tmp_path):
    flips = np.random.default_rng(0).integers(2, size=course.responses.height, dtype=np.int8)
    noise = replace(course, responses=course.responses.with_columns(correct=flips))
    figures, details = evaluation.cross_validate(noise, "blend", SETTINGS["blend"], 5, 0, tmp_path)
    assert figures["auc"] == pytest.approx(0.5, abs=0.03)
    assert sum(fold["answers"] for fold in details["folds"]) == course.responses.height - 90


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    p = rng.uniform(0.05, 0.95, 4000).round(2)
    table = pl.DataFrame({"step": np.arange(4000) % 8 + 1, "correct": (rng.random(4000) < p) * 1, "p_correct": p})
    y, p = table.filter(pl.col("step") > 1).select("correct", "p_correct").to_numpy().T
    figures = score(table)
    assert figures["auc"] == pytest.approx(metrics.roc_auc_score(y, p))
    assert figures["log_loss"] == pytest.approx(metrics.log_loss(y, p))
    assert figures["accuracy"] == pytest.approx(metrics.accuracy_score(y, p >= 0.5))
    assert figures["calibration_error"] < 0.03
    assert score(table.with_columns(p_correct=0.99))["calibration_error"] == pytest.approx(0.99 - y.mean())


def test_adapting_never_sees_a_later_row(course, fitted):
    rows = course.test.responses.sort("timestamp")
    flipped = rows.with_columns(
        correct=pl.when(pl.int_range(pl.len()) >= 300).then(1 - pl.col("correct")).otherwise("correct")
    )
    adapted = fitted["kt2"].predict_adapting(rows)
    assert np.array_equal(fitted["kt2"].predict_adapting(flipped)[:301], adapted[:301])
    assert 1e-4 < np.abs(adapted - fitted["kt2"].predict(rows)).max() < 0.2
