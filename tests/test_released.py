"""What version 0.3.0 stored opens and gives what it gave then, and the examples of its manual run."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import DEMO, RELEASED, copy_course
from polars.testing import assert_frame_equal

from pipeline_lib.api import Tutor
from pipeline_lib.core.artifacts import read_table
from pipeline_lib.course.tables import Course

MODELS = sorted(path.name for path in (RELEASED / "models").iterdir())
EXAMPLES = """
init my-project --course my-course --audience "first-year chemistry students"
check my-course
tree my-course --out concepts.xlsx
fit data/demo-course --model kt2 --out model
recommend model data/demo-course/responses.csv --top 1
mastery data/demo/synthetic-maths/tracers/1 data/demo-course/responses.csv --out mastery.json
results
practice --student sim-001 -n 3
practice --out sheets.html
practice --source bank --out sheets.html
practice --responses my-course/responses.csv --source generated --policy weakest --out sheets.xlsx
"""


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_the_same_and_again_once_saved_over_itself(name, tmp_path):
    model = shutil.copytree(RELEASED / "models" / name, tmp_path / name)
    predicted = pl.read_parquet(RELEASED / "predictions.parquet")[name]
    mastery = pl.read_parquet(RELEASED / "mastery.parquet").filter(model=name).drop("model")
    for _ in ("as released", "as saved now"):
        tutor = Tutor.load(model).observe(RELEASED / "responses.parquet")
        np.testing.assert_allclose(tutor.predict()["p_correct"], predicted, atol=1e-6)
        assert_frame_equal(tutor.mastery(), mastery, abs_tol=1e-6)
        tutor.save(model)
    assert not (model / "students.parquet").exists()


@pytest.mark.parametrize("with_raw_files", [True, False])
def test_a_project_gives_the_same_advice_and_bank_questions(released_project, with_raw_files):
    if not with_raw_files:
        shutil.rmtree("data/demo-course")
    tutor = Tutor.from_project(".")
    assert_frame_equal(tutor.recommend(top=1), pl.read_parquet(RELEASED / "recommend.parquet"))
    expected = pl.read_parquet(RELEASED / "practice.parquet")
    assert_frame_equal(tutor.practice(n=3, source="bank", reasons=True).select(expected.columns), expected)


def test_tables_are_migrated_whole(demo):
    folder = RELEASED / "project/data/demo/synthetic-maths"
    stored = pl.read_parquet(folder / "pool.parquet")
    assert read_table(folder / "pool.parquet").equals(
        stored.rename({"tests": "predicted_concept", "led": "prefix_seeded"})
    )
    assert_frame_equal(Course.load(folder / "modules/1").questions, demo.questions)


def test_the_manuals_commands_run(released_project, kt4eqg):
    copy_course(DEMO, "my-course")
    printed = [kt4eqg(*shlex.split(line)) for line in EXAMPLES.strip().splitlines()]
    assert "0.7302" in "".join(printed) and pl.read_excel("sheets.xlsx").height == 200 * 5
    assert Path("sheets.html").read_text().count('class="sheet"') == 200


def test_the_manuals_python_runs(released_project):
    tutor = Tutor.fit("data/demo-course", model="kt2")
    tutor.observe(pl.read_csv("data/demo-course/responses.csv", infer_schema=False))
    tutor.answer("ann", "q001", correct=True)
    assert (tutor.mastery("ann").height, tutor.recommend("ann", top=1).height) == (21, 1)

    tutor = Tutor.from_project(".").answer("ann", "q001", correct=False)
    question = tutor.practice("ann", n=1).row(0, named=True)
    tutor.answer("ann", question["question"], correct=True, concept_id=question["concept_id"])
    assert tutor.predict("ann")["question_id"].to_list() == ["q001", question["question_id"]]
    assert tutor.practice("ann", 5, "generated", "greedy", False).height == 5
