"""A user's files, re-saved in every ordinary way, give the clean result or a message with the cause."""

import csv
import io
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_lib.core.messages import UserError
from pipeline_lib.course import limits
from pipeline_lib.exports.tables import export
from pipeline_lib.sources.answers import read_responses
from pipeline_lib.sources.folder import read_folder

ROWS = [
    ("007", "q 1", 1, datetime(2024, 1, 2, 9, 5)),
    ("Zoë", "NA", 0, datetime(2024, 1, 13, 0, 30)),
    ("007", "1.10", 0, datetime(2024, 2, 1, 12, 0)),
    ("Müller, J;", "q 1", 1, datetime(2024, 2, 1, 21, 45)),
]
HEADERS = [
    ["student_id", "question_id", "correct", "timestamp"],
    ["Student ID", " QUESTION-ID ", "Correct", "Time Stamp"],
    ["StudentId", "QuestionId", "IsCorrect", "Date"],
]
MARKS = [("0", "1"), ("FALSE", "TRUE"), ("no", "Yes"), ("0.0", "1.0"), ("0,0", "1,0"), ("0%", "100%")]
DATES = [
    "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S.%f+00:00", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p",
    "%d.%m.%Y %H:%M", "%d-%b-%Y %H:%M", "%B %d, %Y, %I:%M%p", "%a, %d %b %Y %H:%M:%S GMT", "%Y/%m/%d %H:%M",
    "%a %d/%m/%Y %H:%M", "%d/%m/%Y - %H:%M CET", "%a %b %d %Y %H:%M:%S GMT+0000 (Greenwich Mean Time)",
]  # fmt: skip
COLUMNS = ("student_id", "question_id", "correct", "timestamp")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@seeded
@given(
    rows=st.permutations(ROWS) | st.permutations(ROWS[:3]),
    order=st.permutations(range(5)),
    header=st.sampled_from(HEADERS),
    marks=st.sampled_from(MARKS),
    date=st.sampled_from(DATES),
    above=st.sampled_from([[], [["Class 3b; term 1"], []], [[], ["Exported", "today", "", "", "", "", ""]]]),
    gap=st.sampled_from([[], [[]], [[""] * 5]]),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "xlsx"]),
)
def test_any_resaving_gives_the_same_answers(
    tmp_path_factory, rows, order, header, marks, date, above, gap, separator, ending, quoting, encoding
):
    cells = [[*header, "Notes"], *([s, q, marks[c], t.strftime(date), "x"] for s, q, c, t in rows)]
    cells = [[row[place] for place in order] for row in cells]
    grid = [*above, *cells[:2], *gap, *cells[2:], *gap]
    path = tmp_path_factory.mktemp("saved") / ("r.xlsx" if encoding == "xlsx" else "r.csv")
    if encoding == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            book.add_worksheet().write(0, 0, "A cover sheet")
            sheet = book.add_worksheet()
            for number, row in enumerate(grid):
                sheet.write_row(number, 0, row)
    else:
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(grid)
        path.write_bytes(text.getvalue().encode(encoding))
    assert read_responses(path).select(COLUMNS).rows() == ROWS[: len(rows)]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_typed_cells(tmp_path, suffix):
    times = [row[3] for row in ROWS[:2]]
    table = pl.DataFrame(dict(zip(COLUMNS, ([20240001234, 7], [3.0, 12.0], [True, False], times), strict=True)))
    getattr(table, {"xlsx": "write_excel", "parquet": "write_parquet"}[suffix])(tmp_path / f"r.{suffix}")
    found = read_responses(tmp_path / f"r.{suffix}").select(COLUMNS).rows()
    assert found == [("20240001234", "3", 1, times[0]), ("7", "12", 0, times[1])]


