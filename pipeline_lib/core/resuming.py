"""A folder for a long job's checkpoints, which only the same job will find again."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline_lib.core.artifacts import checksum
from pipeline_lib.core.settings import float32_forced

_NAME_LENGTH = 16


@contextmanager
def work_folder(root: Path, settings: object, *inputs: Path | str) -> Iterator[Path]:
    """Yield a folder in `root` that is named after the job, and remove it if the job succeeds.

    The name is a hash of the settings, the precision, and the content of those `inputs` that are files or folders.
    Pass the job's source files among the inputs, so that changed code starts afresh.
    """
    digest = hashlib.sha256(repr((settings, float32_forced())).encode())
    for given in map(Path, inputs):
        for path in [given, *sorted(given.rglob("*"))]:
            if path.is_file():
                digest.update(checksum(path).encode())
    folder = root / digest.hexdigest()[:_NAME_LENGTH]
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # Other jobs' checkpoints may be there.
        root.rmdir()
