"""How good a tracer's predictions are: one per answer, leaving out each student's first."""

import numpy as np
import polars as pl

from pipeline_lib.course.splits import STEP
from pipeline_lib.tracers.log import Floats

BINS = 10


def predictions(responses: pl.DataFrame, predicted: Floats) -> pl.DataFrame:
    table = responses.select("student_id", STEP, "question_id", "correct", pl.Series("p_correct", predicted))
    return table.sort("student_id", "step")


def calibration(predicted: pl.DataFrame) -> pl.DataFrame:
    """For each tenth of the range of probabilities: its answers, their mean prediction, and the share right."""
    bins = predicted.filter(pl.col("step") > 1).group_by(bin=(pl.col("p_correct") * BINS).floor().clip(0, BINS - 1))
    return bins.agg(answers=pl.len(), predicted=pl.mean("p_correct"), right=pl.mean("correct")).sort("bin").drop("bin")


def score(predicted: pl.DataFrame) -> dict[str, float]:
    """A figure that these answers leave undefined is left out."""
    scored = predicted.filter(pl.col("step") > 1)
    right, p = scored["correct"].to_numpy() == 1, scored["p_correct"].to_numpy()
    figures: dict[str, float] = {"answers": len(p)}
    if 0 < right.sum() < len(p):
        mean_rank = scored["p_correct"].rank().to_numpy()[right].mean()
        figures["auc"] = float((mean_rank - (right.sum() + 1) / 2) / (~right).sum())
    if len(p):
        answers, promised, observed = calibration(scored).to_numpy().T
        figures["accuracy"] = float(((p >= 0.5) == right).mean())
        figures["log_loss"] = float(-np.log(np.where(right, p, 1 - p)).mean())
        figures["calibration_error"] = float(np.average(abs(promised - observed), weights=answers))
    return figures