@seeded
@given(
    text=st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1)
    | st.sampled_from(["=SUM(A1)", "'=A1", "{=A1}", "-cmd|' /c x'!A1", "@ann", "-5", "a\nb", "http://a.b", "null"]),
    suffix=st.sampled_from(["csv", "xlsx", "parquet"]),
)
def test_what_we_write_reads_back_the_same(tmp_path_factory, text, suffix):
    path = tmp_path_factory.mktemp("written") / f"r.{suffix}"
    export(pl.DataFrame({"student_id": [text], "question_id": "q", "correct": 1}), path)
    assert read_responses(path)["student_id"].to_list() == [text]
    if suffix == "csv":
        assert not path.read_text().split("\n")[1].lstrip('"').startswith(("=", "-cmd"))


@pytest.fixture
def course(tmp_path):
    def read(encoding="utf-8", yaml="", **tables):
        defaults = {"responses": "student_id,question_id,correct\ns,q,1", "questions": "question_id,concept_id\nq,c"}
        for name, text in (defaults | tables).items():
            if text is not None:
                (tmp_path / f"{name}.csv").write_text(text, encoding)
        (tmp_path / "course.yaml").write_text(yaml)
        return read_folder(tmp_path).course(seed=0)

    return read


HEAD, TIMED = "student_id,question_id,correct\n", "student_id,question_id,correct,timestamp\n"


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"responses": HEAD + "s,q,1\n\ns,q,0.5"}, r"responses.csv, row 4: .*partial credit.*pass_mark"),
        ({"responses": HEAD + "s,q,maybe"}, "row 2: correct is 'maybe'"),
        ({"responses": HEAD + "s,q,1\n,q,1"}, "row 3: student_id is blank"),
        ({"responses": HEAD + "s,z,1"}, "row 2: unknown question 'z'"),
        ({"responses": HEAD + "s,q,1,0"}, "row 2 has more cells"),
        ({"responses": HEAD + 's,"q,1\ns,q,1'}, "unclosed double quote"),
        ({"responses": HEAD + "Zoë,q,1\nZoe\u0308,q,1"}, "row 3: .*accents typed another way"),
        ({"responses": HEAD + "2.02401E+11,q,1"}, "row 2: .*rounded by a spreadsheet"),
        ({"responses": HEAD + "s,q,80%", "yaml": "pass_mark: 60"}, "as a share: 0.6"),
        ({"responses": TIMED + "s,q,1,24/01/31\ns,q,1,24/02/01"}, "the timestamp '24/01/31'"),
        ({"responses": TIMED + "s,q,1,2024-01-02 10:00:07\n" * 4}, "row 3 and 2 more repeat"),
        ({"concepts": "concept_id,Unit\nc,", "yaml": "columns: {parent_id: Units}"}, "no column 'Units'"),
        ({"responses": HEAD}, "No answers"),
        ({"responses": ""}, "no column 'student_id'"),
        ({"responses": "Pupil,question_id,correct\ns,q,1"}, "no column 'student_id'.*course.yaml"),
        ({"responses": "student_id,question_id,correct,Correct\ns,q,1,0"}, "2 columns called"),
        ({"responses": TIMED + "s,q,1,01/02/2024\ns,q,1,02/01/2024"}, "row 2: .*day_first"),
        ({"responses": TIMED + "s,q,1,13/02/2024\ns,q,1,02/13/2024"}, "day_first|not a date like"),
        ({"responses": TIMED + "s,q,1,2024-01-02\ns,q,1,March 3"}, "row 3: the timestamp 'March 3'"),
        ({"responses": TIMED + "s,q,1,2024-01-02 10:00:00\ns,q,1,"}, "row 3: the timestamp ''"),
        ({"responses": TIMED + "s,q,1,1.70E+12\ns,q,1,1.70E+12"}, "row 2: the timestamp"),
        ({"questions": "question_id,concept_id,text\nq,c,One\nq,d,Two"}, "row 3: .*another text"),
        ({"questions": "question_id,concept_id,difficulty\nq,c,3"}, "row 2: difficulty is '3'"),
        ({"questions": None}, "needs a `questions` table"),
        ({"concepts": "concept_id,parent_id\nc,a\na,b\nb,a"}, "row 3: .*cycle, a → b → a"),
        ({"concepts": "concept_id,parent_id\nc,x"}, "row 2: unknown parent 'x'"),
        ({"concepts": "concept_id,parent_id\na,\nb,a"}, "row 2: unknown concept 'c'"),
        ({"concepts": "concept_id,name\nc,One\nc,Two"}, "row 3: .*listed twice"),
        (
            {"concepts": "concept_id,parent_id\nc,0\n70,\n" + "".join(f"{n},{n + 1}\n" for n in range(70))},
            "limit is 64",
        ),
        ({"questions": "question_id,concept_id,text\nq,c," + "x" * 100_001}, "limit is 100,000"),
        ({"yaml": "passmark: 1"}, "passmark: no such setting"),
    ],
)
def test_a_problem_is_named_with_its_row(course, tables, message):
    with pytest.raises(UserError, match=message):
        course(**tables)


