"""A place for checkpoints that only the same job will find."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_CODE = Path(__file__).parent.parent


@contextmanager
def work_folder(root: Path, settings: object, *inputs: Path) -> Iterator[Path]:
    """Named after a hash of the settings, the files in the input folders and the library's code; removed on success."""
    digest = hashlib.sha256(repr(settings).encode())
    for path in sorted([*_CODE.rglob("*.py"), *(file for folder in inputs for file in folder.iterdir())]):
        if path.is_file():
            digest.update(path.read_bytes())
    folder = root / digest.hexdigest()[:16]
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # Other jobs' checkpoints may be there.
        root.rmdir()
