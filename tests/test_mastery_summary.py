"""The report's summaries of mastery agree with the table that users get."""

import numpy as np
import polars as pl

from pipeline_lib.tutor import advice
from pipeline_lib.tutor.mastery_summary import class_mastery, timeline


def test_the_class_mastery_is_the_mean_of_the_mastery_table(demo, tracer):
    means = advice.mastery(tracer, demo.responses).group_by("name", maintain_order=True).agg(pl.mean("mastery"))
    np.testing.assert_allclose(class_mastery(tracer, demo.responses)["mastery"], means["mastery"])


def test_a_step_of_the_timeline_is_the_mastery_after_that_many_answers(demo, tracer):
    answers = demo.responses.filter(student_id="sim-007")
    expected = advice.mastery(tracer, answers.head(12))
    shown = timeline(tracer, answers).filter(step=12).join(expected, on="name", suffix="_expected")
    assert shown.height > 1
    np.testing.assert_allclose(shown["mastery"], shown["mastery_expected"])
