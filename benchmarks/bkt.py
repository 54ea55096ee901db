"""Our BKT beside pyBKT's compiled build: `python -m benchmarks.bkt FOLD_FOLDER PYTHON`.

pyBKT builds only with numpy 1, so PYTHON is an environment of its own. Both sides get five restarts, and
each answer's main concept. First answers are scored too.
"""

import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import typer
from sklearn.metrics import roc_auc_score

from benchmarks.timing import compare, seconds
from pipeline_lib.sources.folds import read_folds
from pipeline_lib.tracers.registry import fit_tracer

PEER = """
import time, pandas
from pyBKT.fit import E_step  # Only the compiled build has this.
from pyBKT.models import Model
train, test = (pandas.read_csv(f"{side}.csv", dtype={"skill_name": str}) for side in ("train", "test"))
times = []
for _ in range(3):
    model, started = Model(seed=0, num_fits=5), time.perf_counter()
    model.fit(data=train.copy())
    times.append(time.perf_counter() - started)
model.predict(data=test).sort_values("order_id").to_csv("predicted.csv")
open("seconds", "w").write(str(min(times)))
"""


def main(folder: Path, python: Path) -> None:
    course = read_folds(folder, "*test*.csv").course(seed=0)
    course = replace(course, questions=course.main_questions)
    train, test = course.train, course.test
    with tempfile.TemporaryDirectory() as scratch:
        for side, part in (("train", train), ("test", test)):
            rows = part.responses.join(course.questions, on="question_id", maintain_order="left")
            rows = rows.select("correct", user_id="student_id", skill_name="c" + pl.col("concept_id") + "c")
            rows.with_row_index("order_id").write_csv(Path(scratch, f"{side}.csv"))
        subprocess.run([python.absolute(), "-c", PEER], cwd=scratch, check=True)
        took, theirs = float(Path(scratch, "seconds").read_text()), pl.read_csv(Path(scratch, "predicted.csv"))
    compare(f"{folder.name}, BKT", seconds(lambda: fit_tracer("bkt", train)), took, "pyBKT")
    ours = roc_auc_score(test.responses["correct"], fit_tracer("bkt", train).predict(test.responses))
    peer = roc_auc_score(theirs["correct"], np.nan_to_num(theirs["correct_predictions"], nan=0.5))
    print(f"AUC {ours:.4f} against {peer:.4f}")


if __name__ == "__main__":
    typer.run(main)
