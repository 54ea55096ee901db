"""Make a new project. It gets its own copy of the code, so that its history holds what made its results."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from pipeline_lib.core.imports import CODE_ROOT
from pipeline_lib.core.messages import UserError
from pipeline_lib.core.settings import read_yaml
from pipeline_lib.memory.store import MEMORY_FOLDER
from pipeline_lib.project import presets
from pipeline_lib.project.own_course import OwnCourse, plan_own_course
from pipeline_lib.project.paths import PRESETS
from pipeline_lib.sources.files import SUFFIXES
from pipeline_lib.sources.layout import SETTINGS_FILE, answer_files

TEMPLATE = CODE_ROOT if (CODE_ROOT / "dvc.yaml").exists() else CODE_ROOT / "kt4eqg_project"
"""Where the parts of a project are: at the top of a clone, or beside the library once it is installed from a wheel."""
PARTS = (
    "stages",
    "presets",
    "benchmarks",
    "docs",
    "data/demo-course",
    "data/fixtures",
    "data/raw/README.md",
    "metrics/exam.vega.json",
    "dvc.yaml",
    ".dvcignore",
    ".gitignore",
    ".gitattributes",
    "README.md",
    "LICENSE",
)
"""What a project gets beside the library. pyproject.toml packs the same into the wheel."""
_OWN_PRESET = "mine"
_DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def init(folder: Path, course: Path | None, preset: str, audience: str) -> None:
    """Make a git and DVC project in an empty folder. With `course`, it runs on a copy of that course."""
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise UserError(f"{folder} is not empty. Name a new folder.")
    if not shutil.which("git"):
        raise UserError("A project needs git. Install it, and try again.")
    with chdir(TEMPLATE):
        params = presets.resolve(preset)
    own_course = plan_own_course(course, audience, params) if course else None

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.resolve()) as scratch:
        draft = Path(scratch)
        _copy(CODE_ROOT / "pipeline_lib", draft / "pipeline_lib")
        for part in PARTS:
            _copy(TEMPLATE / part, draft / part)
        if own_course:
            _add_course(own_course, preset, draft)
        with chdir(draft):
            presets.use(_OWN_PRESET if own_course else preset, force=True)
            _run("git", "init")
            _run(sys.executable, "-m", "dvc", "init")
            Path(".dvc/config").write_text(_DVC_CONFIG)
            _run("git", "add", "--all")
        # The files move into the folder, and the draft doesn't replace it, as a shell may be standing in it.
        for entry in list(draft.iterdir()):
            entry.rename(folder / entry.name)


def _add_course(course: OwnCourse, preset: str, project: Path) -> None:
    """Copy the course's tables and its memory into the project, and write the preset that runs on them."""
    tables = [file for file in course.folder.iterdir() if file.suffix.lower() in SUFFIXES or file.name == SETTINGS_FILE]
    for source in [*tables, *answer_files(course.folder), course.folder / MEMORY_FOLDER]:
        if source.exists():
            _copy(source, project / course.path_in_project / source.relative_to(course.folder))
    base = {} if preset == "demo" else dict(read_yaml(project / PRESETS / f"{preset}.yaml"))
    presets.write(project / PRESETS / f"{_OWN_PRESET}.yaml", presets.merge(base, course.changes))


def _copy(source: Path, target: Path) -> None:
    """Copy a file or a folder. A memory inside the folder is left behind: a new project's demo starts afresh."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__", MEMORY_FOLDER))
    else:
        shutil.copyfile(source, target)


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
