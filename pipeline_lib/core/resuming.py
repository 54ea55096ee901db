"""A place for checkpoints that only the same job will find."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline_lib.core.settings import FLOAT32

_CODE = Path(__file__).parent.parent


@contextmanager
def work_folder(root: Path, settings: object, *inputs: Path | str) -> Iterator[Path]:
    """Named after a hash of the settings, the precision, the library's code and the inputs that are files or folders.

    It is removed on success.
    """
    digest = hashlib.sha256(repr((settings, os.environ.get(FLOAT32) == "1")).encode())
    for path in sorted(
        [
            *_CODE.rglob("*.py"),
            *map(Path, inputs),
            *(file for folder in map(Path, inputs) for file in folder.rglob("*")),
        ]
    ):
        if path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    folder = root / digest.hexdigest()[:16]
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # Other jobs' checkpoints may be there.
        root.rmdir()
