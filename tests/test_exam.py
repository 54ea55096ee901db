import numpy as np
import polars as pl
import pytest
from scipy import stats
from test_tutor import medium_questions

from pipeline_lib.core.messages import UserError
from pipeline_lib.course.splits import truncated_histories
from pipeline_lib.exam.methods import following, own_choice
from pipeline_lib.exam.policies import Learners, learning_marks
from pipeline_lib.exam.sitting import ExamSettings, Sitting
from pipeline_lib.exam.study import ranks, study
from pipeline_lib.tutor import advice, policies

SETTINGS = ExamSettings(questions=50, rounds=8, other_rounds=[4], history_lengths=[10, 30], markers=[])


@pytest.fixture(scope="module")
def sitting(demo, tracer):
    return Sitting.of(tracer, demo.test.responses, SETTINGS, seed=0)


def test_what_a_question_tests_is_what_is_practised(sitting, tracer):
    ids = tracer.tree.ids[tracer.candidates]
    stuck, each = pl.lit(ids[3]), pl.DataFrame({"concept_id": pl.concat([ids] * 8)}).with_columns(alignment=0.9)
    each = each.with_columns(pl.col("concept_id").alias(column) for column in ("tests", "audited"))
    letters = pl.Series([chr(0x4E00 + row) for row in range(len(each))])
    sample = each.with_columns(question=letters, extra=False, led=False, rejected=pl.lit(None, pl.String))
    own = own_choice(sitting.sample(3), lambda mastery, _: each[:3].with_columns(tests=ids[mastery.argmin(axis=1)]), 2)
    parts = {
        "kt4eqg": sample.with_columns(audited=stuck),  # It has only pleased the verifier.
        "stuck_oracle": sample.with_columns(tests=stuck),
        "held_out": each.with_columns(question=letters + "?", question_id=letters),
        "own": own,
    }
    questions = pl.concat([rows.with_columns(writer=pl.lit(name)) for name, rows in parts.items()], how="diagonal")
    found = study(sitting, questions, {"same": tracer}, SETTINGS)
    scores, figures = found.scores(), found.figures
    assert scores["kt4eqg"] == scores["gated"] == scores["oracle"] == figures["oracle"]["marked_by"]["same"]
    assert scores["initial"] < scores["stuck_oracle"] < scores["random"] < scores["oracle"] < tracer.ceiling
    assert figures["stuck_oracle"]["top_concept_share"] == figures["served"]["own_share"] == 1
    assert figures["served"]["by_auditor"]["score"] == pytest.approx(scores["stuck_oracle"])
    assert figures["held_out"]["by_auditor"]["score"] == pytest.approx(scores["oracle"])
    three = sitting.sample(3)
    weakest = three.marks(policies.weakest(three.start, tracer.candidates, 2, None)).mean()
    assert figures["own"]["score"] == weakest and "own" not in scores


def test_the_batched_exam_equals_one_student_at_a_time(demo, tracer):
    responses = demo.of_students(demo.students.head(5)).responses
    sitting, scores, first_ranks = Sitting.of(tracer, responses, SETTINGS, seed=0), [], []
    for history in (
        truncated_histories(responses, SETTINGS.history_lengths)
        .sort("student_id", maintain_order=True)
        .partition_by("student_id")
    ):
        advised = advice.recommend(tracer, history, 99)["mastery"]
        first_ranks.append((advised.mean(), (advised > advised[0]).sum() + 1))
        for _ in range(SETTINGS.rounds):
            best = advice.recommend(tracer, history, 1)["concept_id"][0]
            question = medium_questions(tracer).filter(concept_id=best)["question_id"][0]
            right = history.tail(1).with_columns(question_id=pl.lit(question), correct=pl.lit(1, pl.Int8))
            history = pl.concat([history, right])
        scores.append(advice.mastery(tracer, history)["p_correct"].to_numpy()[sitting.exam].mean())
    np.testing.assert_allclose(sitting.marks(sitting.practise(following(tracer, policies.greedy), 8)), scores)
    assert ranks(sitting)["concept_rank"].to_list() == [rank for _, rank in sorted(first_ranks)]


def test_an_interval_is_over_students_and_not_over_their_histories(sitting):
    own = np.random.default_rng(0).normal(size=40)
    found = sitting.interval(np.tile(own, 2))
    expected = stats.bootstrap([own], np.mean, method="percentile", rng=0).confidence_interval
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=0.03)


def test_simulated_students_learn_as_bkt_says_and_the_tutor_sees_their_mistakes(sitting, tracer):
    size, node, beliefs = len(tracer.tree), sitting.exam[0], []
    learners = Learners(np.zeros((80, size)), *np.array([[0.3], [0.1], [0.2]]).repeat(size, axis=1))

    def drill(known, candidates, rounds, rng):
        beliefs.append(known.mastery()[:, node].mean())
        return np.full((80, rounds), node)

    marks = np.mean([learning_marks(sitting, learners, drill, 3, 2, run) for run in range(30)])
    assert marks == pytest.approx(0.1 + 0.7 * (1 - 0.7**3) * (sitting.exam == node).mean(), rel=0.02)
    assert beliefs[1] < beliefs[0]


def test_an_exam_with_no_history_says_why(demo, tracer):
    with pytest.raises(UserError, match="history_lengths"):
        Sitting.of(tracer, demo.responses.head(3), SETTINGS, seed=0)
