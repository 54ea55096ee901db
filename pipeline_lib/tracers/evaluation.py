"""Cross-validation, which tests every tracer in the same way on students that it has never seen."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl

from pipeline_lib.concepts.graph import graph_of_fold
from pipeline_lib.concepts.shape import with_tree
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.registry import fit_tracer, tracer_kind
from pipeline_lib.tracers.scoring import Scores, calibration, predictions, score

COLD_START_ANSWERS = 10
"""A student's cold start lasts until they have given this many answers."""


@dataclass(frozen=True)
class CrossValidation:
    """How one tracer did on one course."""

    folds: list[Scores]
    """The scores of each tested fold, in the order of the folds."""
    cold_start_folds: list[Scores]
    """The same, for only the first answers of each student."""
    calibration: pl.DataFrame
    """The calibration table of all the tested folds' answers together."""
    seconds: float
    """The mean clock time to train on one fold."""
    settings: dict[str, Any]
    """Every setting of the tracer, with the defaults filled in."""
    synthetic: bool

    def metrics(self) -> dict[str, Any]:
        """Return the means over the folds, for a JSON file. They are the same on every run."""
        return {**_mean_scores(self.folds), "cold_start": _mean_scores(self.cold_start_folds)}

    def details(self) -> dict[str, Any]:
        """Return the metrics and all else that the report shows. The clock time differs from run to run."""
        return {
            **self.metrics(),
            "folds": self.folds,
            "seconds": self.seconds,
            "settings": self.settings,
            "calibration": self.calibration.to_dicts(),
            "synthetic": self.synthetic,
        }


def cross_validate(
    course: Course,
    name: str,
    settings: Mapping[str, object],
    folds: int,
    seed: int,
    work: Path,
    graphs: pl.DataFrame | None = None,
) -> CrossValidation:
    """Test the named tracer on up to `folds` folds in turn, each time fitting it to the students of the others.

    The folds are the first that have both test and training students, so a small class may be tested on fewer.
    A tree that has to be built is built anew for each fold, so that no test student's answers shape it.
    `graphs` is the table of `fold_graphs`, and `work` is a folder for checkpoints.
    """
    tested_folds = _testable_folds(course)[:folds]
    tracer_kind(name)  # Import the tracer before the clock starts.

    tables = []
    seconds = []
    for number, fold in enumerate(tested_folds, 1):
        split = with_tree(course.testing_on(fold), seed)
        graph = None if graphs is None else graph_of_fold(graphs, fold)

        started = time.perf_counter()
        tracer = fit_tracer(name, split.train, settings, seed, work / str(fold), graph=graph)
        elapsed = time.perf_counter() - started

        test_responses = split.test.responses
        tables.append(predictions(test_responses, tracer.predict(test_responses)))
        seconds.append(elapsed)
        note(f"{name}, fold {number} of {len(tested_folds)}: trained in {elapsed:.1f} s")

    is_cold_start = pl.col("step") <= COLD_START_ANSWERS
    return CrossValidation(
        folds=[score(table) for table in tables],
        cold_start_folds=[score(table.filter(is_cold_start)) for table in tables],
        calibration=calibration(pl.concat(tables)),
        seconds=fmean(seconds),
        settings=tracer.settings.model_dump(),
        synthetic=course.synthetic,
    )


def _testable_folds(course: Course) -> list[int]:
    """Return the folds that hold some of the students but not all of them, in order. Refuse a course with none."""
    occupied = course.students["fold"].unique().sort().to_list()
    if len(occupied) < 2:
        raise UserError(
            "A tracer is tested on one fold of the students and trained on the others, but every student of this "
            f"course ({course.students.height} in all) is in the same fold. Add students or try another `seed`. "
            "`kt4eqg fit` holds no student out, and works for a class of any size."
        )
    return occupied


def _mean_scores(folds: list[Scores]) -> Scores:
    """Average each figure over the folds in which it is defined. The count of answers is left out."""
    most_complete = max(folds, key=len)
    means = {}
    for figure in most_complete:
        if figure != "answers":
            means[figure] = fmean(fold[figure] for fold in folds if figure in fold)
    return means
