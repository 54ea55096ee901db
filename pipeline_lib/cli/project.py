"""The project in the current folder: its `params.yaml`, and where `dvc.yaml` keeps things."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import ConfigDict, Field

from pipeline_lib.core.artifacts import read_manifest
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.core.settings import Settings, read_yaml

PARAMS = Path("params.yaml")
WORK = Path(".work")
_METHODS = {
    "initial",
    "random",
    "oracle",
    "sft",
    "kt4eqg",
    "gated",
    "served",
    "held_out",
    "bank",
    "ceiling",
    "histories",
}
S = TypeVar("S", bound=Settings)


class _Course(Settings):
    source: dict[str, Any]
    tree: dict[str, Any] = {}
    modules: dict[str, Any] = {}


class _Tutored(Settings):
    audience: str


class _Evaluate(Settings):
    courses: dict[str, str | None] = Field(min_length=1)
    compared: dict[str, Annotated[int, Field(ge=1, le=5)]] = Field(min_length=1)
    ablations: dict[str, list[str]]


class _Outline(Settings):
    """What is not one stage's own. Other sections are checked by the packages that they belong to."""

    model_config = ConfigDict(extra="ignore")
    preset: str
    seed: int = Field(ge=0, lt=2**32)
    courses: dict[str, _Course]
    tutored: dict[str, _Tutored]
    tracers: dict[str, dict[str, Any]]
    evaluate: _Evaluate
    prompt: Literal["short", "long"] = "short"
    baselines: dict[str, Any] = {}


def made(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path} is not there yet. Run `dvc repro` first.")
    return path


class Project:
    def __init__(self, root: Path = Path()) -> None:
        if not (root / PARAMS).exists():
            raise UserError("There is no params.yaml here. Run this from the top of a kt4eqg project.")
        self._params = read_yaml(root / PARAMS)
        outline = _Outline.parse(self._params, "params.yaml")
        named = [*outline.tutored, *outline.evaluate.courses, *outline.evaluate.ablations]
        if unknown := sorted(set(named) - outline.courses.keys()):
            raise UserError(f"`tutored` or `evaluate` in params.yaml names {some(unknown)}, which `courses` lacks.")
        if dotted := [name for name in (*outline.courses, *outline.baselines) if "." in name]:
            raise UserError(f"DVC can't follow a course or baseline with a dot in its name. Rename {some(dotted)}.")
        if taken := outline.baselines.keys() & _METHODS:
            raise UserError(f"The exam has its own method called {some(taken)}. Give that baseline another name.")
        self.seed, self.report = outline.seed, root / "data" / f"{outline.preset}.html"
        self.data, self.metrics = root / "data" / outline.preset, root / "metrics" / outline.preset

    def param(self, *keys: str) -> Any:
        value = self._params
        for key in keys:
            if not isinstance(value, dict) or key not in value:
                raise UserError(f"params.yaml has no `{'.'.join(keys)}`. presets/demo.yaml shows every setting.")
            value = value[key]
        return value

    def settings(self, kind: type[S], *keys: str) -> S:
        return kind.parse(self.param(*keys), f"`{'.'.join(keys)}` of params.yaml")

    def course_settings(self, kind: type[S], course: str, section: str) -> S:
        """A stage's section, with what `courses.<course>.<section>` changes in it."""
        values = {**self.param(section), **self.param("courses", course).get(section, {})}
        return kind.parse(values, f"`{section}` or `courses.{course}.{section}` of params.yaml")

    def modules(self, course: str, kind: str = "modules") -> dict[str, Path]:
        """Each module's folder by its name, in the course's `modules` or `tracers`."""
        folder = made(self.data / course / kind)
        return {name: folder / str(number) for number, name in enumerate(read_manifest(folder, kind)["names"], 1)}
