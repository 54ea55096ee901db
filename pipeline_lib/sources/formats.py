"""Every format that a course can come in: how to read it, what it needs, and where to get that."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl
from pydantic import field_validator

from pipeline_lib.core.messages import some
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import Course
from pipeline_lib.sources import moocradar, xes3g5m
from pipeline_lib.sources.assistments import read_assistments
from pipeline_lib.sources.folder import read_folder
from pipeline_lib.sources.folds import read_folds
from pipeline_lib.sources.kt2_release import read_release
from pipeline_lib.sources.reading import Reading


class Source(Settings):
    format: str = "course"
    path: Path
    files: str = "*.csv"
    published_difficulty: bool = False
    origin: str | None = None

    @field_validator("format")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in FORMATS:
            raise ValueError(f"the formats are {some(FORMATS, len(FORMATS))}")
        return name

    def missing(self) -> list[Path]:
        if needs := FORMATS[self.format].needs:
            patterns = [need.format(files=self.files) for need in needs]
            return [self.path / pattern for pattern in patterns if not any(self.path.glob(pattern))]
        return [] if self.path.exists() else [self.path]

    def read(self) -> Reading:
        return FORMATS[self.format].read(self)


class Format(NamedTuple):
    read: Callable[[Source], Reading]
    origin: str
    needs: tuple[str, ...] = ()
    """Patterns of files in the source's folder."""
    dataset: str | None = None
    """Its name in a table of display names."""
    from_release: bool = False


def _release(dataset: str) -> Format:
    def read(source: Source) -> Reading:
        reading = read_release(source.path, dataset)
        if not source.published_difficulty:  # The labels were made from all students, test students too.
            reading.questions = reading.questions.drop("difficulty")
        return reading

    needs = (
        f"dataset/{dataset}/recordings.jsonl",
        f"dataset/{dataset}/question_info.json",
        f"KC_tree/{dataset}/merged_mapping.json",
        f"KC_tree/{dataset}/subtree/*_subtree.json",
    )
    return Format(read, "data/ in https://github.com/UCSB-NLP-Chang/KT2", needs, dataset, from_release=True)


def _assistments(year: int, file: str, page: str) -> Format:
    return Format(lambda source: read_assistments(source.path, year), f"{file} at https://sites.google.com/{page}")


_HOME = "site/assistmentsdata/home"
FORMATS = {
    "course": Format(lambda source: read_folder(source.path), "your own records, laid out as in docs/course.md"),
    "kt2-xes3g5m": _release("XES3G5M"),
    "kt2-moocradar": _release("MOOCRadar"),
    "xes3g5m": Format(
        lambda source: xes3g5m.read_xes3g5m(source.path),
        "the archive linked at https://github.com/ai4ed/XES3G5M, unpacked",
        (xes3g5m.QUESTIONS, *xes3g5m.SEQUENCES),
        "XES3G5M",
    ),
    "moocradar": Format(
        lambda source: moocradar.read_moocradar(source.path),
        "the download linked at https://github.com/THU-KEG/MOOC-Radar",
        (moocradar.PROBLEMS, moocradar.LOGS),
        "MOOCRadar",
    ),
    "assistments2009": _assistments(2009, "the skill-builder CSV", f"{_HOME}/assistment-2009-2010-data"),
    "assistments2012": _assistments(2012, "the CSV with affect", f"{_HOME}/2012-13-school-data-withaffect"),
    "assistments2015": _assistments(2015, "the skill-builder CSV", f"{_HOME}/2015-assistments-skill-builder-data"),
    "assistments2017": _assistments(2017, "the full competition CSV", "view/assistmentsdatamining/dataset"),
    "folds": Format(
        lambda source: read_folds(source.path, source.files),
        "the *_test1.csv to *_test5.csv files under data/ in https://github.com/arghosh/AKT",
        ("{files}",),
    ),
}


def with_display_names(course: Course, names: pl.DataFrame, dataset: str) -> Course:
    """`names` has `concept_id`, as the source calls the concept, its new `name`, and a `dataset` or null."""
    names = names.filter(pl.col("dataset").fill_null(dataset) == dataset).drop_nulls(["concept_id", "name"])
    shown = dict(names.select("concept_id", "name").iter_rows())
    return replace(course, concepts=course.concepts.with_columns(pl.col("name").replace(shown)))
