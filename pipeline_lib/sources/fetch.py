"""Download the courses' files that can be downloaded, and say where to get the rest."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from pipeline_lib.core.atomic import atomic
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import conform
from pipeline_lib.sources.files import Columns, read_file
from pipeline_lib.sources.formats import FORMATS, Source

DISPLAY_NAMES = pl.Schema(dict.fromkeys(("dataset", "concept_id", "name"), pl.String))
_RELEASE_FOLDERS = ("dataset", "KC_tree")


class FetchSettings(Settings):
    """The `fetch` section of `params.yaml`."""

    folder: Path
    display_names: str
    """The name of a table in `folder` that renames concepts. It is used if it is there."""
    release_url: str
    """The git repository of the KT² release."""
    release_rev: str


def fetch(sources: Mapping[str, Source], settings: FetchSettings) -> None:
    """Download the KT² release for the courses that need it, and raise one error for all that is still missing.

    A folder that is already there is never touched.
    """
    faults = []
    for course_name, source in sources.items():
        if FORMATS[source.format].from_release and not source.path.exists():
            try:
                _download_release(settings, source.path)
            except UserError as error:
                faults.append(str(error))
        faults += missing_files(course_name, source)
    if faults:
        raise UserError("\n".join(faults))


def missing_files(course_name: str, source: Source) -> list[str]:
    """Return a message that says which of a course's files are missing and where to get them, or no message."""
    missing = source.missing()
    if not missing:
        return []
    paths = ", ".join(map(str, missing))
    origin = source.origin or FORMATS[source.format].origin
    return [f"The course {course_name!r} needs {paths}. Get it from {origin}, and put it there."]


def _download_release(settings: FetchSettings, target: Path) -> None:
    """Make `target` appear whole or not at all, since a later run leaves any folder that it finds alone."""
    from dvc.exceptions import DvcException  # DVC is slow to import, and most runs download nothing.
    from dvc.repo import Repo

    release = f"{settings.release_url} at {settings.release_rev}"
    note(f"Fetching {release}")
    with atomic(target) as temporary:
        temporary.mkdir()
        try:
            for folder in _RELEASE_FOLDERS:
                Repo.get(settings.release_url, f"data/{folder}", out=str(temporary / folder), rev=settings.release_rev)
        except (DvcException, OSError) as error:
            raise UserError(f"Could not fetch {release}: {error}") from None


def display_names(settings: FetchSettings) -> pl.DataFrame:
    """Read the user's DISPLAY_NAMES, or return an empty table if there is no such file."""
    path = settings.folder / settings.display_names
    if not path.exists():
        return DISPLAY_NAMES.to_frame()
    # `origin` says who translated a name. It is listed so that it isn't reported as an unknown column.
    columns = Columns(required=("concept_id", "name"), optional=("dataset", "origin"), renamed={})
    return conform(read_file(path, columns), DISPLAY_NAMES)
