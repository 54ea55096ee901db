"""Get what can be downloaded, and say where to get the rest."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from pipeline_lib.core.artifacts import atomic
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import conform
from pipeline_lib.sources.files import Columns, read_file
from pipeline_lib.sources.formats import FORMATS, Source

NAMES = pl.Schema(dict.fromkeys(("dataset", "concept_id", "name"), pl.String))


class FetchSettings(Settings):
    folder: Path
    display_names: str
    release_url: str
    release_rev: str


def missing_files(name: str, source: Source) -> list[str]:
    places, origin = ", ".join(map(str, source.missing())), source.origin or FORMATS[source.format].origin
    return [f"The course {name!r} needs {places}. Get it from {origin}, and put it there."] if places else []


def fetch(sources: Mapping[str, Source], settings: FetchSettings) -> None:
    """Never touches a folder that is already there. Raises one error for all that is missing."""
    faults = []
    for name, source in sources.items():
        if FORMATS[source.format].from_release and not source.path.exists():
            try:
                _download(settings, source.path)
            except UserError as error:
                faults.append(str(error))
        faults += missing_files(name, source)
    if faults:
        raise UserError("\n".join(faults))


def _download(settings: FetchSettings, target: Path) -> None:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    note(f"Fetching {settings.release_url} at {settings.release_rev}")
    with atomic(target) as draft:
        draft.mkdir()
        try:
            for part in ("dataset", "KC_tree"):
                Repo.get(settings.release_url, f"data/{part}", out=str(draft / part), rev=settings.release_rev)
        except (DvcException, OSError) as error:
            raise UserError(f"Could not fetch {settings.release_url} at {settings.release_rev}: {error}") from None


def display_names(settings: FetchSettings) -> pl.DataFrame:
    path = settings.folder / settings.display_names
    if not path.exists():
        return NAMES.to_frame()
    return conform(read_file(path, Columns(("concept_id", "name"), ("dataset", "origin"), {})), NAMES)
