"""Time a trainer's own loop, without loading and saving the model."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from transformers import Trainer

from benchmarks.timing import seconds
from pipeline_lib.generator.training import Job


def training_seconds(model: str, phase: Callable[[Job], object]) -> float:
    """Run a phase of training on the model in a scratch folder, and return the time spent in `Trainer.train`."""
    untimed_train = Trainer.train
    times = []

    def timed_train(trainer: Trainer, **options: Any) -> None:
        times.append(seconds(lambda: untimed_train(trainer, **options), repeats=1))

    with TemporaryDirectory(dir=".") as folder, patch.object(Trainer, "train", timed_train):
        phase(Job(model, output=Path(folder, "out"), checkpoints=Path(folder, "work"), seed=0))
    (elapsed,) = times
    return elapsed
