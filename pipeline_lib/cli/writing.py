"""What the stages that train or sample the generator read from the project."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from pipeline_lib.cli.project import WORK, Project
from pipeline_lib.core.artifacts import read_table
from pipeline_lib.core.resuming import work_folder
from pipeline_lib.generator.gates import Gates
from pipeline_lib.generator.prompts import Brief


class Writing:
    def __init__(self, project: Project, course: str) -> None:
        self.folder, self.seed = project.data / course, project.seed
        concepts, self.questions, states = (
            read_table(self.folder / f"{name}.parquet") for name in ("bank/concepts", "bank/questions", "states")
        )
        self.brief = Brief(concepts, project.param("tutored", course, "audience"), states)
        self.training = self.questions.filter(~pl.col("held_out"))
        self.gates = Gates(concepts, self.training)

    @contextmanager
    def work(self, stage: str, model: str, settings: object, *inputs: str) -> Iterator[Path]:
        """A folder for the checkpoints of a job that depends on these, and on what was read here."""
        paths: list[Path | str] = [model, *(self.folder / name for name in ("bank", "states.parquet", *inputs))]
        with work_folder(WORK / stage, (model, settings, self.seed, self.brief.audience), *paths) as folder:
            yield folder
