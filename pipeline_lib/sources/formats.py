"""Every format that a course can come in: how to read it, which files it needs, and where to get them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl
from pydantic import field_validator

from pipeline_lib.core.messages import some
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import Course
from pipeline_lib.sources import kt2_release, moocradar, xes3g5m
from pipeline_lib.sources.assistments import read_assistments
from pipeline_lib.sources.folder import read_folder
from pipeline_lib.sources.folds import read_folds
from pipeline_lib.sources.reading import Reading


class Source(Settings):
    """Where a course's files are and how to read them: `courses.<name>.source` in `params.yaml`."""

    format: str = "course"
    path: Path
    files: str = "*.csv"
    """The pattern that matches the fold files, for the format `folds`."""
    published_difficulty: bool = False
    """Whether to read the KT² release's difficulty labels, which were made from test students too."""
    origin: str | None = None
    """Where to get the files if they are missing, in place of what the format says."""

    @field_validator("format")
    @classmethod
    def _check_format(cls, name: str) -> str:
        if name not in FORMATS:
            raise ValueError(f"the formats are {some(FORMATS, len(FORMATS))}")
        return name

    def missing(self) -> list[Path]:
        """Return the paths, or patterns of paths, that the format needs and that aren't there."""
        patterns = [pattern.format(files=self.files) for pattern in FORMATS[self.format].needs]
        if not patterns:
            return [] if self.path.exists() else [self.path]
        return [self.path / pattern for pattern in patterns if not any(self.path.glob(pattern))]

    def read(self) -> Reading:
        return FORMATS[self.format].read(self)


class Format(NamedTuple):
    """One layout of a course's files."""

    read: Callable[[Source], Reading]
    origin: str
    """Where the files come from, in words that follow "Get it from"."""
    needs: tuple[str, ...] = ()
    """Patterns of the files that the source's folder must hold. `{files}` stands for the source's own pattern."""
    dataset: str | None = None
    """The data set's name in a table of display names."""
    from_release: bool = False
    """Whether the files are part of the KT² release, which can be downloaded for the user."""


def _release_format(dataset: str) -> Format:
    files = (kt2_release.RECORDINGS, kt2_release.QUESTIONS, kt2_release.MERGED_CONCEPTS, kt2_release.TREES)
    return Format(
        read=lambda source: kt2_release.read_release(source.path, dataset, source.published_difficulty),
        origin="data/ in https://github.com/UCSB-NLP-Chang/KT2",
        needs=tuple(file.format(dataset=dataset) for file in files),
        dataset=dataset,
        from_release=True,
    )


def _assistments_format(year: int, file: str, page: str) -> Format:
    return Format(
        read=lambda source: read_assistments(source.path, year),
        origin=f"{file} at https://sites.google.com/{page}",
    )


_ASSISTMENTS_HOME = "site/assistmentsdata/home"

FORMATS = {
    "course": Format(
        read=lambda source: read_folder(source.path),
        origin="your own records, laid out as in docs/course.md",
    ),
    "kt2-xes3g5m": _release_format("XES3G5M"),
    "kt2-moocradar": _release_format("MOOCRadar"),
    "xes3g5m": Format(
        read=lambda source: xes3g5m.read_xes3g5m(source.path),
        origin="the archive linked at https://github.com/ai4ed/XES3G5M, unpacked",
        needs=(xes3g5m.QUESTIONS, *xes3g5m.SEQUENCES),
        dataset="XES3G5M",
    ),
    "moocradar": Format(
        read=lambda source: moocradar.read_moocradar(source.path),
        origin="the download linked at https://github.com/THU-KEG/MOOC-Radar",
        needs=(moocradar.PROBLEMS, moocradar.LOGS),
        dataset="MOOCRadar",
    ),
    "assistments2009": _assistments_format(
        2009, file="the skill-builder CSV", page=f"{_ASSISTMENTS_HOME}/assistment-2009-2010-data"
    ),
    "assistments2012": _assistments_format(
        2012, file="the CSV with affect", page=f"{_ASSISTMENTS_HOME}/2012-13-school-data-withaffect"
    ),
    "assistments2015": _assistments_format(
        2015, file="the skill-builder CSV", page=f"{_ASSISTMENTS_HOME}/2015-assistments-skill-builder-data"
    ),
    "assistments2017": _assistments_format(
        2017, file="the full competition CSV", page="view/assistmentsdatamining/dataset"
    ),
    "folds": Format(
        read=lambda source: read_folds(source.path, source.files),
        origin="the *_test1.csv to *_test5.csv files under data/ in https://github.com/arghosh/AKT",
        needs=("{files}",),
    ),
}


def with_display_names(course: Course, names: pl.DataFrame, dataset: str) -> Course:
    """Rename the course's concepts by a table of display names.

    In `names`, `concept_id` is the concept's name in its source and `name` is the one to show. A row applies if its
    `dataset` is this one or null.
    """
    applies = pl.col("dataset").is_null() | (pl.col("dataset") == dataset)
    renamings = names.filter(applies).select("concept_id", "name").drop_nulls()
    concepts = course.concepts.with_columns(pl.col("name").replace(dict(renamings.iter_rows())))
    return replace(course, concepts=concepts)
