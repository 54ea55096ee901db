"""Measure how good a tracer's predictions are.

There is one prediction per answer. A student's first answer is not scored, as nothing is known of them before it.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_lib.course.splits import STEP
from pipeline_lib.tracers.log import Floats

CALIBRATION_BINS = 10

Scores = dict[str, float]
"""Figures by the names that they have in the metrics files."""

_IS_SCORED = pl.col("step") > 1


def predictions(responses: pl.DataFrame, predicted: Floats) -> pl.DataFrame:
    """Put each answer beside its prediction, sorted by student and then by `step`, which counts from 1.

    The columns are `student_id`, `step`, `question_id`, `correct` and `p_correct`.
    """
    table = responses.select("student_id", STEP, "question_id", "correct", pl.Series("p_correct", predicted))
    return table.sort("student_id", "step")


def calibration(predicted: pl.DataFrame) -> pl.DataFrame:
    """Group a table of `predictions` by each tenth of the range of probabilities, from the lowest to the highest.

    A row gives the number of `answers`, the mean that was `predicted`, and the share that were `right`.
    A tenth with no answers has no row.
    """
    bin_number = (pl.col("p_correct") * CALIBRATION_BINS).floor().clip(0, CALIBRATION_BINS - 1)
    bins = predicted.filter(_IS_SCORED).group_by(bin=bin_number)
    table = bins.agg(answers=pl.len(), predicted=pl.mean("p_correct"), right=pl.mean("correct"))
    return table.sort("bin").drop("bin")


def score(predicted: pl.DataFrame) -> Scores:
    """Score a table of `predictions`: its `answers`, `auc`, `accuracy`, `log_loss` and `calibration_error`.

    A figure that these answers leave undefined is left out, as AUC is when all of them are right.
    """
    scored = predicted.filter(_IS_SCORED)
    scores: Scores = {"answers": scored.height}
    if scored.is_empty():
        return scores

    is_right = scored["correct"].to_numpy() == 1
    p_correct = scored["p_correct"].to_numpy()
    p_outcome = np.where(is_right, p_correct, 1 - p_correct)
    if is_right.any() and not is_right.all():
        scores["auc"] = _auc(scored["p_correct"], is_right)
    scores["accuracy"] = float(((p_correct >= 0.5) == is_right).mean())
    scores["log_loss"] = float(-np.log(p_outcome).mean())
    scores["calibration_error"] = _calibration_error(scored)
    return scores


def _auc(p_correct: pl.Series, is_right: NDArray[np.bool_]) -> float:
    """Return the area under the ROC curve, from the Mann-Whitney statistic. Tied predictions share their mean rank."""
    right = is_right.sum()
    wrong = len(is_right) - right
    mean_rank_of_right = p_correct.rank().to_numpy()[is_right].mean()
    lowest_possible_mean_rank = (right + 1) / 2
    return float((mean_rank_of_right - lowest_possible_mean_rank) / wrong)


def _calibration_error(predicted: pl.DataFrame) -> float:
    """Return the mean gap between a bin's prediction and its share of right answers, weighted by its answers."""
    bins = calibration(predicted)
    gaps = np.abs(bins["predicted"].to_numpy() - bins["right"].to_numpy())
    return float(np.average(gaps, weights=bins["answers"].to_numpy()))
