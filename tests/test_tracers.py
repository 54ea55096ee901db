"""What must hold for every tracer."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import safetensors.numpy

from pipeline_lib.core.messages import UserError
from pipeline_lib.course.splits import STEP
from pipeline_lib.tracers.protocol import ProbedKnowledge
from pipeline_lib.tracers.registry import TRACERS, fit_tracer, load_tracer, save_tracer, tracer_kind, tracer_module
from pipeline_lib.tracers.scoring import predictions, score
from pipeline_lib.tutor import advice, policies

# The window is far shorter than the histories, so that the seams between windows are tested.
SMALL_NETWORK = {"width": 16, "window": 14, "max_epochs": 2, "batch_answers": 400, "learning_rate": 0.02}
SETTINGS = dict.fromkeys(TRACERS, SMALL_NETWORK) | {"kt2": {}, "bkt": {}, "blend": {"min_data_in_leaf": 20}}
ABLATIONS = ("no_preq", "no_prior", "no_trans", "no_forget")
CASES = {
    **{name: (name, settings) for name, settings in SETTINGS.items()},
    **{ablation: ("dckt", SMALL_NETWORK | {"ablation": ablation}) for ablation in ABLATIONS},
    "forgetting": ("bkt", {"forgets": True}),
}
DEMO_NODES = 21
DEMO_LEAVES = 16


@pytest.fixture(scope="module")
def course(demo):
    """Ninety of the demo's students, with a second concept for some of the questions."""
    chosen = demo.questions.gather_every(7).filter(pl.col("question_id") < "q400")
    second_concepts = chosen.with_columns(concept_id=pl.lit("money"))
    questions = pl.concat([demo.questions, second_concepts]).sort("question_id", maintain_order=True)
    return replace(demo, questions=questions).of_students(demo.students.head(90))


@pytest.fixture(scope="module")
def fitted(course):
    return {case: fit_tracer(name, course.train, settings) for case, (name, settings) in CASES.items()}


def assert_close(found, expected, atol=2e-6):
    np.testing.assert_allclose(found, expected, atol=atol, rtol=0)


def file_contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("step", [1, 2, 8, 15, 30])
def test_a_prediction_sees_only_earlier_answers(course, fitted, case, step):
    tracer = fitted[case]
    rows = course.test.responses
    is_early = rows.select(step >= STEP).to_series().to_numpy()
    expected = tracer.predict(rows)[is_early]
    changed_later = rows.with_columns(
        correct=pl.when(step <= STEP).then(1 - pl.col("correct")).otherwise("correct"),
        question_id=pl.when(step < STEP).then(pl.col("question_id").reverse()).otherwise("question_id"),
        timestamp=pl.when(step < STEP).then(pl.col("timestamp") + pl.duration(days=9)).otherwise("timestamp"),
    )
    assert_close(tracer.predict(changed_later)[is_early], expected)
    assert_close(tracer.predict(rows.filter(is_early)), expected)


@pytest.mark.parametrize("case", CASES)
def test_it_learns(course, fitted, case):
    rows = course.test.responses
    assert score(predictions(rows, fitted[case].predict(rows)))["auc"] > 0.6


@pytest.mark.parametrize("case", CASES)
def test_other_students_and_the_batch_size_do_not_matter(course, fitted, case):
    tracer = fitted[case]
    rows = course.test.responses
    together = tracer.predict(rows)
    is_last_student = (rows["student_id"] == rows["student_id"].max()).to_numpy()
    assert_close(tracer.predict(rows.filter(is_last_student)), together[is_last_student])
    if hasattr(tracer.settings, "batch_answers"):
        smallest_batches = tracer.settings.model_copy(update={"batch_answers": 1})
        unbatched = type(tracer)(tracer.catalogue, smallest_batches, tracer.weights)
        assert_close(unbatched.predict(rows), together)


@pytest.mark.parametrize("name", TRACERS)
def test_one_seed_gives_one_result(course, fitted, name):
    again = fit_tracer(name, course.train, SETTINGS[name])
    np.testing.assert_equal(again.weights, fitted[name].weights)


@pytest.mark.parametrize("name", TRACERS)
def test_one_answer_is_enough_to_fit(course, name):
    tracer = fit_tracer(name, replace(course, responses=course.responses.head(1)), SETTINGS[name])
    assert np.isfinite(tracer.predict(course.responses.head(5))).all()


@pytest.mark.parametrize("name", TRACERS)
def test_the_registry_names_the_module_that_defines_it(name):
    assert tracer_module(name) == tracer_kind(name).__module__


def test_an_unknown_tracer_has_no_module():
    with pytest.raises(UserError, match="no tracer 'irt'.*'blend'"):
        tracer_module("irt")


