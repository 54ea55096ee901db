"""Artifacts on disk: JSON files, Parquet tables, and folders of them.

Each artifact carries a format version. Every released version can be read, and only the newest is written.
A folder has a manifest that says what kind of folder it is, and holds a checksum of its tables and weights.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from pipeline_lib.core.atomic import atomic, write_text
from pipeline_lib.core.messages import UserError, some

FORMAT_VERSION = 2
MANIFEST = "kt4eqg.json"

_COLUMNS_RENAMED_IN_VERSION_2 = {"tests": "predicted_concept", "led": "prefix_seeded"}
_FILES_DROPPED_IN_VERSION_2 = {"tracer": {"students.parquet"}}
_CHECKSUMMED_SUFFIXES = (".parquet", ".safetensors")
_METRIC_DECIMALS = 6


def _readable_version(found: object, path: Path) -> int:
    """Return the format version that the file at `path` declares, or refuse one that this release can't read."""
    for version in range(1, FORMAT_VERSION + 1):
        if str(found) == str(version):
            return version
    raise UserError(
        f"{path} has format version {found}, and this kt4eqg reads versions up to {FORMAT_VERSION}. "
        "Upgrade kt4eqg, or make the file again."
    )


def _damaged(path: Path, cause: object) -> UserError:
    return UserError(f"{path} is damaged ({cause}). Restore it from a copy, or make it again.")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    versioned = {"format_version": FORMAT_VERSION, **content}
    write_text(path, json.dumps(versioned, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise _damaged(path, error) from None
    if not isinstance(content, dict):
        raise _damaged(path, "it holds no JSON object")
    _readable_version(content.pop("format_version", None), path)
    return content


def write_metrics(path: Path, figures: Mapping[str, Any]) -> None:
    """Write figures as JSON, rounded so that noise in the last bits is no change to `dvc metrics diff`."""
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), _METRIC_DECIMALS))
    write_json(path, rounded)


def write_table(path: Path, table: pl.DataFrame) -> None:
    with atomic(path) as temporary:
        table.rechunk().write_parquet(temporary, metadata={"format_version": str(FORMAT_VERSION)})


def read_table(path: Path) -> pl.DataFrame:
    """Read a Parquet artifact of any released version, with the newest version's column names."""
    content = path.read_bytes()  # Given the path, Polars would take brackets in it for a pattern.
    try:
        version = _readable_version(pl.read_parquet_metadata(content).get("format_version"), path)
        table = pl.read_parquet(content)
    except pl.exceptions.PolarsError as error:
        raise _damaged(path, error) from None
    if version == 1:
        table = table.rename(_COLUMNS_RENAMED_IN_VERSION_2, strict=False)
    return table


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_replaceable(path: Path) -> None:
    """Refuse to put an artifact folder in place of anything but an empty folder or an earlier artifact."""
    holds_files = path.is_dir() and any(path.iterdir())
    if path.is_file() or (holds_files and not (path / MANIFEST).exists()):
        raise UserError(f"{path} exists and was not written by kt4eqg. Choose another place.")


@contextmanager
def write_folder(path: Path, kind: str, **facts: Any) -> Iterator[Path]:
    """Yield a folder to fill, which becomes the artifact at `path`, with `facts` in its manifest.

    It replaces only an earlier artifact, and not even that if the user has put a file of their own there.
    """
    check_replaceable(path)
    with atomic(path) as temporary:
        temporary.mkdir()
        yield temporary
        files = [file for file in sorted(temporary.rglob("*")) if file.suffix in _CHECKSUMMED_SUFFIXES]
        checksums = {file.relative_to(temporary).as_posix(): checksum(file) for file in files}
        write_json(temporary / MANIFEST, {"kind": kind, **facts, "checksums": checksums})

        old_names = {file.name for file in path.glob("*")}
        new_names = {file.name for file in temporary.iterdir()}
        lost = old_names - new_names - _FILES_DROPPED_IN_VERSION_2.get(kind, set())
        if lost:
            raise UserError(f"Replacing {path} would lose {some(sorted(lost))}. Move that, or choose another place.")


def read_manifest(path: Path, kind: str) -> dict[str, Any]:
    """Return the facts that an artifact folder was written with, without reading its other files."""
    manifest = read_json(path / MANIFEST) if (path / MANIFEST).is_file() else {}
    if manifest.get("kind") != kind:
        raise UserError(f"{path} is not a {kind} folder written by kt4eqg.")
    return manifest


def open_folder(path: Path, kind: str) -> dict[str, Any]:
    """Return a folder's manifest, having checked that its tables and weights are as they were written.

    Folders of format version 1 hold no checksums, so only damage that breaks a file's structure shows in them.
    """
    manifest = read_manifest(path, kind)
    for name, expected in manifest.get("checksums", {}).items():
        file = path / name
        if not file.is_file():
            raise _damaged(path, f"{name} is missing")
        if checksum(file) != expected:
            raise _damaged(path, f"{name} has changed since it was written")
    return manifest
