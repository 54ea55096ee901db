"""The smoke preset through DVC itself, in a temporary project."""

import json
import re
import zipfile

import polars as pl
import pytest
from conftest import ROOT, Shell

from pipeline_lib.core.artifacts import read_table
from pipeline_lib.core.settings import read_yaml

pytestmark = pytest.mark.xdist_group("pipeline")  # One worker reproduces it while the other tests the rest.
STAGES = {name: stage.get("do", stage) for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items()}


@pytest.fixture(scope="module")
def project(tmp_path_factory, env):
    """Made by a copy that was installed from a wheel, outside the checkout."""
    top = tmp_path_factory.mktemp("installed")
    Shell(ROOT, env)("hatchling build -t wheel -d", top)
    zipfile.ZipFile(next(top.glob("*.whl"))).extractall(top / "site")
    run = Shell(top, env | {"PYTHONPATH": str(top / "site")})
    run("kt4eqg init project --preset smoke")
    run.folder = top / "project"
    run("git config user.name test"), run("git config user.email test@example.com")
    run.first = run("dvc repro")
    run("git add ."), run("git commit -m Smoke")
    return run


def ran(output):
    return set(re.findall(r"Running stage '(\w+)", output))


def test_every_stage_runs_and_then_none(project):
    assert ran(project.first) == set(STAGES)
    assert ran(project("dvc repro")) == set()


def test_artifacts_are_versioned_and_none_is_a_pickle(project):
    files = [path for path in (project.folder / "data/smoke").rglob("*.*") if path.is_file()]
    assert {path.suffix for path in files} == {".parquet", ".json", ".safetensors", ".jinja", ".csv"}
    assert all(read_table(path).width for path in files if path.suffix == ".parquet")
    assert all(
        json.loads(path.read_text())["format_version"] for path in project.folder.glob("metrics/smoke/**/*.json")
    )


def test_plots_results_and_practice(project, kt4eqg, monkeypatch):
    project("dvc plots show")
    assert "untrained_oracle" in (project.folder / "dvc_plots/index.html").read_text()
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("COLUMNS", "120")
    assert "Measure Module" in kt4eqg("results")
    assert "no answers here" in kt4eqg("practice", "--student", "nobody", fails=True)
    kt4eqg("practice", "-n", 3, "--module", "Measure Module", "--out", "dvc_plots/practice.parquet")
    served = pl.read_parquet("dvc_plots/practice.parquet")
    assert (
        " ".join(served.columns)
        == "student_id round concept_id name question answer source alignment question_id solution difficulty check"
    )
    assert served.select("student_id", "question").n_unique() == 30
    assert set(served["name"]) <= {"Perimeter", "Area", "Time", "Money"}
    assert set(served["source"]) == {"bank"}  # Drafts aren't served, and word problems with no key get no variants.


def test_the_study_has_every_method_and_the_judge_is_not_believed(project):
    def metrics(name):
        return json.loads((project.folder / f"metrics/smoke/kt2-xes3g5m/{name}.json").read_text())

    study = metrics("study")["Number Module"]
    assert (
        " ".join(study) == "initial random oracle sft kt4eqg untrained_oracle gated served held_out variants untrained"
    )
    assert study["untrained"]["histories"] == 2 and set(study["kt4eqg"]["marked_by"]) == {"bkt", "dkt", "dckt"}
    assert study["gated"]["gain"]["mean"] == study["served"]["own_share"] == 0  # Noise earns nothing.
    assert not metrics("judge")["judge"]["reliable"]
    assert set(metrics("judge")["modules"]["Number Module"]["kt4eqg"]) == {"nll", "unreliable_yes_rate"}


def test_a_colleague_pulls_the_results_and_practises(project, tmp_path):
    project("dvc remote add --local store", tmp_path / "store")
    wanted = ["trace@kt2-xes3g5m", "modules@kt2-xes3g5m", "verifier", "sample", "variants"]
    project("dvc push -r store", *wanted)
    project("git clone .", tmp_path / "clone")
    colleague = Shell(tmp_path / "clone", project.env)
    colleague("dvc remote add store", tmp_path / "store")
    colleague("dvc pull -r store", *wanted)
    assert colleague("kt4eqg practice") == project("kt4eqg practice")


def test_editing_exports_or_one_tracer_retrains_nothing_else(project):
    edited = ["exports/xlsx_file.py", "exports/worksheet.py", "exports/templates/worksheet.html"]
    edited += ["tracers/neural/akt.py", "tracers/blend/features.py"]
    for name in edited:
        with (project.folder / "pipeline_lib" / name).open("a") as file:
            file.write("# Edited.\n")
    stages = set(re.findall(r"Running stage '(.+)'", project("dvc repro")))
    assert stages - {"code", "exam@kt2-xes3g5m", "tabulate", "report"} == {"evaluate@four-line-folds-blend"}


def test_editing_a_file_that_a_stage_imports_runs_that_stage_again(project):
    with (project.folder / "pipeline_lib/audit/measures.py").open("a") as file:
        file.write("# Edited.\n")
    assert ran(project("dvc repro")) == {"code", "audit", "report"}


def test_an_experiment_on_beta_reruns_only_grpo_and_what_follows(project):
    stages = ran(project("dvc exp run -S grpo.beta=0.05"))
    assert {"grpo"} <= stages <= {"grpo", "sample", "audit", "exam", "judge", "report"}
    assert json.loads(project("dvc params diff --json"))["params.yaml"]["grpo.beta"]["new"] == 0.05
    assert "Number Module.kt4eqg" in project("dvc metrics diff --all")
