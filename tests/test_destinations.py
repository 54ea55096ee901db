"""No output replaces a course's file, and none that names students is staged by git."""

import subprocess
from pathlib import Path

import pytest
from conftest import DEMO, copy_course

MODEL = "data/demo/synthetic-maths/tracers/1"
pytestmark = pytest.mark.usefixtures("demo_project")


def every_file():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "out",
    [
        "data/demo-course/responses.csv",
        "data/demo-course/../demo-course/questions.csv",
        "data/demo-course/concepts.csv",
        "data/demo-course/Questions.xlsx",
        "data/demo-course/responses-week2.csv",
        "data/demo-course/responses/week2.csv",
        "data/demo-course/kt4eqg-memory/sets.parquet",
        "data/demo-course/notes.csv",
        "other-course/questions.csv",
        "link.csv",
        f"{MODEL}/questions.parquet",
    ],
)
def test_a_courses_file_is_never_replaced_or_added_to(kt4eqg, out):
    copy_course(DEMO, "other-course")
    Path("link.csv").symlink_to("other-course/responses.csv")
    Path("data/demo-course/notes.csv").write_text("mine")
    before = every_file()
    for command in (["practice"], ["mastery", MODEL, DEMO / "responses.csv"], ["tree", DEMO]):
        assert "Choose another" in kt4eqg(*command, "--out", out, fails=True)
    assert "Choose another" in kt4eqg("fit", DEMO, "--out", out, fails=True)
    assert every_file() == before


def test_other_outputs_may_be_written_again_and_a_tree_may_join_its_course(kt4eqg):
    for out in ["sheet.csv", "sheet.csv", "data/demo-course/week1.csv"]:
        assert "Wrote 5 rows" in kt4eqg("practice", "--student", "sim-001", "--out", out)
    Path("data/demo-course/concepts.csv").unlink()
    kt4eqg("tree", "data/demo-course", "--out", "data/demo-course/concepts.csv")
    assert "tree: given" in kt4eqg("check", "data/demo-course")


def test_git_stages_nothing_that_names_a_student(kt4eqg):
    subprocess.run(["git", "init", "-q"], check=True)
    Path(".gitignore").write_text("/data\n")
    for out in ("out/week1.html", "out/week1.html", "deep/er/[set] 1*.csv", "-set.json"):
        kt4eqg("practice", f"--out={out}")
    kt4eqg("fit", "data/demo-course", "--out", "model2")
    subprocess.run(["git", "add", "-A"], check=True)
    staged = subprocess.check_output(["git", "ls-files"], text=True).splitlines()
    assert "params.yaml" in staged and not [name for name in staged if b"sim-0" in Path(name).read_bytes()]
    assert "model2/students.parquet" not in staged
    assert Path(".git/info/exclude").read_text().count("week1.html") == 1


def test_a_table_that_a_course_links_to_is_never_replaced(kt4eqg):
    copy_course(DEMO, "linked")
    Path("linked/questions.csv").rename("bank.csv")
    Path("linked/questions.csv").symlink_to("../bank.csv")
    assert "is a link to" in kt4eqg("mastery", MODEL, "linked/responses.csv", "--out", "bank.csv", fails=True)


def test_a_place_that_cannot_be_used_records_no_set(kt4eqg):
    subprocess.run(["git", "init", "-q"], check=True)
    Path("tracked.html").touch()
    subprocess.run(["git", "add", "tracked.html"], check=True)
    before = every_file()
    refusals = {
        "tracked.html": "git tracks it",
        "tracked.html/sheet.html": "no writable folder",
        "data/demo/synthetic-maths/pool.parquet": "the pipeline's results",
    }
    for out, message in refusals.items():
        assert message in kt4eqg("practice", "--out", out, fails=True)
    assert every_file() == before
