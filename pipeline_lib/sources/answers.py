"""Read a user's `responses` tables: check the ids, mark each answer right or wrong, and put the answers in order."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from pipeline_lib.core.messages import UserError, note
from pipeline_lib.course.overlap import combine_answers, possible_copies
from pipeline_lib.course.tables import RESPONSES, codes, conform
from pipeline_lib.memory.store import Memory
from pipeline_lib.questions.lookup import with_question_ids
from pipeline_lib.sources.course_file import CourseFile
from pipeline_lib.sources.dates import AmbiguousDates, parse_timestamps
from pipeline_lib.sources.files import FRAME, Columns, read_frame
from pipeline_lib.sources.layout import ANSWERS, answer_files, course_folder
from pipeline_lib.sources.problems import Problems
from pipeline_lib.sources.reading import Tally

_REQUIRED = ("student_id", "question_id", "correct")
_OPTIONAL = ("timestamp", "concept_id")
_RIGHT = ("true", "t", "yes", "y", "correct", "right", "wahr", "vrai", "verdadero")
_WRONG = ("false", "f", "no", "n", "incorrect", "wrong", "falsch", "faux", "falso")
_SCIENTIFIC_NOTATION = r"^\d[.,]?\d*E\+\d+$"
_MOST_REPEATS = 2
_MOST_REPEATS_AS_A_SHARE = 0.02


def read_responses(
    source: pl.DataFrame | Path | Sequence[Path], identify: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows
) -> pl.DataFrame:
    """Read answers on their own, for a fitted model: from a frame, or from files and folders that may overlap.

    `identify` puts ids in place of questions' texts. It comes before overlaps are sought, as files may differ in that.
    """
    tally = Tally()
    problems = Problems()
    tables = {}
    if isinstance(source, pl.DataFrame):
        rows = read_frame(source, Columns(_REQUIRED, _OPTIONAL, {}))
        tables[FRAME] = _usable(rows, FRAME, CourseFile(), tally, problems)
    else:
        for path in _files_of([source] if isinstance(source, Path) else source):
            course = course_folder(path)
            rows = read_answers(path, CourseFile.of(course), tally, problems)
            tables[path] = with_question_ids(rows, Memory.of(course).known_questions())
    problems.stop_if_any()
    identified = [identify(one_row_per_answer(rows, path, tally)) for path, rows in tables.items()]
    note_possible_copies(identified)
    answers = each_answer_once(identified, tally)
    tally.note_dropped()
    return answers


def _files_of(paths: Sequence[Path]) -> list[Path]:
    """Return the files that are meant. A course's folder, or its `responses` folder, means the answers in it."""
    advice = "Give a table with student_id, question_id and correct."
    if not paths:
        raise UserError(f"The list of files is empty. {advice}")
    files = []
    for path in paths:
        found = [path] if path.is_file() else answer_files(path)
        if path.name.lower() == ANSWERS and path.is_dir():
            found = [file for file in answer_files(path.parent) if file.is_relative_to(path)]
        if not found:
            raise UserError(f"{path} is not a file, nor a folder of a course's answers. {advice}")
        files += found
    return files


def read_answers(path: Path, settings: CourseFile, tally: Tally, problems: Problems) -> pl.DataFrame:
    """Return one file's usable rows in time order, with their `row` number, and `concept_id` if the file has it."""
    return _usable(settings.read(path, _REQUIRED, _OPTIONAL), path, settings, tally, problems)


def each_answer_once(tables: Sequence[pl.DataFrame], tally: Tally) -> pl.DataFrame:
    """Combine several files' answers, and tally those that an earlier file already has."""
    answers = combine_answers(tables)
    repeats = sum(table.height for table in tables) - answers.height
    if repeats:
        tally.count("already_in_another_file", repeats)
        note_untimed_repeats(answers)
    return answers


def note_untimed_repeats(answers: pl.DataFrame) -> None:
    if answers["timestamp"].has_nulls():
        note(
            "Without timestamps, a student's same result on the same question in two tables is taken for one answer. "
            "If it was a second attempt, add a timestamp column."
        )


def note_possible_copies(tables: Sequence[pl.DataFrame]) -> None:
    """Tell the user if a table without timestamps may repeat answers that another gives with them."""
    copies = possible_copies(pl.concat(conform(table, RESPONSES) for table in tables))
    if copies:
        note(
            f"{copies} answers have no timestamp, and match one that has in student, question and mark. They count as "
            "further attempts. If they are the same answers, keep only the table with timestamps."
        )


def _usable(rows: pl.DataFrame, path: Path, settings: CourseFile, tally: Tally, problems: Problems) -> pl.DataFrame:
    tally.rows_read += rows.height
    rows = tally.keep(rows, pl.col("correct").is_not_null(), "not_answered")
    _check_ids(rows, "student_id", path, problems)
    _check_ids(rows, "question_id", path, problems)
    rows = _marked(rows.drop_nulls(["student_id", "question_id"]), path, settings.pass_mark, problems)
    if "time_of_day" in rows:
        rows = _with_time_of_day(rows, path)
    if _is_timed(rows):
        rows = _in_time_order(rows, path, settings.day_first, problems)
    return rows


def _is_timed(rows: pl.DataFrame) -> bool:
    return "timestamp" in rows and rows["timestamp"].count() > 0


