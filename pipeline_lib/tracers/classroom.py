"""The KT² paper's protocol, in which a tracer meets a new class and learns from it answer by answer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, cast

import polars as pl

from pipeline_lib.core.messages import UserError
from pipeline_lib.course.splits import STEP
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.kt2.model import KT2
from pipeline_lib.tracers.log import Floats
from pipeline_lib.tracers.registry import fit_tracer
from pipeline_lib.tracers.scoring import Scores, predictions, score

BURN_IN_ANSWERS = 10
"""How many of each student's answers the model is fitted to before it predicts any."""


class ClassroomScores(NamedTuple):
    """Two scores of the same answers, which are those after the burn-in."""

    updated: Scores
    """The parameters learn from each answer once it has been predicted."""
    fixed: Scores
    """The parameters stay as they were fitted to the burn-in."""


def classroom(course: Course, settings: Mapping[str, object]) -> ClassroomScores:
    """Score KT² on the test students as a new class, with nothing known of any other student.

    The model is fitted to their first answers. The rest come in rounds, one from each student.
    """
    new_class = course.test
    if new_class.students.is_empty():
        raise UserError(
            f"No student of this course ({course.students.height} in all) is in the test fold, "
            "so there is no new class to test KT² on. Try another `seed`."
        )
    in_rounds = new_class.responses.with_columns(STEP).sort("step", "student_id")
    is_burn_in = in_rounds["step"] <= BURN_IN_ANSWERS
    burn_in = replace(new_class, responses=in_rounds.filter(is_burn_in))
    tracer = cast(KT2, fit_tracer("kt2", burn_in, settings))
    return ClassroomScores(
        updated=_score_after_burn_in(in_rounds, tracer.predict_adapting(in_rounds, is_burn_in.to_numpy())),
        fixed=_score_after_burn_in(in_rounds, tracer.predict(in_rounds)),
    )


def _score_after_burn_in(responses: pl.DataFrame, predicted: Floats) -> Scores:
    return score(predictions(responses, predicted).filter(pl.col("step") > BURN_IN_ANSWERS))