@pytest.mark.parametrize("name", TRACERS)
@pytest.mark.parametrize("length", [1, 13, 14, 20])
def test_knowledge_is_what_the_next_answer_would_be_predicted_at(course, fitted, name, length):
    tracer = fitted[name]
    history = course.test.responses.sort("student_id", "timestamp").head(length)
    history = history.with_columns(concept_id=pl.lit(None, pl.String))

    def after_answer(node, correct=1):
        """Return the history, followed by an answer to a new question on the node."""
        answer = history.tail(1).with_columns(
            question_id=pl.lit("new"),
            concept_id=pl.lit(tracer.tree.ids[int(node)]),
            correct=pl.lit(correct, pl.Int8),
        )
        return pl.concat([history, answer])

    knowledge = tracer.knowledge(history)
    nodes = tracer.candidates[[0, 9, 15]]
    next_predictions = [tracer.predict(after_answer(node))[-1] for node in nodes]
    assert_close(knowledge.p_correct()[0, nodes], next_predictions)

    after_right = np.concatenate([tracer.knowledge(after_answer(node)).mastery() for node in nodes])
    assert_close(knowledge.values()[0, nodes], after_right.sum(axis=1), atol=1e-4)
    assert_close(knowledge.values(nodes)[0, nodes], after_right[:, nodes].sum(axis=1), atol=1e-4)
    assert_close(knowledge.after(np.array([[nodes[1]]])).mastery()[0], after_right[1])

    skipped_then_wrong = knowledge.after(np.array([[-1, nodes[0]]]), correct=np.array([[1, 0]]))
    assert_close(skipped_then_wrong.mastery(), tracer.knowledge(after_answer(nodes[0], correct=0)).mastery())


def test_the_general_form_of_knowledge_agrees_with_kt2s_closed_one(course, fitted):
    tracer = fitted["kt2"]
    rows = course.test.responses
    encoded = tracer.catalogue.encode(rows)
    general = ProbedKnowledge(encoded.students, encoded.log, tracer)
    closed = tracer.knowledge(rows)
    assert_close(general.p_correct(), closed.p_correct())

    # The general form sums probabilities of a right answer, which are linear in the masteries that KT² sums.
    _easy, medium, _hard, guess = tracer.weights["emission"]
    expected = guess * len(tracer.tree) + (medium - guess) * closed.values()
    assert_close(general.values()[:, tracer.candidates], expected[:, tracer.candidates])


@pytest.mark.parametrize("name", TRACERS)
def test_it_advises_on_odd_histories(course, fitted, name, capsys):
    """There are no timestamps. One history is very long, one has a single answer, and one has no known question."""
    tracer = fitted[name]
    long = course.responses.head(260).with_columns(student_id=pl.lit("long")).drop("timestamp")
    single = long.head(1).with_columns(student_id=pl.lit("single"))
    unknown = long.head(1).with_columns(student_id=pl.lit("lost"), question_id=pl.lit("unknown"))
    rows = pl.concat([unknown, long, single])

    predicted = tracer.predict(rows)
    assert predicted[0] == pytest.approx(course.train.responses["correct"].mean(), abs=1e-3)
    assert ((predicted > 0) & (predicted < 1)).all()
    assert "1 are no evidence" in capsys.readouterr().err

    traced = DEMO_NODES if name == "kt2" else DEMO_LEAVES
    assert advice.mastery(tracer, rows)["mastery"].is_between(0, 1).sum() == 3 * traced
    assert advice.recommend(tracer, rows, 2)["value"].is_finite().sum() == 3 * 2


@pytest.mark.parametrize("name", TRACERS)
def test_no_answers_give_no_predictions_and_no_advice(course, fitted, name):
    no_answers = course.responses.clear()
    assert len(fitted[name].predict(no_answers)) == 0
    assert advice.recommend(fitted[name], no_answers, 2).is_empty()


@pytest.mark.parametrize("name", TRACERS)
def test_greedy_practice_raises_the_predicted_score(course, fitted, name):
    tracer = fitted[name]
    history = course.responses.head(5).with_columns(student_id=pl.lit("new"), timestamp=None)
    before = tracer.knowledge(history)
    plan = policies.greedy(before, tracer.candidates, 2, np.random.default_rng(0))
    after = before.after(plan)
    assert after.p_correct()[:, tracer.candidates].mean() > before.p_correct()[:, tracer.candidates].mean()


def test_adapting_never_sees_a_later_row(course, fitted):
    tracer = fitted["kt2"]
    rows = course.test.responses.sort("timestamp")
    is_late = pl.int_range(pl.len()) >= 300
    flipped = rows.with_columns(correct=pl.when(is_late).then(1 - pl.col("correct")).otherwise("correct"))
    adapted = tracer.predict_adapting(rows)
    assert np.array_equal(tracer.predict_adapting(flipped)[:301], adapted[:301])
    assert 1e-4 < np.abs(adapted - tracer.predict(rows)).max() < 0.2


@pytest.mark.parametrize("name", [name for name in TRACERS if name != "kt2"])
def test_the_other_tracers_refuse_to_adapt(course, fitted, name):
    with pytest.raises(UserError, match="Only kt2 learns as answers come"):
        fitted[name].predict_adapting(course.test.responses)


