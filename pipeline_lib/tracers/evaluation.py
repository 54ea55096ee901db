"""One evaluation for every tracer, on students that it has never seen."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import polars as pl

from pipeline_lib.concepts.shape import with_tree
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.course.splits import STEP
from pipeline_lib.course.tables import FOLDS, Course
from pipeline_lib.tracers.kt2.model import KT2
from pipeline_lib.tracers.registry import fit_tracer, tracer_kind
from pipeline_lib.tracers.scoring import calibration, predictions, score

FIRST_ANSWERS = 10
Figures = dict[str, Any]


def _check_size(course: Course) -> None:
    if course.students.height < FOLDS:
        raise UserError(
            f"The pipeline tests on a fifth of the students, so it needs {FOLDS}. Use `kt4eqg fit` for fewer."
        )


def _mean(folds: list[Figures]) -> Figures:
    return {key: fmean(fold[key] for fold in folds if key in fold) for key in max(folds, key=len) if key != "answers"}


def cross_validate(
    course: Course, name: str, settings: Mapping[str, object], folds: int, seed: int, work: Path
) -> tuple[Figures, Figures]:
    """Test on the first `folds` folds in turn. A tree that has to be built is built anew for each.

    Returns the mean figures, and details that include the clock time and so differ from run to run.
    """
    _check_size(course)
    tracer_kind(name)  # Import it before the clock starts.
    tables, seconds = [], []
    for fold in range(folds):
        split = with_tree(course.testing_on(fold), seed)
        started = time.perf_counter()
        tracer = fit_tracer(name, split.train, settings, seed, work / str(fold))
        seconds.append(time.perf_counter() - started)
        tables.append(predictions(split.test.responses, tracer.predict(split.test.responses)))
        note(f"{name}, fold {fold + 1} of {folds}: trained in {seconds[-1]:.1f} s")
    each = [score(table) for table in tables]
    figures = _mean(each) | {"cold_start": _mean([score(t.filter(pl.col("step") <= FIRST_ANSWERS)) for t in tables])}
    details = {
        "folds": each,
        "seconds": fmean(seconds),
        "settings": tracer.settings.model_dump(),
        "calibration": calibration(pl.concat(tables)).to_dicts(),
        "synthetic": course.synthetic,
    }
    return figures, figures | details


def classroom(course: Course, settings: Mapping[str, object]) -> Figures:
    """KT²'s protocol: the test students are a new class, and nothing else is known.

    The model is fitted to their first answers. The rest come in rounds, one from each student, and each is
    predicted before it is learnt from. `fixed` scores the same answers without that learning.
    """
    _check_size(course)
    rows = course.test.responses.with_columns(STEP).sort("step", "student_id")
    first = rows["step"] <= FIRST_ANSWERS
    tracer = cast(KT2, fit_tracer("kt2", replace(course.test, responses=rows.filter(first)), settings))
    both = {"updated": tracer.predict_adapting(rows, first.to_numpy()), "fixed": tracer.predict(rows)}
    return {how: score(predictions(rows, p).filter(pl.col("step") > FIRST_ANSWERS)) for how, p in both.items()}
