"""The report and the worksheet of a course with awkward names, through `init`, and in a browser."""

import base64
import re
import shutil
import zipfile
from contextlib import chdir
from xml.etree import ElementTree

import polars as pl
import pytest
from conftest import DEMO, ROOT, Shell
from playwright.sync_api import sync_playwright

from pipeline_lib.exports.pages import maths

pytestmark = pytest.mark.xdist_group("pages")
AWKWARD = '=SUM(A1)"}<script>'
TRAP = "</td><script>document.title='ran'</script><img src=x>"


@pytest.fixture(scope="module")
def project(tmp_path_factory, env):
    """A shell in a reproduced project, whose course has markup and spreadsheet formulas in its names and texts."""
    top = tmp_path_factory.mktemp("own")
    (top / "Year 3").mkdir()
    tables = {
        name: pl.read_csv(DEMO / f"{name}.csv", infer_schema=False) for name in ("responses", "questions", "concepts")
    }
    changes = {
        "responses": {"student_id": AWKWARD + pl.col("student_id")},
        "questions": {
            "text": pl.col("text") + r" $$\frac{1}{2}$$ " + TRAP.replace("<img src=x>", ""),
            "answer": pl.lit(TRAP),
        },
        "concepts": {"name": AWKWARD + pl.col("name") + TRAP},
    }
    tables["responses"] = tables["responses"].filter(pl.col("student_id") <= "sim-010")
    for name, table in tables.items():
        table.with_columns(**changes[name]).write_csv(top / "Year 3" / f"{name}.csv")
    run = Shell(top, env)
    run("kt4eqg init project --preset smoke --course", "Year 3")
    run.folder = top / "project"
    run("dvc repro")
    return run


@pytest.fixture(scope="module")
def browse():
    """Open a file with no network, and check that it asks for none, runs nothing and has no error."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def open_page(path):
            page = browser.new_page(offline=True)
            events = []
            page.on("request", lambda request: events.append(request.url))
            page.on("console", lambda message: events.append(message.text))
            page.goto(path.as_uri())
            assert events == [path.as_uri()]
            assert page.title() != "ran"
            assert page.locator("script").count() == 0
            return page

        yield open_page


def test_init_keeps_the_students_out_of_git(project):
    files = project("git status --porcelain --untracked-files=all")
    assert "presets/mine.yaml" in files
    assert not re.search(r"data/(raw/year|mine)", files)
    assert not any("sim-0" in path.read_text() for path in project.folder.glob("metrics/**/*.*"))


def test_the_report_shows_everything_and_names_stay_text(project, browse):
    page = browse(project.folder / project("kt4eqg report").strip())
    text = page.inner_text("body")
    assert f"{AWKWARD}Addition{TRAP}" in text
    assert "0.8036" in text  # The paper's score.
    assert "What the gates did" in text
    assert page.locator("meter").count() == 21
    sources = page.evaluate("[...document.images].map(image => image.naturalWidth > 0 && image.src)")
    assert len(sources) == 8
    assert all(sources)
    pictures = [ElementTree.fromstring(base64.b64decode(source.partition(",")[2])) for source in sources]
    assert sum(AWKWARD[:10] in "".join(picture.itertext()) for picture in pictures) == 4


def test_the_worksheet_has_a_page_a_student_and_the_answers_apart(project, browse):
    project("kt4eqg practice -n 3 --source bank --out sheet.html")
    page = browse(project.folder / "sheet.html")
    first = page.locator(".sheet").first
    assert f"{AWKWARD}sim-001" in first.inner_text() and first.inner_text().count("estimated mastery") == 3
    assert first.locator("mfrac").first.bounding_box()["height"] > 20
    assert page.locator(".answers td.text").all_inner_texts() == [TRAP] * 30
    page.locator(".answers table").evaluate("table => table.remove()")
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) == 10 + 1


def test_the_spreadsheet_holds_no_formula(project):
    project("kt4eqg practice --out sheet.xlsx")
    assert b"<f>" not in zipfile.ZipFile(project.folder / "sheet.xlsx").read("xl/worksheets/sheet1.xml")
    assert pl.read_excel(project.folder / "sheet.xlsx")["name"].str.starts_with(AWKWARD).all()


def test_the_manuals_python_runs(project):
    manual = (ROOT / "docs/python.md").read_text()
    code = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL))
    found = {}
    with chdir(project.folder):
        exec(code, found)
    assert found["question"]["student_id"] == "ann"
    assert found["tutor"].predict("ann").height == 1


def test_a_week_of_answers_retrains_the_tracers_and_not_the_verifier_or_the_generator(project):
    course = project.folder / "data/raw/year-3"
    week = pl.read_csv(DEMO / "responses.csv").filter(pl.col("student_id").is_in(["sim-010", "sim-011"]))
    week.with_columns(student_id=AWKWARD + pl.col("student_id")).write_csv(course / "responses-week2.csv")
    project("kt4eqg practice --out sheet.csv")
    stages = set(re.findall(r"Running stage '(\w+)", project("dvc repro grpo sample")))
    assert {"read", "trace"} <= stages
    assert stages.isdisjoint({"verifier", "sft", "grpo", "sample"})
    project("kt4eqg practice --out sheet.csv --set another")
    assert "Running stage" not in project("dvc repro grpo sample")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("A pen is $5 and a book $12, or $$7$$ <b>", "A pen is $5 and a book $12, or 7 &lt;b&gt;"),
        (r"$x^2$", "<math><mrow><msup><mi>x</mi><mn>2</mn></msup></mrow></math>"),
        (r"\(\text{<script>}\)", "<math><mrow><mtext>&lt;script&gt;</mtext></mrow></math>"),
        (r"$$\left( <i>$$", r"$$\left( &lt;i&gt;$$"),
    ],
)
def test_maths_is_set_and_the_rest_is_text(text, shown):
    assert maths(text) == shown


def test_a_formula_cannot_link_or_style():
    html = maths(r'$$\href{javascript:x}{a} \style{position:fixed}{b} \color{"><p}c$$')
    assert not re.search("href|style=|color", html)
