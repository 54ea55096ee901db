"""The ASSISTments CSV files of 2009, 2012, 2015 and 2017, streamed so that only a few columns are held."""

from pathlib import Path
from typing import NamedTuple

import polars as pl
from bs4 import UnicodeDammit

from pipeline_lib.core.messages import some
from pipeline_lib.course.checks import check_limit
from pipeline_lib.sources.dates import parse_timestamps
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.vendor import expecting, right_or_wrong


class Layout(NamedTuple):
    """The vendor's names for the columns. No other column is read: some are derived from the labels."""

    student_id: str
    question_id: str
    concept_id: str
    name: str | None
    timestamp: str | None
    serial: str | None
    """A number that orders a student's answers."""


LAYOUTS = {
    2009: Layout("user_id", "problem_id", "skill_id", "skill_name", None, "order_id"),
    2012: Layout("user_id", "problem_id", "skill_id", "skill", "start_time", None),
    2015: Layout("user_id", "sequence_id", "sequence_id", None, None, "log_id"),
    2017: Layout("studentId", "problemId", "skill", None, "startTime", "action_num"),
}


def _stream(source: Path | bytes, columns: dict[str, str], tally: Tally) -> pl.DataFrame:
    """Bytes that aren't UTF-8 occur in students' typed answers, which are not read."""
    table = pl.scan_csv(source, infer_schema=False, encoding="utf8-lossy", glob=False)
    if missing := sorted(set(columns.values()) - set(table.collect_schema())):
        raise ValueError(f"it has no column {some(missing)}, so check the year in the course's `format`")
    skilled = ~pl.col("concept_id").is_in(["", "noskill"])
    kept = []
    for batch in (
        table.select(**columns).with_columns(correct=right_or_wrong("correct")).collect_batches(chunk_size=500_000)
    ):
        tally.rows_read += batch.height
        check_limit("answers", tally.rows_read, "The file")
        batch = tally.keep(batch.rechunk(), skilled, "no_skill")
        kept.append(tally.keep(batch, pl.col("correct").is_not_null(), "not_0_or_1"))
    return pl.concat(kept)


def read_assistments(path: Path, year: int) -> Reading:
    columns = {ours: theirs for ours, theirs in LAYOUTS[year]._asdict().items() if theirs} | {"correct": "correct"}
    tally = Tally()
    with expecting(path, f"the ASSISTments {year} file"):
        source: Path | bytes = path
        if year == 2009:  # Small, and published in Latin-1, which its skills' names need.
            source = str(UnicodeDammit(path.read_bytes(), ["utf-8", "latin-1"]).unicode_markup).encode()
        rows = _stream(source, columns, tally)
        if "timestamp" in rows:
            times = parse_timestamps(rows["timestamp"], day_first=None)
            if len(unread := rows["timestamp"].filter(times.is_null()).drop_nulls()):
                raise ValueError(f"{unread[0]!r} is not a time like the others")
            rows = rows.with_columns(timestamp=times)
        if "serial" in rows:
            rows = rows.cast({"serial": pl.Int64})
    order = [column for column in ("timestamp", "serial") if column in rows]
    rows = tally.keep(rows, pl.all_horizontal(pl.col("student_id", "question_id", *order).is_not_null()), "incomplete")

    skills = rows.lazy().select("question_id", "concept_id").unique().collect(engine="streaming")
    concepts = rows.lazy().group_by("concept_id").agg(pl.col("^name$").min()).collect(engine="streaming")
    skills, concepts = (table.with_columns(pl.col("concept_id").str.strip_suffix(".0")) for table in (skills, concepts))
    if year == 2009:  # Either a row per skill, or one row with skills such as 12_48.
        skills = skills.with_columns(pl.col("concept_id").str.split("_")).explode("concept_id")
        concepts = concepts.filter(~pl.col("concept_id").str.contains("_"))
        rows = tally.keep(rows, pl.struct("serial", "concept_id").is_first_distinct(), "duplicate")
        rows = tally.keep(rows, pl.col("serial").is_first_distinct(), "row_per_concept")
    # The lowest skill is the main one, so that every release of a year gives the same course.
    questions = skills.sort(pl.col("concept_id").cast(pl.Int64, strict=False), "concept_id")
    responses = rows.drop("concept_id", "name", strict=False).sort(order, maintain_order=True)
    return Reading(responses, questions, tally, concepts)