@pytest.mark.parametrize("what", ["answers", "concepts"])
def test_sizes_beyond_the_limits_are_refused(course, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 2)
    with pytest.raises(UserError, match=f"3 {what}, and the limit is 2"):
        course(responses=HEAD + "s,q,1\n" * 3, concepts="concept_id\na\nb\nc")


def test_settings_settle_what_is_ambiguous(course):
    found = course(
        responses="Pupil,question_id,Score,timestamp\ns,q,0.4,01/02/2024\ns,q,0.5,02/01/2024",
        yaml="columns: {student_id: pupil, correct: Score}\npass_mark: 0.5\nday_first: true",
    )
    assert found.responses["correct"].to_list() == [1, 0]


@pytest.mark.parametrize(
    "rows",
    [
        TIMED + "s,q,0,2024-01-01T09:30:00Z\ns,q,1,2024-01-01T10:00:00+02:00",
        TIMED + "s,q,0,1000\ns,q,1,999",
        TIMED + "s,q,0,45292.50002\ns,q,1,45292.5",
        "student_id,question_id,correct,Date,Time\ns,q,0,2024-01-01,13:00\ns,q,1,2024-01-01,9:00",
    ],
)
def test_times_order_the_answers(course, rows):
    assert course(responses=rows).responses["correct"].to_list() == [1, 0]


def test_rows_sorted_by_concept_are_still_one_answer_each(course):
    rows = "".join(f"s,{q},1,2024-01-0{day},{skill}\n" for day in "21" for skill in "ba" for q in "qr")
    found = course(responses="student_id,question_id,correct,date,skill\n" + rows, questions=None)
    assert (found.responses.height, set(found.main_questions["concept_id"])) == (4, {"b"})


def test_a_newest_first_file_is_reversed_within_ties_too(course):
    found = course(responses=TIMED + "s,q,0,2024-01-02\ns,q,0,2024-01-01\ns,q,1,2024-01-01")
    assert found.responses["correct"].to_list() == [1, 0, 0]


def test_a_row_per_concept_is_one_answer_but_a_second_attempt_is_another(course):
    rows = "student_id,question_id,correct,ObjectiveId\ns,q,0,b\nt,q,1,b\ns,q,0,a\ns,q,0,b\ns,q,0,a\ns,q,1,b\ns,q,1,a"
    found = course(responses=rows, questions=None)
    assert found.responses.filter(student_id="s")["correct"].to_list() == [0, 0, 1]
    assert found.questions["concept_id"].to_list() == ["b", "a"]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Area (cm^2) [basic]", "utf-8"), ('A 5" nail', "utf-8"), ("Größe – “é”", "cp1252")],
)
def test_names_survive(course, name, encoding):
    assert course(encoding, concepts=f"concept_id,name\nc,{name}\nd,other").concepts["name"][0] == name


@pytest.mark.parametrize(("name", "encoding"), [("分数", "gbk"), ("Дроби", "cp1251"), ("たし算と引き算", "shift_jis")])
def test_another_scripts_encoding_has_to_be_named(course, name, encoding):
    with pytest.raises(UserError, match="name its encoding"):
        course(encoding, concepts=f"concept_id,name\nc,{name}")
    assert course(encoding, f"encoding: {encoding}").concepts["name"][0] == name
