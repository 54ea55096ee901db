"""Store small artifacts as a release writes them, with what that release makes of them, for test_released.py.

In a clone of the release in which the demo has been reproduced: `python PATH/store.py PATH/VERSION`.
All the students are simulated, and the pool's questions are model-written.
"""

import shutil
import sys
from pathlib import Path

import polars as pl

from pipeline_lib.api import Tutor
from pipeline_lib.concepts.shape import with_tree
from pipeline_lib.sources.folder import read_folder
from pipeline_lib.tracers.registry import TRACERS, fit_tracer, save_tracer, tracer_kind

FIXTURE = Path("data/fixtures/course")
DEMO = Path("data/demo/synthetic-maths")
KEPT = [
    "params.yaml",
    "metrics/demo/synthetic-maths/exam.json",
    *(DEMO / name for name in ("modules", "tracers", "bank/concepts.parquet", "judged_bank.parquet", "pool.parquet")),
]
SMALL = {"width": 8, "max_epochs": 2, "min_data_in_leaf": 5, "num_iterations": 5}


def store_models(out):
    course = with_tree(read_folder(FIXTURE).course(seed=0), seed=0)
    course.responses.write_parquet(out / "responses.parquet")
    predictions, masteries = {}, []
    for name in TRACERS:
        settings = {key: value for key, value in SMALL.items() if key in tracer_kind(name).settings_kind.model_fields}
        save_tracer(fit_tracer(name, course, settings), out / "models" / name)
        tutor = Tutor.load(out / "models" / name).observe(out / "responses.parquet")
        predictions[name] = tutor.predict()["p_correct"]
        masteries.append(tutor.mastery().with_columns(model=pl.lit(name)))
    pl.DataFrame(predictions).write_parquet(out / "predictions.parquet")
    pl.concat(masteries).write_parquet(out / "mastery.parquet")


def store_project(out):
    for path in map(Path, KEPT):
        (out / "project" / path).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if path.is_dir() else shutil.copyfile)(path, out / "project" / path)
    tutor = Tutor.from_project(".")
    tutor.recommend(top=1).write_parquet(out / "recommend.parquet")
    tutor.practice(n=3, source="bank", reasons=True).write_parquet(out / "practice.parquet")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    store_models(folder)
    store_project(folder)
