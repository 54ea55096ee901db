"""The time of a trainer's own loop, without loading and saving the model."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from transformers import Trainer

from benchmarks.timing import seconds
from pipeline_lib.generator.training import Job


def training_seconds(model: str, phase: Callable[[Job], object]) -> float:
    train, times = Trainer.train, []

    def timed(trainer: Trainer, **options: Any) -> None:
        times.append(seconds(lambda: train(trainer, **options), 1))

    with TemporaryDirectory(dir=".") as folder, patch.object(Trainer, "train", timed):
        phase(Job(model, Path(folder, "out"), Path(folder, "work"), 0))
    return times[0]
