"""Read the ASSISTments CSV files of 2009, 2012, 2015 and 2017, streamed so that only a few columns are held."""

from pathlib import Path
from typing import NamedTuple

import polars as pl
from bs4 import UnicodeDammit

from pipeline_lib.core.messages import some
from pipeline_lib.course.limits import check_limit
from pipeline_lib.sources.dates import parse_timestamps
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.vendor import expecting, keep_right_or_wrong, right_or_wrong

_BATCH_ROWS = 500_000
_NO_SKILL = ["", "noskill"]
_SKILL_SEPARATOR = "_"


class Layout(NamedTuple):
    """One year's names for the columns that we read. No other is read, since some are derived from the labels."""

    student_id: str
    question_id: str
    concept_id: str
    name: str | None = None
    """The concept's name."""
    timestamp: str | None = None
    serial: str | None = None
    """A number that orders a student's answers."""
    correct: str = "correct"


LAYOUTS = {
    2009: Layout("user_id", "problem_id", "skill_id", name="skill_name", serial="order_id"),
    2012: Layout("user_id", "problem_id", "skill_id", name="skill", timestamp="start_time"),
    2015: Layout("user_id", question_id="sequence_id", concept_id="sequence_id", serial="log_id"),
    2017: Layout("studentId", "problemId", "skill", timestamp="startTime", serial="action_num"),
}


def read_assistments(path: Path, year: int) -> Reading:
    """Read one year's file. A problem is a question, and its skills are its concepts."""
    tally = Tally()
    with expecting(path, f"the ASSISTments {year} file"):
        # The file of 2009 is small enough to hold in memory, and its skills' names need its Latin-1 decoded.
        source = _as_utf8(path) if year == 2009 else path
        rows = _read_rows(source, LAYOUTS[year], tally)
        rows = _parse_order_columns(rows)
    order_columns = [column for column in ("timestamp", "serial") if column in rows]
    is_complete = pl.all_horizontal(pl.col("student_id", "question_id", *order_columns).is_not_null())
    rows = tally.keep(rows, is_complete, "incomplete")

    questions = _questions(rows)
    concepts = _concepts(rows)
    if year == 2009:
        # An answer to a problem with several skills has either a row per skill, or one row with a skill such as 12_48.
        questions = questions.with_columns(pl.col("concept_id").str.split(_SKILL_SEPARATOR)).explode("concept_id")
        concepts = concepts.filter(~pl.col("concept_id").str.contains(_SKILL_SEPARATOR))
        rows = tally.keep(rows, pl.struct("serial", "concept_id").is_first_distinct(), "duplicate")
        rows = tally.keep(rows, pl.col("serial").is_first_distinct(), "row_per_concept")

    # The lowest skill comes first and so is the main one, which makes every release of a year give the same course.
    skill_number = pl.col("concept_id").cast(pl.Int64, strict=False)
    questions = questions.sort(skill_number, "concept_id")
    responses = rows.drop("concept_id", "name", strict=False).sort(order_columns, maintain_order=True)
    return Reading(responses, questions, tally, concepts)


def _as_utf8(path: Path) -> bytes:
    decoded = UnicodeDammit(path.read_bytes(), ["utf-8", "latin-1"])
    return str(decoded.unicode_markup).encode()


def _read_rows(source: Path | bytes, layout: Layout, tally: Tally) -> pl.DataFrame:
    """Return the layout's columns under our names, for the rows that have a skill and a score of 0 or 1."""
    # Bytes that aren't UTF-8 occur in students' typed answers, which are not read.
    table = pl.scan_csv(source, infer_schema=False, encoding="utf8-lossy", glob=False)
    vendor_names = {ours: theirs for ours, theirs in layout._asdict().items() if theirs is not None}
    missing = sorted(set(vendor_names.values()) - set(table.collect_schema()))
    if missing:
        raise ValueError(f"it has no column {some(missing)}, so check the year in the course's `format`")

    table = table.select(**vendor_names).with_columns(correct=right_or_wrong("correct"))
    has_skill = ~pl.col("concept_id").is_in(_NO_SKILL)
    kept_batches = []
    for batch in table.collect_batches(chunk_size=_BATCH_ROWS):
        tally.rows_read += batch.height
        check_limit("answers", tally.rows_read, "The file")
        with_skill = tally.keep(batch.rechunk(), has_skill, "no_skill")
        kept_batches.append(keep_right_or_wrong(with_skill, tally))
    return pl.concat(kept_batches)


def _parse_order_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Turn `timestamp` into times and `serial` into numbers, where the year has them."""
    if "timestamp" in rows:
        times = parse_timestamps(rows["timestamp"], day_first=None)
        unreadable = rows["timestamp"].filter(times.is_null()).drop_nulls()
        if len(unreadable):
            raise ValueError(f"{unreadable[0]!r} is not a time like the others")
        rows = rows.with_columns(timestamp=times)
    if "serial" in rows:
        rows = rows.cast({"serial": pl.Int64})
    return rows


def _questions(rows: pl.DataFrame) -> pl.DataFrame:
    """Return each distinct pair of `question_id` and `concept_id`, in no fixed order."""
    pairs = rows.lazy().select("question_id", "concept_id").unique().collect(engine="streaming")
    return _with_whole_skill_ids(pairs)


def _concepts(rows: pl.DataFrame) -> pl.DataFrame:
    """Return each `concept_id` and, where the year has names, the first of its names in the alphabet."""
    aggregations = [pl.col("name").min()] if "name" in rows else []
    concepts = rows.lazy().group_by("concept_id").agg(aggregations).collect(engine="streaming")
    return _with_whole_skill_ids(concepts)


def _with_whole_skill_ids(table: pl.DataFrame) -> pl.DataFrame:
    """Turn a skill that was saved as a float, such as 12.0, back into 12."""
    return table.with_columns(pl.col("concept_id").str.strip_suffix(".0"))
