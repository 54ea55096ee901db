"""The simulated exam, its methods and its intervals."""

import numpy as np
import polars as pl
import pytest
from conftest import medium_questions
from scipy import stats

from pipeline_lib.core.messages import UserError
from pipeline_lib.course.splits import truncated_histories
from pipeline_lib.exam.methods import NO_PRACTICE, FromInventory, oracle, own_choice
from pipeline_lib.exam.policies import Learners, learning_scores
from pipeline_lib.exam.settings import ExamSettings
from pipeline_lib.exam.simulation import ExamSimulation
from pipeline_lib.exam.study import first_choice_ranks, study, top_concept_share
from pipeline_lib.questions.identity import variant_id
from pipeline_lib.questions.study_table import Kind, as_study_table
from pipeline_lib.tutor import advice, policies

SETTINGS = ExamSettings(questions=50, rounds=8, other_rounds=[4], history_lengths=[10, 30], markers=[])


@pytest.fixture(scope="module")
def simulation(demo, tracer):
    return ExamSimulation.of(tracer, demo.test.responses, SETTINGS, seed=0)


@pytest.fixture(scope="module")
def made_up_study(simulation, tracer):
    """A study of writers that the verifier or the auditor finds stuck on one concept, and of some that are not."""
    concept_ids = tracer.tree.ids[tracer.candidates]
    one_concept = pl.lit(concept_ids[3])
    enough_for_every_round = pl.DataFrame({"concept_id": pl.concat([concept_ids] * SETTINGS.rounds)})
    on_concept = enough_for_every_round.with_columns(
        alignment=0.9, predicted_concept="concept_id", audited="concept_id"
    )
    texts = pl.Series([chr(ord("一") + row) for row in range(on_concept.height)])
    samples = on_concept.with_columns(kind=pl.lit(Kind.SAMPLE), question=texts)

    def write_on_the_weakest(mastery, rounds_done):
        return pl.DataFrame({"predicted_concept": concept_ids[mastery.argmin(axis=1)], "kind": Kind.OWN_CHOICE})

    variant_ids = pl.Series([variant_id(text, text + "!") for text in texts])
    by_writer = {
        "kt4eqg": samples.with_columns(audited=one_concept),  # It has only pleased the verifier.
        "stuck_oracle": samples.with_columns(predicted_concept=one_concept),
        "held_out": on_concept.with_columns(kind=pl.lit(Kind.BANK), question=texts + "?", question_id=texts),
        "variants": on_concept.with_columns(
            kind=pl.lit(Kind.VARIANT), question=texts + "!", question_id=variant_ids, predicted_concept=one_concept
        ),
        "own": own_choice(simulation.sample(3), write_on_the_weakest, rounds=2),
    }
    questions = pl.concat(as_study_table(rows.with_columns(writer=pl.lit(name))) for name, rows in by_writer.items())
    return study(simulation, questions, {"same": tracer}, SETTINGS)


def test_the_concept_that_the_verifier_sees_is_what_is_practised(made_up_study, tracer):
    scores = made_up_study.headline_scores()
    methods = made_up_study.methods
    assert scores["kt4eqg"] == scores["gated"] == scores["oracle"] == methods["oracle"].marked_by["same"]
    assert scores["initial"] < scores["stuck_oracle"] < scores["random"] < scores["oracle"] < tracer.ceiling
    assert methods["stuck_oracle"].top_concept_share == 1
    assert methods["served"].inventory_use.own_share == 1


def test_the_auditor_exposes_questions_that_only_please_the_verifier(made_up_study):
    methods = made_up_study.methods
    assert methods["served"].by_auditor.score == pytest.approx(methods["stuck_oracle"].score)
    assert methods["held_out"].by_auditor.score == pytest.approx(methods["oracle"].score)


def test_variants_come_before_the_bank_and_are_judged_as_any_writers_questions_are(made_up_study):
    methods = made_up_study.methods
    assert methods["variants"].inventory_use.own_share == 1
    assert methods["variants"].score == methods["stuck_oracle"].score
    assert methods["variants"].by_auditor.score == pytest.approx(methods["oracle"].score)


def test_a_writers_own_choices_are_scored_on_its_histories_and_are_no_headline(made_up_study, simulation, tracer):
    three = simulation.sample(3)
    weakest_first = policies.weakest(three.start, tracer.candidates, 2, None)
    assert made_up_study.methods["own"].score == three.scores(weakest_first).mean()
    assert "own" not in made_up_study.headline_scores()


