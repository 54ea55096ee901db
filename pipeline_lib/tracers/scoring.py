"""How good a tracer's predictions are: one per answer, leaving out each student's first."""

import numpy as np
import polars as pl

from pipeline_lib.course.splits import STEP
from pipeline_lib.tracers.protocol import Tracer


def predictions(tracer: Tracer, responses: pl.DataFrame, adapt: bool = False) -> pl.DataFrame:
    predicted = pl.Series("p_correct", tracer.predict(responses, adapt))
    return responses.select("student_id", STEP, "question_id", "correct", predicted).sort("student_id", "step")


def score(predicted: pl.DataFrame) -> dict[str, float]:
    """A figure that these answers leave undefined is left out."""
    scored = predicted.filter(pl.col("step") > 1)
    right, p = scored["correct"].to_numpy() == 1, scored["p_correct"].to_numpy()
    figures: dict[str, float] = {"answers": len(p)}
    if len(p):
        figures["log_loss"] = float(-np.log(np.where(right, p, 1 - p)).mean())
        figures["accuracy"] = float(((p >= 0.5) == right).mean())
    if 0 < right.sum() < len(p):
        mean_rank = scored["p_correct"].rank().to_numpy()[right].mean()
        figures["auc"] = float((mean_rank - (right.sum() + 1) / 2) / (~right).sum())
    return figures
