"""Where a command may write: never over a course's files, and never where git would pick up students' ids."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from pipeline_lib.core.artifacts import MANIFEST
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.project.project import projects_around
from pipeline_lib.sources.layout import belongs_to_a_course, course_files, is_course


def check_destination(out: Path, *inputs: Path) -> None:
    """Refuse a path that holds, or would be read as, a course's file, an artifact, or the command's input."""
    target = out.resolve()
    # Both spellings count, as a course's file may be a link to one elsewhere, and `out` a link to a course's file.
    if belongs_to_a_course(out.absolute()) or belongs_to_a_course(target):
        raise UserError(f"{out} is, or would be read as, one of a course's own tables. Choose another name or folder.")
    if target.exists():
        _check_may_be_replaced(out, inputs)
    nearest_existing = next(folder for folder in target.parents if folder.exists())
    if not (nearest_existing.is_dir() and os.access(nearest_existing, os.W_OK)):
        raise UserError(f"{out} can't be written, as {nearest_existing} is no writable folder. Choose another place.")


def _check_may_be_replaced(out: Path, inputs: tuple[Path, ...]) -> None:
    target = out.resolve()
    if any(path.resolve() == target for source in inputs for path in (source, *course_files(source))):
        raise UserError(f"Writing {out} would replace this command's own input. Choose another file.")
    # An input may be one file of a course, beside its other tables or in its `responses` folder.
    nearby_folders = {Path.cwd(), *(folder for source in inputs for folder in source.absolute().parents[:2])}
    if any(file.resolve() == target for folder in filter(is_course, nearby_folders) for file in course_files(folder)):
        raise UserError(f"A course's table is a link to {out}. Choose another file.")
    if target.is_file() and (target.parent / MANIFEST).exists():
        raise UserError(f"{out} is part of a model or another artifact. Choose another file.")

    for project in projects_around(target):
        for course in project.param("courses"):
            if _holds(project.root / project.param("courses", course, "source", "path"), target):
                raise UserError(f"Writing {out} would replace a file of the course {course!r}. Choose another file.")
            if target.is_relative_to(project.course_paths(course).data.resolve()):
                raise UserError(f"{out} is one of the pipeline's results. Choose another file.")


def _holds(source: Path, target: Path) -> bool:
    """Whether the resolved `target` is `source` or a file in it, perhaps through a link."""
    return any(path.resolve() == target for path in (source, *source.rglob("*"), *course_files(source)))


def _git_succeeds(folder: Path, *arguments: str) -> bool:
    if not (shutil.which("git") and folder.is_dir()):
        return False
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True).returncode == 0


def check_untracked(out: Path) -> None:
    """Refuse to write students' ids to a file that git tracks, as no ignore rule keeps its changes out of a commit."""
    target = out.resolve()
    if _git_succeeds(target.parent, "--literal-pathspecs", "ls-files", "--error-unmatch", "--", target.name):
        raise UserError(f"{out} would name students, and git tracks it. Choose another file, or `git rm --cached` it.")


def keep_out_of_git(out: Path) -> None:
    """If `git add` would stage the file, list it in the repository's own `info/exclude`, which is never committed."""
    out = out.resolve()
    is_in_repository = _git_succeeds(out.parent, "rev-parse", "--show-toplevel")
    if not is_in_repository or _git_succeeds(out.parent, "check-ignore", "--no-index", "--", f"./{out.name}"):
        return
    where = ["git", "rev-parse", "--show-prefix", "--git-path", "info/exclude"]
    folder_in_repository, exclude = subprocess.check_output(where, cwd=out.parent, encoding="utf-8").splitlines()
    pattern = re.sub(r"([*?\[\\ ])", r"\\\1", f"/{folder_in_repository}{out.name}")
    exclude_file = out.parent / exclude
    exclude_file.parent.mkdir(exist_ok=True)
    with exclude_file.open("a", encoding="utf-8") as file:
        file.write(f"\n{pattern}\n")
    note(f"{out.name} names students, so it is now listed in .git/info/exclude.")
