"""A reproduced project's tracer and questions, for one module of a tutored course."""

from pathlib import Path

import polars as pl

from pipeline_lib.cli.project import Project, made
from pipeline_lib.core.artifacts import read_table
from pipeline_lib.core.messages import UserError, note, some
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tracers.registry import load_tracer
from pipeline_lib.tutor.stock import from_bank, from_pool


def _pick(kind: str, wanted: str | None, choices: list[str]) -> str:
    if not choices:
        raise UserError("No course is listed under `tutored` in params.yaml, so there are no questions.")
    if wanted is None and len(choices) > 1:
        note(f"Using the {kind} {choices[0]!r}. Pass --{kind} for {some(choices[1:])}.")
    if wanted is not None and wanted not in choices:
        raise UserError(f"There is no {kind} {wanted!r} to practise. Choose from {some(choices)}.")
    return wanted or choices[0]


class Tutored:
    def __init__(self, root: Path, course: str | None, module: str | None) -> None:
        self.project = Project(root)
        self.course = _pick("course", course, list(self.project.param("tutored")))
        self.module = _pick("module", module, list(self.project.modules(self.course)))

    def tracer(self) -> Tracer:
        return load_tracer(self.project.modules(self.course, "tracers")[self.module])

    def responses(self) -> pl.DataFrame:
        return Course.load(self.project.modules(self.course)[self.module]).responses

    def stock(self) -> pl.DataFrame:
        """Generated questions, if there are any yet, and then the bank's."""
        folder = self.project.data / self.course
        bank = from_bank(read_table(made(folder / "judged_bank.parquet")).rename({"text": "question"}))
        if not (folder / "pool.parquet").exists():
            return bank
        return pl.concat([from_pool(read_table(folder / "pool.parquet")), bank], how="diagonal")