def test_the_studys_json_has_the_keys_that_users_read(made_up_study):
    figures = made_up_study.to_json()
    common = ["histories", "rounds", "score", "by_rounds", "gain", "minus_kt4eqg", "top_concept_share", "marked_by"]
    inventory = ["own_share", "auditor_match", "led_share"]
    assert list(figures["initial"]) == ["histories", "rounds", "score", "marked_by"]
    assert list(figures["oracle"]) == common
    assert list(figures["served"]) == [*common, "by_auditor", *inventory]
    assert list(figures["served"]["by_auditor"]) == ["score", "gain", "minus_held_out", *inventory]
    assert list(figures["served"]["gain"]) == ["mean", "low", "high", "share"]
    assert list(figures["served"]["by_rounds"]) == ["4", "8"]


@pytest.mark.parametrize("size", [0, 1])
def test_nothing_is_practised_once_the_inventory_runs_out(simulation, tracer, size):
    node = tracer.candidates[0]
    one_question = pl.DataFrame({"concept_id": [tracer.tree.ids[int(node)]], "question": ["What is 1 + 2?"]})
    method = FromInventory(simulation, as_study_table(one_question).head(size), "kt4eqg", "concept_id")
    practised = simulation.practise(method, rounds=2)
    assert (practised[:, :size] == node).all()
    assert (practised[:, size:] == NO_PRACTICE).all()
    assert method.handed_out(rounds=2).height == size * simulation.history_count
    assert top_concept_share(practised) == size / 2


def practise_alone(tracer, history, rounds):
    """Return one student's history, with a right answer on the recommended concept for each round."""
    for _ in range(rounds):
        best = advice.recommend(tracer, history, 1)["concept_id"][0]
        question = medium_questions(tracer).filter(concept_id=best)["question_id"][0]
        right_answer = history.tail(1).with_columns(question_id=pl.lit(question), correct=pl.lit(1, pl.Int8))
        history = pl.concat([history, right_answer])
    return history


def test_the_batched_exam_equals_one_student_at_a_time(demo, tracer):
    responses = demo.of_students(demo.students.head(5)).responses
    simulation = ExamSimulation.of(tracer, responses, SETTINGS, seed=0)
    histories = truncated_histories(responses, SETTINGS.history_lengths).sort("student_id", maintain_order=True)
    scores = []
    mastery_and_rank = []
    for history in histories.partition_by("student_id"):
        mastery_by_value = advice.recommend(tracer, history, 99)["mastery"]
        rank_of_first_choice = (mastery_by_value > mastery_by_value[0]).sum() + 1
        mastery_and_rank.append((mastery_by_value.mean(), rank_of_first_choice))
        p_correct = advice.mastery(tracer, practise_alone(tracer, history, SETTINGS.rounds))["p_correct"]
        scores.append(p_correct.to_numpy()[simulation.exam].mean())
    np.testing.assert_allclose(simulation.scores(simulation.practise(oracle(tracer), SETTINGS.rounds)), scores)
    assert first_choice_ranks(simulation)["concept_rank"].to_list() == [rank for _, rank in sorted(mastery_and_rank)]


def test_an_interval_is_over_students_and_not_over_their_histories(demo, simulation):
    by_student = np.random.default_rng(0).normal(size=demo.test.students.height)
    interval = simulation.interval(np.tile(by_student, len(SETTINGS.history_lengths)))
    expected = stats.bootstrap([by_student], np.mean, method="percentile", rng=0).confidence_interval
    assert (interval.low, interval.high) == pytest.approx(expected, abs=0.03)


def test_one_student_gives_a_mean_without_bounds(simulation):
    assert simulation.sample(1).interval(np.array([0.25])).to_json() == {"mean": 0.25}


def test_simulated_students_learn_as_bkt_says_and_the_tutor_sees_their_mistakes(simulation, tracer):
    students = simulation.history_count
    ones = np.ones(len(tracer.tree))
    learners = Learners(known=np.zeros((students, len(ones))), learn=0.3 * ones, guess=0.1 * ones, slip=0.2 * ones)
    drilled = simulation.exam[0]
    beliefs = []

    def drill(knowledge, candidates, rounds, rng):
        beliefs.append(knowledge.mastery()[:, drilled].mean())
        return np.full((students, rounds), drilled)

    score = np.mean([learning_scores(simulation, learners, drill, rounds=3, sheet=2, run=run) for run in range(30)])
    p_learnt = 1 - (1 - 0.3) ** 3
    share_of_exam = (simulation.exam == drilled).mean()
    assert score == pytest.approx(0.1 + (1 - 0.2 - 0.1) * p_learnt * share_of_exam, rel=0.02)
    assert beliefs[1] < beliefs[0]


def test_an_exam_with_no_history_says_why(demo, tracer):
    with pytest.raises(UserError, match="history_lengths"):
        ExamSimulation.of(tracer, demo.responses.head(3), SETTINGS, seed=0)
