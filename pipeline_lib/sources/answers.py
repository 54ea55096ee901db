"""A user's `responses` table, and the `course.yaml` that settles what the files leave open."""

from pathlib import Path
from typing import Literal, Self

import polars as pl

from pipeline_lib.core.messages import UserError, note
from pipeline_lib.core.settings import Settings, read_yaml
from pipeline_lib.course.tables import codes
from pipeline_lib.sources.dates import AmbiguousDates, parse_timestamps
from pipeline_lib.sources.files import FRAME, Columns, read_file, read_frame
from pipeline_lib.sources.problems import Problems
from pipeline_lib.sources.reading import Tally

Column = Literal[
    "student_id", "question_id", "correct", "timestamp", "concept_id", "text", "answer", "difficulty",
    "name", "parent_id", "description",
]  # fmt: skip
_COLUMNS = ("student_id", "question_id", "correct"), ("timestamp", "concept_id")
RIGHT = ("true", "t", "yes", "y", "correct", "right", "wahr", "vrai", "verdadero")
WRONG = ("false", "f", "no", "n", "incorrect", "wrong", "falsch", "faux", "falso")


class CourseFile(Settings):
    columns: dict[Column, str] = {}
    pass_mark: float | None = None
    day_first: bool | None = None
    encoding: str | None = None
    synthetic: bool = False

    @classmethod
    def of(cls, folder: Path) -> Self:
        path = folder / "course.yaml"
        return cls.parse(read_yaml(path) if path.exists() else {}, str(path))

    def read(self, path: Path, required: tuple[str, ...], optional: tuple[str, ...]) -> pl.DataFrame:
        renamed = {str(ours): theirs for ours, theirs in self.columns.items()}
        rows = read_file(path, Columns(required, optional, renamed), self.encoding and self.encoding.lower())
        for column in (renamed.keys() & set(optional)) - {*rows.columns, "concept_id"}:
            raise UserError(f"{path} has no column {renamed[column]!r}, which course.yaml names for {column}.")
        return rows


def read_answers(path: Path, settings: CourseFile, tally: Tally, problems: Problems) -> pl.DataFrame:
    """The file's usable rows in time order, with `row`, and `concept_id` if it is there."""
    return _usable(settings.read(path, *_COLUMNS), path, settings, tally, problems)


def _usable(rows: pl.DataFrame, path: Path, settings: CourseFile, tally: Tally, problems: Problems) -> pl.DataFrame:
    tally.rows_read += rows.height
    rows = tally.keep(rows, pl.col("correct").is_not_null(), "not_answered")
    for column in ("student_id", "question_id"):
        _check_ids(rows, column, path, problems)
    rows = _marked(rows.drop_nulls(["student_id", "question_id"]), path, settings.pass_mark, problems)
    if "time_of_day" in rows:
        if "timestamp" not in rows:
            raise UserError(
                f"{path} has a `time` column and no date. If it says when each answer was given, add "
                "`columns: {timestamp: time}` to course.yaml; if not, rename it."
            )
        note(f"{path}: taking its `time` column as the time of day. If it is a duration, rename it.")
        rows = rows.with_columns(timestamp=pl.concat_str("timestamp", "time_of_day", separator=" "))
    if "timestamp" in rows and rows["timestamp"].count():
        rows = _in_time_order(rows, path, settings.day_first, problems)
    return rows


def _check_ids(rows: pl.DataFrame, column: str, path: Path, problems: Problems) -> None:
    ids = pl.col(column)
    problems.add(path, rows.filter(ids.is_null()), f"{column} is blank. Fill it in, or remove the row.")
    distinct = rows.select(ids.unique().drop_nulls())
    faults = {
        "is also there with its accents typed another way. Use one spelling.": ids.str.normalize().is_duplicated(),
        "has been rounded by a spreadsheet. Export it again, with ids as text.": ids.str.contains(
            r"^\d[.,]?\d*E\+\d+$"
        ),
    }
    for message, faulty in faults.items():
        if found := distinct.filter(faulty)[column].to_list():
            problems.add(path, rows.filter(ids.is_in(found), ids.is_first_distinct()), f"{{{column}!a}} {message}")