def _check_ids(rows: pl.DataFrame, column: str, path: Path, problems: Problems) -> None:
    """Report blank ids, and ids that would split one student or question in two, or merge two into one."""
    ids = pl.col(column)
    problems.add(path, rows.filter(ids.is_null()), f"{column} is blank. Fill it in, or remove the row.")
    has_two_spellings = ids.str.normalize().is_duplicated()
    was_rounded = ids.str.contains(_SCIENTIFIC_NOTATION)
    faults = {
        "is also there with its accents typed another way. Use one spelling.": has_two_spellings,
        "has been rounded by a spreadsheet. Export it again, with ids as text.": was_rounded,
    }
    distinct = rows.select(ids.unique().drop_nulls())
    for message, is_faulty in faults.items():
        faulty_ids = distinct.filter(is_faulty)[column].to_list()
        if faulty_ids:
            first_rows = rows.filter(ids.is_in(faulty_ids), ids.is_first_distinct())
            problems.add(path, first_rows, "{" + column + "!a} " + message)


def _marked(rows: pl.DataFrame, path: Path, pass_mark: float | None, problems: Problems) -> pl.DataFrame:
    """Turn the cells of `correct` into 1 or 0, and report those that are neither."""
    word = pl.col("correct").str.to_lowercase()
    digits = word.str.replace(",", ".").str.strip_suffix("%").str.strip_chars()
    scale = pl.when(word.str.ends_with("%")).then(100).otherwise(1)
    score = digits.cast(pl.Float64, strict=False).fill_nan(None) / scale
    passed = pl.when(score.is_in([0.0, 1.0])).then(score == 1) if pass_mark is None else score >= pass_mark
    right = pl.when(word.is_in(_RIGHT)).then(True).when(word.is_in(_WRONG)).then(False).otherwise(passed)

    # A file has few distinct marks, so each is interpreted once.
    marks = rows.select(pl.col("correct").unique()).with_columns(score=score, right=right.cast(pl.Int8))
    if pass_mark is not None and pass_mark > 1 and marks["correct"].str.ends_with("%").any():
        raise UserError(f"{path} gives scores as percentages, so write `pass_mark` as a share: {pass_mark / 100:g}.")
    highest_score = max(marks["score"].drop_nulls(), default=0)
    if pass_mark is not None and 0 < highest_score <= 1 < pass_mark:
        raise UserError(
            f"No score in {path} is above 1, and `pass_mark` is {pass_mark:g}, so all would count as wrong. "
            "Write this file's marks as true or false, or on the scale that `pass_mark` is for."
        )

    unmarked = rows.join(marks.filter(pl.col("right").is_null()), on="correct", maintain_order="left")
    problems.add(
        path,
        unmarked.filter(pl.col("score").is_not_null()),
        "correct is {correct!r}, which is partial credit. Set `pass_mark` in course.yaml to the lowest "
        "score that counts as right (0.6 for 60%).",
    )
    problems.add(
        path,
        unmarked.filter(pl.col("score").is_null()),
        "correct is {correct!r}. Use 1/0, true/false or yes/no.",
    )
    return rows.with_columns(correct=marks["right"].gather(codes(rows["correct"], marks["correct"])))


def _with_time_of_day(rows: pl.DataFrame, path: Path) -> pl.DataFrame:
    """Join a `time` column onto the date beside it."""
    if "timestamp" not in rows:
        raise UserError(
            f"{path} has a `time` column and no date. If it says when each answer was given, add "
            "`columns: {timestamp: time}` to course.yaml; if not, rename it."
        )
    note(f"{path}: taking its `time` column as the time of day. If it is a duration, rename it.")
    return rows.with_columns(timestamp=pl.concat_str("timestamp", "time_of_day", separator=" "))


def _in_time_order(rows: pl.DataFrame, path: Path, day_first: bool | None, problems: Problems) -> pl.DataFrame:
    """Parse the timestamps and sort by them. Equal times keep the file's order, reversed if it is newest first."""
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
    is_newest_first = (gaps <= 0).all() and (gaps < 0).any()
    if is_newest_first:
        rows = rows.reverse()
    return rows.sort("timestamp", "student_id", maintain_order=True)


def one_row_per_answer(rows: pl.DataFrame, path: Path, tally: Tally) -> pl.DataFrame:
    """Drop a row that only repeats an answer under another of its concepts, as it would be predicted from itself."""
    if "concept_id" in rows:
        # One answer's rows share a time or, without times, follow each other.
        if _is_timed(rows):
            rows = rows.with_columns(occasion=pl.col("timestamp"))
        else:
            rows = rows.with_columns(occasion=pl.struct(_REQUIRED).rle_id().over("student_id"))
        # Within one occasion, the second row for a concept belongs to a second attempt.
        rows = rows.with_columns(attempt=pl.int_range(pl.len()).over(*_REQUIRED, "occasion", "concept_id"))
        rows = tally.keep(rows, pl.struct(*_REQUIRED, "occasion", "attempt").is_first_distinct(), "row_per_concept")
    if _is_timed(rows) and (rows["timestamp"].dt.second() > 0).any():
        _check_repeats_to_the_second(rows, path)
    return rows


def _check_repeats_to_the_second(rows: pl.DataFrame, path: Path) -> None:
    """Let a few identical rows pass as attempts. Many are a sign of duplicates, or of an unnamed concept column."""
    same_as_before = [pl.col(column) == pl.col(column).shift() for column in (*_REQUIRED, "timestamp")]
    repeats = rows.filter(same_as_before)
    if repeats.height > max(rows.height * _MOST_REPEATS_AS_A_SHARE, _MOST_REPEATS):
        raise UserError(
            f"{path}, row {repeats['row'][0]} and {repeats.height - 1} more repeat an answer to the second. Remove "
            "them or, if the file has a row per concept, call that column concept_id."
        )
    if repeats.height:
        note(f"{path}: {repeats.height} rows repeat an answer to the second, and count as further attempts.")
