"""A project: a folder with a `params.yaml`, in which the pipeline runs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import ConfigDict, Field

from pipeline_lib.core.imports import imported_files
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.core.resuming import work_folder
from pipeline_lib.core.settings import Settings, read_yaml
from pipeline_lib.project.paths import PARAMS, WORK, CoursePaths, PresetPaths

S = TypeVar("S", bound=Settings)

# The exam's metrics list baselines beside these, so a baseline can't have one of their names.
_EXAM_NAMES = {
    "initial",
    "random",
    "oracle",
    "sft",
    "kt4eqg",
    "gated",
    "served",
    "held_out",
    "variants",
    "bank",
    "ceiling",
    "histories",
}


class _CourseOutline(Settings):
    source: dict[str, Any]
    tree: dict[str, Any] = {}
    modules: dict[str, Any] = {}


class _TutoredOutline(Settings):
    audience: str


class _EvaluateOutline(Settings):
    courses: dict[str, str | None] = Field(min_length=1)
    compared: dict[str, Annotated[int, Field(ge=1, le=5)]] = Field(min_length=1)
    ablations: dict[str, list[str]]


class _Outline(Settings):
    """The parts of `params.yaml` that many stages share. Other sections are checked by the stage that reads them."""

    model_config = ConfigDict(extra="ignore")
    preset: str
    seed: int = Field(ge=0, lt=2**32)
    courses: dict[str, _CourseOutline]
    tutored: dict[str, _TutoredOutline]
    tracers: dict[str, dict[str, Any]]
    evaluate: _EvaluateOutline
    prompt: Literal["short", "long"] = "short"
    baselines: dict[str, Any] = {}

    def check_names(self) -> None:
        """Refuse a course or a baseline whose name would break the pipeline."""
        used = {*self.tutored, *self.evaluate.courses, *self.evaluate.ablations}
        unknown = sorted(used - self.courses.keys())
        if unknown:
            raise UserError(f"`tutored` or `evaluate` in params.yaml names {some(unknown)}, which `courses` lacks.")
        dotted = [name for name in (*self.courses, *self.baselines) if "." in name]
        if dotted:
            raise UserError(f"DVC can't follow a course or baseline with a dot in its name. Rename {some(dotted)}.")
        taken = sorted(self.baselines.keys() & _EXAM_NAMES)
        if taken:
            raise UserError(f"The exam has its own method called {some(taken)}. Give that baseline another name.")


class Project:
    """The settings of the project in a folder, and the paths of its artifacts under the present preset."""

    def __init__(self, root: Path = Path()) -> None:
        if not (root / PARAMS).exists():
            raise UserError("There is no params.yaml here. Run this from the top of a kt4eqg project.")
        self._params = read_yaml(root / PARAMS)
        outline = _Outline.parse(self._params, "params.yaml")
        outline.check_names()
        self.root = root
        self.seed = outline.seed
        self.paths = PresetPaths(root, outline.preset)

    def course_paths(self, course: str) -> CoursePaths:
        return CoursePaths(self.paths, course)

    def param(self, *keys: str) -> Any:
        """Return the value that the keys lead to in `params.yaml`, as it was written."""
        value = self._params
        for key in keys:
            if not isinstance(value, dict) or key not in value:
                raise UserError(f"params.yaml has no `{'.'.join(keys)}`. presets/demo.yaml shows every setting.")
            value = value[key]
        return value

    def settings(self, kind: type[S], *keys: str) -> S:
        """Return the section that the keys lead to, validated as `kind`."""
        return kind.parse(self.param(*keys), f"`{'.'.join(keys)}` of params.yaml")

    def course_settings(self, kind: type[S], course: str, section: str) -> S:
        """Return a stage's section, with what `courses.<course>.<section>` changes in it."""
        changes = self.param("courses", course).get(section, {})
        values = {**self.param(section), **changes}
        return kind.parse(values, f"`{section}` or `courses.{course}.{section}` of params.yaml")

    @contextmanager
    def checkpoints(self, stage: str, settings: object, *inputs: Path | str) -> Iterator[Path]:
        """Yield a folder for the checkpoints of `stages/<stage>.py`, and remove it if the block succeeds.

        A later run finds the folder only if the settings, the seed, the inputs and the stage's code are the same.
        """
        code = imported_files(f"stages.{stage}")
        with work_folder(self.root / WORK / stage, (settings, self.seed), *inputs, *code) as folder:
            yield folder


def projects_around(path: Path) -> list[Project]:
    """Return the project in the current folder, if there is one, and any that `path` lies in."""
    projects = []
    for root in (Path.cwd(), *path.parents):
        with suppress(UserError):  # The folder has no params.yaml, or has some other program's.
            projects.append(Project(root))
    return projects
