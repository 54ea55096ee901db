"""Make a new project. It gets its own copy of the code, so that its history holds what made its results."""

import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

from pipeline_lib.cli import presets
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.core.settings import read_yaml
from pipeline_lib.course.tables import FOLDS
from pipeline_lib.sources.files import SUFFIXES
from pipeline_lib.sources.folder import read_folder

LIBRARY = Path(__file__).parent.parent
TEMPLATE = LIBRARY.parent if (LIBRARY.parent / "dvc.yaml").exists() else LIBRARY.parent / "kt4eqg_project"
# pyproject.toml packs these into the wheel.
PARTS = (
    "stages", "presets", "benchmarks", "docs", "data/demo-course", "data/fixtures", "data/raw/README.md",
    "metrics/exam.vega.json", "dvc.yaml", ".dvcignore", ".gitignore", ".gitattributes", "README.md", "LICENSE",
)  # fmt: skip
OWN = "mine"


def _own_course(course: Path, audience: str, preset: Any) -> tuple[str, dict[str, Any]]:
    """Its name in the project, and the settings that put it in place of a preset's courses."""
    tables = read_folder(course).course(seed=0)
    if tables.students.height < FOLDS:
        raise UserError(f"The pipeline tests on a fifth of the students, so it needs {FOLDS}. Try `kt4eqg fit`.")
    name = re.sub(r"[^a-z0-9]+", "-", course.resolve().name.lower()).strip("-")
    name = name if re.fullmatch(r"[a-z].*", name) and name not in ("evaluation", "null", "true", "false") else "course"
    if not (has_text := tables.main_questions["text"].count()):
        note("The questions have no `text`, so this project will trace knowledge and write no questions.")
    changes = {
        "courses": {name: {"source": {"format": "course", "path": f"data/raw/{name}"}}},
        "tutored": {name: {"audience": audience}} if has_text else {},
        "evaluate": {"courses": {name: None}, "ablations": {}},
        "compare_verifier": {},
    }
    # At about 3.5 bytes a token, nine in ten of the course's questions should fit.
    tokens = min(int((tables.main_questions["text"].str.len_bytes().quantile(0.9) or 0) / 3.5), 256)
    if (more := tokens - preset["sample"]["max_new_tokens"]) > 0:
        changes["sft"] = {"max_length": preset["sft"]["max_length"] + more}
        changes |= {"grpo": {"max_completion_length": tokens}, "sample": {"max_new_tokens": tokens}}
    if (longest := max(tables.test.responses["student_id"].unique_counts())) < 10:
        changes["exam"] = {"history_lengths": [longest]}
    return name, changes


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copyfile(source, target)


def _run(*command: str) -> None:
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise UserError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")


def init(folder: Path, course: Path | None, preset: str, audience: str) -> None:
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise UserError(f"{folder} is not empty. Name a new folder.")
    if not shutil.which("git"):
        raise UserError("A project needs git. Install it, and try again.")
    with chdir(TEMPLATE):
        params = presets.resolve(preset)
    name, changes = _own_course(course, audience, params) if course else ("", {})
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.resolve()) as scratch:
        draft = Path(scratch)
        _copy(LIBRARY, draft / LIBRARY.name)
        for part in PARTS:
            _copy(TEMPLATE / part, draft / part)
        for file in course.iterdir() if course else ():
            if file.is_file() and (file.suffix.lower() in SUFFIXES or file.name == "course.yaml"):
                _copy(file, draft / "data" / "raw" / name / file.name)
        with chdir(draft):
            if course:
                own = {} if preset == "demo" else dict(read_yaml(presets.PRESETS / f"{preset}.yaml"))
                presets.write(presets.PRESETS / f"{OWN}.yaml", presets.merge(own, changes))
            presets.use(OWN if course else preset, force=True)
            _run("git", "init")
            _run(sys.executable, "-m", "dvc", "init")
            Path(".dvc/config").write_text("[core]\n    analytics = false\n    check_update = false\n")
            _run("git", "add", "--all")
        for made in list(draft.iterdir()):  # Into the folder and not over it, as a shell may stand in it.
            made.rename(folder / made.name)