def test_each_loads_in_a_new_process_and_predicts_the_same(course, fitted, tmp_path):
    rows = course.test.responses
    rows.write_parquet(tmp_path / "responses.parquet")
    for case, tracer in fitted.items():
        save_tracer(tracer, tmp_path / case)
    script = (
        "import sys\n"
        "from pipeline_lib.cli.main import app\n"
        "for model in sys.argv[1:]:\n"
        "    app(['predict', model, 'responses.parquet', '--out', model + '.parquet'], standalone_mode=False)"
    )
    subprocess.run([sys.executable, "-c", script, *fitted], cwd=tmp_path, check=True)
    for case, tracer in fitted.items():
        expected = predictions(rows, tracer.predict(rows))
        assert_close(pl.read_parquet(tmp_path / f"{case}.parquet")["p_correct"], expected["p_correct"])


@pytest.mark.parametrize("name", TRACERS)
def test_a_saved_model_is_the_same_whatever_its_students_are_called(course, name, tmp_path):
    """So no guess at an id can be confirmed from it. The other ids sort alike, as the students' order shapes a fit."""
    few = course.of_students(course.students.head(8))
    other_id = pl.lit("other-") + pl.col("student_id")
    renamed = replace(
        few,
        responses=few.responses.with_columns(student_id=other_id),
        students=few.students.with_columns(student_id=other_id),
    )
    save_tracer(fit_tracer(name, few, SETTINGS[name]), tmp_path / "original")
    save_tracer(fit_tracer(name, renamed, SETTINGS[name]), tmp_path / "renamed")
    assert file_contents(tmp_path / "original") == file_contents(tmp_path / "renamed")


@pytest.mark.parametrize("name", TRACERS)
def test_a_model_with_a_quarter_of_its_weights_zeroed_is_refused(fitted, name, tmp_path):
    save_tracer(fitted[name], tmp_path)
    file = tmp_path / "weights.safetensors"
    content = file.read_bytes()
    quarter = len(content) // 4
    file.write_bytes(content[:-quarter] + bytes(quarter))
    safetensors.numpy.load_file(file)  # The file is still well formed, so only a checksum can tell.
    with pytest.raises(UserError, match="damaged.*weights.safetensors"):
        load_tracer(tmp_path)


def save_in_version_1(name, tracer, folder):
    """Write a model as format version 1 did: with digests of the students' ids, and with no checksums."""
    version = {"format_version": "1"}
    is_candidate = np.isin(np.arange(len(tracer.tree)), tracer.candidates)
    tables = {
        "concepts": tracer.tree.concepts.with_columns(candidate=is_candidate),
        "questions": tracer.catalogue.questions,
        "students": pl.DataFrame({"digest": [11, 22, 33]}),
    }
    for table_name, table in tables.items():
        table.write_parquet(folder / f"{table_name}.parquet", metadata=version)
    weights = {key: np.ascontiguousarray(array) for key, array in tracer.weights.items()}
    safetensors.numpy.save_file(weights, folder / "weights.safetensors", version)
    manifest = {
        "format_version": 1,
        "kind": "tracer",
        "model": name,
        "settings": tracer.settings.model_dump(),
        "average": tracer.catalogue.average,
        "synthetic": tracer.catalogue.synthetic,
    }
    (folder / "kt4eqg.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("name", TRACERS)
def test_a_model_of_version_1_loads_and_predicts_the_same(course, fitted, name, tmp_path):
    save_in_version_1(name, fitted[name], tmp_path)
    rows = course.test.responses
    assert np.array_equal(load_tracer(tmp_path).predict(rows), fitted[name].predict(rows))


def test_saving_over_a_model_of_version_1_removes_its_students(fitted, tmp_path):
    save_in_version_1("kt2", fitted["kt2"], tmp_path)
    save_tracer(load_tracer(tmp_path), tmp_path)
    assert set(file_contents(tmp_path)) == {
        "kt4eqg.json",
        "concepts.parquet",
        "questions.parquet",
        "weights.safetensors",
    }
    np.testing.assert_equal(load_tracer(tmp_path).weights, fitted["kt2"].weights)


def test_a_model_of_version_1_with_its_weights_cut_short_is_refused(fitted, tmp_path):
    save_in_version_1("kt2", fitted["kt2"], tmp_path)
    file = tmp_path / "weights.safetensors"
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(UserError, match="weights .* are damaged"):
        load_tracer(tmp_path)


def test_a_tracer_that_is_not_in_the_registry_is_not_saved(fitted, tmp_path):
    class Unlisted(tracer_kind("bkt")):
        pass

    bkt = fitted["bkt"]
    with pytest.raises(UserError, match="Unlisted is not listed"):
        save_tracer(Unlisted(bkt.catalogue, bkt.settings, bkt.weights), tmp_path / "model")
