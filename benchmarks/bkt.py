"""Our BKT beside pyBKT's compiled build: `python -m benchmarks.bkt FOLD_FOLDER PYTHON`.

pyBKT builds only with numpy 1, so PYTHON is the interpreter of an environment of its own. Both sides get five
restarts, and each answer's main concept. First answers are scored too.
"""

import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import typer
from sklearn.metrics import roc_auc_score

from benchmarks.timing import compare, seconds
from pipeline_lib.course.tables import Course
from pipeline_lib.sources.folds import read_folds
from pipeline_lib.tracers.registry import fit_tracer

PYBKT_SCRIPT = """
import time
from pathlib import Path

import pandas
from pyBKT.fit import E_step  # Only the compiled build has this.
from pyBKT.models import Model

train = pandas.read_csv("train.csv", dtype={"skill_name": str})
test = pandas.read_csv("test.csv", dtype={"skill_name": str})
times = []
for _ in range(3):
    model = Model(seed=0, num_fits=5)
    started = time.perf_counter()
    model.fit(data=train.copy())
    times.append(time.perf_counter() - started)
model.predict(data=test).sort_values("order_id").to_csv("predicted.csv")
Path("seconds").write_text(str(min(times)))
"""


class Result(NamedTuple):
    """How one implementation did."""

    fit_seconds: float
    auc: float


def write_for_pybkt(course: Course, path: Path) -> None:
    """Write the course's answers with pyBKT's column names."""
    answers = course.responses.join(course.questions, on="question_id", maintain_order="left")
    skill_name = "c" + pl.col("concept_id") + "c"  # With letters on both sides, no name is a part of another.
    table = answers.select("correct", user_id="student_id", skill_name=skill_name)
    table.with_row_index("order_id").write_csv(path)


def run_pybkt(train: Course, test: Course, python: Path) -> Result:
    """Fit and score pyBKT in a process of its own. An answer that it can't predict counts as predicted at 0.5."""
    with tempfile.TemporaryDirectory() as scratch:
        write_for_pybkt(train, Path(scratch, "train.csv"))
        write_for_pybkt(test, Path(scratch, "test.csv"))
        subprocess.run([python.absolute(), "-c", PYBKT_SCRIPT], cwd=scratch, check=True)
        fit_seconds = float(Path(scratch, "seconds").read_text())
        predictions = pl.read_csv(Path(scratch, "predicted.csv"))
    p_correct = np.nan_to_num(predictions["correct_predictions"], nan=0.5)
    return Result(fit_seconds, roc_auc_score(predictions["correct"], p_correct))


def run_ours(train: Course, test: Course) -> Result:
    """Fit and score our BKT."""
    fit_seconds = seconds(lambda: fit_tracer("bkt", train))
    p_correct = fit_tracer("bkt", train).predict(test.responses)
    return Result(fit_seconds, roc_auc_score(test.responses["correct"], p_correct))


def main(folder: Path, python: Path) -> None:
    """Compare our BKT's time and AUC with pyBKT's, on the folds in FOLDER."""
    course = read_folds(folder, "*test*.csv").course(seed=0)
    course = replace(course, questions=course.main_questions)
    theirs = run_pybkt(course.train, course.test, python)
    ours = run_ours(course.train, course.test)
    compare(f"{folder.name}, BKT", ours.fit_seconds, theirs.fit_seconds, "pyBKT")
    print(f"AUC {ours.auc:.4f} against {theirs.auc:.4f}")


if __name__ == "__main__":
    typer.run(main)
