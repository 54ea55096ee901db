"""Write a file or a folder so that it never appears half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path, at which the caller makes a file or a folder. On success it replaces `path`."""
    path = path.resolve()  # If `path` is a link, its target is replaced and the link stays.
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        new = Path(scratch, path.name)
        yield new
        if new.is_dir():
            _replace_folder(path, new)
        else:
            _replace_file(path, new)


def _replace_file(path: Path, new: Path) -> None:
    """Flush the new file to disk and then rename it. Unflushed, a power cut could leave an empty file at `path`."""
    with new.open("r+b") as file:  # Windows flushes only a file that is open for writing.
        os.fsync(file.fileno())
    new.replace(path)


def _replace_folder(path: Path, new: Path) -> None:
    """Move any old folder aside, as one folder can't be renamed over another, and put it back if the rename fails.

    A kill between the two renames leaves nothing at `path`, and both folders in the hidden one beside it.
    """
    old = new.with_name(f"{new.name}.old")
    try:
        if path.is_dir():
            path.rename(old)
        new.replace(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as new:
        new.write_text(text, encoding="utf-8")
