"""What the stages that train or sample the generator read from the project."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from pipeline_lib.core.artifacts import read_table
from pipeline_lib.generator.prompts import PromptBuilder
from pipeline_lib.project.project import Project
from pipeline_lib.questions.gates import Gates


class Writing:
    """What writing questions for one course starts from: its bank, its prompts and its gates."""

    def __init__(self, project: Project, course: str) -> None:
        self._project = project
        self.paths = project.course_paths(course)
        concepts = read_table(self.paths.bank_concepts)
        self.questions = read_table(self.paths.bank_questions)
        self.training_questions = self.questions.filter(~pl.col("held_out"))
        audience = project.param("tutored", course, "audience")
        self.prompt_builder = PromptBuilder(concepts, audience, read_table(self.paths.states))
        self.gates = Gates(concepts, self.training_questions)

    @contextmanager
    def checkpoints(self, stage: str, model: str, settings: object, *other_inputs: Path) -> Iterator[Path]:
        """Yield the stage's folder for checkpoints, as `Project.checkpoints` does.

        Besides the arguments, the folder depends on all that this object has read, and on the model's files.
        """
        all_settings = (model, settings, self.prompt_builder.audience)
        inputs = (self.paths.bank, self.paths.states, *other_inputs)
        with self._project.checkpoints(stage, all_settings, model, *inputs) as folder:
            yield folder
