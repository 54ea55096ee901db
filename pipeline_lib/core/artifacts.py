"""Artifacts on disk: each carries a format version, and appears whole or not at all."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from pipeline_lib.core.messages import UserError, some

FORMAT_VERSION = 1
MANIFEST = "kt4eqg.json"


def _check_version(found: object, path: Path) -> None:
    if str(found) != str(FORMAT_VERSION):
        raise UserError(
            f"{path} has format version {found}, and this kt4eqg reads version {FORMAT_VERSION}. "
            "Upgrade kt4eqg, or make the file again."
        )


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft path, which takes the place of `path` if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        draft = Path(scratch, path.name)
        yield draft
        if draft.is_dir() and path.is_dir():
            path.rename(draft.with_name(f"{path.name}.old"))
        draft.replace(path)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=2, ensure_ascii=False, allow_nan=False)
    write_text(path, text + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Make it again.") from None
    _check_version(content.pop("format_version", None), path)
    return content


def write_metrics(path: Path, figures: Mapping[str, Any]) -> None:
    """Rounded to six places, so that noise in the last bits is no change to `dvc metrics diff`."""
    write_json(path, json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 6)))


def write_table(path: Path, table: pl.DataFrame) -> None:
    with atomic(path) as draft:
        table.rechunk().write_parquet(draft, metadata={"format_version": str(FORMAT_VERSION)})


def read_table(path: Path) -> pl.DataFrame:
    try:
        content = path.read_bytes()  # Polars would take brackets in a path for a pattern.
        _check_version(pl.read_parquet_metadata(content).get("format_version"), path)
        return pl.read_parquet(content)
    except pl.exceptions.PolarsError as error:
        raise UserError(f"{path} is damaged ({error}). Make it again.") from None


def check_replaceable(path: Path) -> None:
    if path.is_file() or (path.is_dir() and any(path.iterdir()) and not (path / MANIFEST).exists()):
        raise UserError(f"{path} exists and was not written by kt4eqg. Choose another place.")


@contextmanager
def write_folder(path: Path, kind: str, **facts: Any) -> Iterator[Path]:
    """Yield a folder to fill. It replaces only an earlier artifact, and never a file of the user's."""
    check_replaceable(path)
    with atomic(path) as draft:
        draft.mkdir()
        yield draft
        write_json(draft / MANIFEST, {"kind": kind, **facts})
        if lost := [old.name for old in path.glob("*") if not (draft / old.name).exists()]:
            raise UserError(f"Replacing {path} would lose {some(lost)}. Move that, or choose another place.")


def read_manifest(path: Path, kind: str) -> dict[str, Any]:
    if not (path / MANIFEST).is_file() or (manifest := read_json(path / MANIFEST)).get("kind") != kind:
        raise UserError(f"{path} is not a {kind} folder written by kt4eqg.")
    return manifest
