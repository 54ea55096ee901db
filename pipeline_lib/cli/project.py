"""The project in the current folder: its `params.yaml`, and where `dvc.yaml` keeps things."""

from pathlib import Path
from typing import Any, TypeVar

from pipeline_lib.core.artifacts import read_manifest
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.core.settings import Settings, read_yaml

PARAMS = Path("params.yaml")
WORK = Path(".work")
S = TypeVar("S", bound=Settings)


class Project:
    def __init__(self) -> None:
        if not PARAMS.exists():
            raise UserError("There is no params.yaml here. Run this from the top of a kt4eqg project.")
        self._params = read_yaml(PARAMS)
        self.seed: int = self.param("seed")
        self.data = Path("data", self.param("preset"))
        self.metrics = Path("metrics", self.param("preset"))

    def check_courses(self) -> None:
        courses = self.param("courses")
        for keys in (("tutored",), ("evaluate", "courses"), ("evaluate", "ablations")):
            if unknown := [name for name in self.param(*keys) if name not in courses]:
                raise UserError(
                    f"`{'.'.join(keys)}` in params.yaml names {some(unknown)}, which is not under `courses`."
                )
        if not self.param("evaluate", "courses"):
            raise UserError("`evaluate.courses` in params.yaml is empty. Name at least one of your courses there.")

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
        own = self.param("courses", course)
        if unknown := own.keys() - {"source", "tree", "modules"}:
            raise UserError(f"In `courses.{course}` of params.yaml, {min(unknown)}: no such setting.")
        values = {**self.param(section), **own.get(section, {})}
        return kind.parse(values, f"`{section}` or `courses.{course}.{section}` of params.yaml")

    def modules(self, course: str, kind: str = "modules") -> dict[str, Path]:
        """Each module's folder by its name, in the course's `modules` or `tracers`."""
        folder = self.data / course / kind
        if not folder.exists():
            raise UserError(f"{folder} is not there yet. Run `dvc repro` first.")
        return {name: folder / str(number) for number, name in enumerate(read_manifest(folder, kind)["names"], 1)}