def _marked(rows: pl.DataFrame, path: Path, pass_mark: float | None, problems: Problems) -> pl.DataFrame:
    word = pl.col("correct").str.to_lowercase()
    number = word.str.replace(",", ".").str.strip_suffix("%").str.strip_chars().cast(pl.Float64, strict=False)
    number = number.fill_nan(None) / pl.when(word.str.ends_with("%")).then(100).otherwise(1)
    passed = pl.when(number.is_in([0.0, 1.0])).then(number == 1) if pass_mark is None else number >= pass_mark
    right = pl.when(word.is_in(RIGHT)).then(True).when(word.is_in(WRONG)).then(False).otherwise(passed)
    marks = rows.select(pl.col("correct").unique()).with_columns(number=number, right=right.cast(pl.Int8))
    if pass_mark is not None and pass_mark > 1 and marks["correct"].str.ends_with("%").any():
        raise UserError(f"{path} gives scores as percentages, so write `pass_mark` as a share: {pass_mark / 100:g}.")
    unread = rows.join(marks.filter(pl.col("right").is_null()), on="correct", maintain_order="left")
    problems.add(
        path,
        unread.filter(pl.col("number").is_not_null()),
        "correct is {correct!r}, which is partial credit. Set `pass_mark` in course.yaml to the lowest "
        "score that counts as right (0.6 for 60%).",
    )
    problems.add(
        path,
        unread.filter(pl.col("number").is_null()),
        "correct is {correct!r}. Use 1/0, true/false or yes/no.",
    )
    return rows.with_columns(correct=marks["right"].gather(codes(rows["correct"], marks["correct"])))


def _in_time_order(rows: pl.DataFrame, path: Path, day_first: bool | None, problems: Problems) -> pl.DataFrame:
    try:
        times = parse_timestamps(rows["timestamp"], day_first)
    except AmbiguousDates as error:
        example = rows.filter(pl.col("timestamp").str.contains(error.example, literal=True)).head(1)
        message = "{timestamp!r} could be day first or month first. Set `day_first` to true or false in course.yaml."
        problems.add(path, example, message)
        return rows
    problems.add(
        path,
        rows.filter(times.is_null()).with_columns(pl.col("timestamp").cast(pl.String).fill_null("")),
        "the timestamp {timestamp!r} is not a date like the others. Write it as 2024-01-31 09:30.",
    )
    rows = rows.with_columns(timestamp=times)
    gaps = rows.select(pl.col("timestamp").diff().over("student_id").to_physical()).to_series()
    if (gaps <= 0).all() and (gaps < 0).any():  # Newest first, so tied rows are too.
        rows = rows.reverse()
    return rows.sort("timestamp", "student_id", maintain_order=True)


def one_row_per_answer(rows: pl.DataFrame, path: Path, tally: Tally) -> pl.DataFrame:
    """Drop a row that only repeats an answer under another of its concepts, as it would be predicted from itself."""
    answer, timed = ["student_id", "question_id", "correct"], "timestamp" in rows and rows["timestamp"].count()
    if "concept_id" in rows:
        # One answer's rows have one time or, without times, follow each other. A concept's n-th is the n-th attempt.
        run = pl.col("timestamp") if timed else pl.struct(answer).rle_id().over("student_id")
        rows = rows.with_columns(run=run).with_columns(
            attempt=pl.int_range(pl.len()).over(*answer, "run", "concept_id")
        )
        rows = tally.keep(rows, pl.struct(*answer, "run", "attempt").is_first_distinct(), "row_per_concept")
    if timed and (rows["timestamp"].dt.second() > 0).any():
        same = pl.all_horizontal(pl.col(column) == pl.col(column).shift() for column in (*answer, "timestamp"))
        if (repeats := rows.filter(same)).height > max(rows.height / 50, 2):
            raise UserError(
                f"{path}, row {repeats['row'][0]} and {repeats.height - 1} more repeat an answer to the second. Remove "
                "them or, if the file has a row per concept, call that column concept_id."
            )
        if repeats.height:
            note(f"{path}: {repeats.height} rows repeat an answer to the second, and count as further attempts.")
    return rows


def read_responses(source: Path | pl.DataFrame) -> pl.DataFrame:
    """A `responses` table on its own, for a fitted model."""
    tally, problems = Tally(), Problems()
    if isinstance(source, pl.DataFrame):
        rows = _usable(read_frame(source, Columns(*_COLUMNS, {})), path := FRAME, CourseFile(), tally, problems)
    elif (path := source).is_file():
        rows = read_answers(path, CourseFile.of(path.parent), tally, problems)
    else:
        raise UserError(f"{path} is not a file. Give a table with student_id, question_id and correct.")
    problems.stop_if_any()
    rows = one_row_per_answer(rows, path, tally)
    tally.note_dropped()
    return rows
