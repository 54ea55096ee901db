import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import polars as pl
import pytest
from conftest import DEMO, FIXTURES, ROOT, copy_course
from polars.testing import assert_frame_equal

from pipeline_lib.core.settings import read_yaml
from pipeline_lib.project.presets import resolve
from pipeline_lib.tracers.registry import save_tracer


@pytest.fixture
def model(tracer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_tracer(tracer, tmp_path / "model")
    (tmp_path / "new.csv").write_text("student_id,question_id,correct\n=A1,q001,1\n007,q002,0\n=A1,q400,0\n")
    return "model"


@pytest.mark.parametrize(
    ("command", "columns", "rows"),
    [
        (["predict"], "student_id step question_id correct p_correct", 3),
        (["predict", "--adapt"], "student_id step question_id correct p_correct", 3),
        (["mastery"], "student_id concept_id name mastery p_correct", 42),
        (["recommend", "--top", 2], "student_id rank concept_id name mastery value", 4),
    ],
)
def test_tables_have_their_columns_for_new_students_or_none(kt4eqg, model, tmp_path, command, columns, rows):
    assert "synthetic" in kt4eqg(*command, model, "new.csv", "--out", "out.json")
    table = pl.read_json("out.json")
    assert (table.columns, table.height, set(table["student_id"])) == (columns.split(), rows, {"=A1", "007"})
    assert "007" in kt4eqg(*command, model, "new.csv")
    (tmp_path / "none.csv").write_text("student_id,question_id,correct\n")
    kt4eqg(*command, model, "none.csv", "--out", "out.parquet")
    assert pl.read_parquet("out.parquet").shape == (0, len(table.columns))


def test_predict_tells_nobody_whether_a_student_was_fitted_to(kt4eqg, model, tmp_path):
    said = set()
    for student in ("sim-001", "sim-002", "stranger"):
        (tmp_path / "one.csv").write_text(f"student_id,question_id,correct\n{student},q001,1\n")
        said.add(kt4eqg("predict", model, "one.csv", "--out", "out.json"))
    assert len(said) == 1 and "optimistic" in said.pop()


def test_a_spreadsheet_holds_no_formula(kt4eqg, model):
    kt4eqg("predict", model, "new.csv", "--out", "out.xlsx")
    sheet = zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"=A1" in sheet and b"<f>" not in sheet


def test_mistakes_get_a_message_and_lose_nothing(kt4eqg, model, tmp_path):
    (tmp_path / "model" / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for arguments, message in [
        (("predict", model, "new.csv", "--out", "new.csv"), "own input"),
        (("predict", model, "new.csv", "--out", "out.doc"), ".xlsx"),
        (("predict", model, "absent.csv"), "absent.csv is not a file"),
        (("predict", ".", "new.csv"), "not a tracer folder"),
        (("fit", DEMO, "--out", "."), "not written by kt4eqg"),
        (("fit", DEMO, "--out", model), "would lose 'notes.txt'"),
        (("fit", ".", "--out", "m"), "not a course"),
        (("fit", DEMO, "--model", "gpt", "--out", "m"), "no tracer 'gpt'"),
        (("practice",), "no params.yaml"),
    ]:
        assert message in kt4eqg(*arguments, fails=True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_an_edited_tree_feeds_back(kt4eqg, tmp_path):
    course = copy_course(FIXTURES / "course", tmp_path / "course")
    assert "tree: will be built" in kt4eqg("check", course)
    kt4eqg("tree", course, "--out", tmp_path / "concepts.csv")
    edited = (tmp_path / "concepts.csv").read_text().replace("All concepts", "Year 3") + "9,Not taught yet,all,\n"
    (course / "concepts.csv").write_text(edited)
    kt4eqg("fit", course, "--model", "kt2", "--out", tmp_path / "m")
    assert all(name in kt4eqg("mastery", tmp_path / "m", course / "responses.csv") for name in ("Year 3", "Not taught"))
    assert "Not taught" not in kt4eqg("recommend", tmp_path / "m", course / "responses.csv", "--top", 99)


def test_check_lists_every_problem(kt4eqg, tmp_path):
    (tmp_path / "responses.csv").write_text("student_id,question_id,correct\n" + "s,q,?\n" * 9 + "s,z,1\n")
    (tmp_path / "questions.csv").write_text("question_id,concept_id\nq,c\n")
    (tmp_path / "concepts.csv").write_text("concept_id,parent_id\nc,c\nd,e\n")
    assert kt4eqg("check", tmp_path, fails=True).count(", row ") == 12


def test_use_keeps_hand_edits_unless_forced(kt4eqg, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "presets", "presets")
    params = tmp_path / "params.yaml"
    kt4eqg("use", "cpu")
    assert read_yaml(params)["grpo"] == resolve("demo")["grpo"] | read_yaml(ROOT / "presets/cpu.yaml")["grpo"]
    (tmp_path / "presets/cpu.yaml").write_text("seed: 7")
    kt4eqg("use", "cpu")  # Editing a preset is no edit to lose.
    kt4eqg("use", "smoke")
    params.write_text(params.read_text().replace("beta: 0.3", "beta: 0.1"))
    assert "'grpo'" in kt4eqg("use", "demo", fails=True) and "beta: 0.1" in params.read_text()
    kt4eqg("use", "demo", "--force")
    assert params.read_text() == (ROOT / "presets/demo.yaml").read_text()


def test_use_takes_in_the_assistments_sets_that_are_listed(kt4eqg, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "presets", "presets")
    kt4eqg("use", "gpu", "--assistments", 2009, "--assistments", 2017)
    assert list(read_yaml(tmp_path / "params.yaml")["evaluate"]["courses"])[1:] == [
        "assistments2009",
        "assistments2017",
    ]
    kt4eqg("use", "paper")  # They are no hand edits.
    assert "2012" in kt4eqg("use", "paper", "--assistments", 2010, fails=True)


def test_init_loses_nothing_and_leaves_nothing_when_it_fails(kt4eqg, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "not empty" in kt4eqg("init", tmp_path, fails=True)
    assert "no preset" in kt4eqg("init", tmp_path / "new", "--preset", "huge", fails=True)
    assert "not a course" in kt4eqg("init", tmp_path / "new", "--course", tmp_path, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_one_students_advice_needs_neither_numba_nor_torch(model):
    script = (
        "import sys; from pipeline_lib.cli.main import app\n"
        "app(['recommend', 'model', 'new.csv', '--out', 'plain.json'], standalone_mode=False)\n"
        "assert not {'numba', 'torch', 'sklearn', 'scipy'} & sys.modules.keys()\n"
        "from pipeline_lib.core import compiled; compiled._allowance = 0\n"
        "app(['recommend', 'model', 'new.csv', '--out', 'compiled.json'], standalone_mode=False)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert_frame_equal(pl.read_json("plain.json"), pl.read_json("compiled.json"), rel_tol=1e-12)


def test_the_readmes_quick_commands_run(kt4eqg, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_course(DEMO, "data/demo-course")
    copy_course(DEMO, "my-course")
    lines = re.findall(r"^kt4eqg ((?:fit|recommend|init) [^#\n]*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    printed = [kt4eqg(*shlex.split(line)) for line in lines]
    assert len(printed) == 3 and "sim-001" in "".join(printed) and (tmp_path / "my-project" / "dvc.yaml").exists()
