"""An epoch of our networks beside pykt-toolkit's: `python -m benchmarks.neural FOLD_FOLDER...`.

Both sides get the same students, sizes, window, dropout and answers per step.
pykt runs its own `model_forward` on ready tensors, padded to the window as its preprocessing does.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from pykt.models import akt, dkt, dkvmn, sakt
from pykt.models.train_model import model_forward

from benchmarks.timing import compare, seconds
from pipeline_lib.sources.folds import read_folds
from pipeline_lib.tracers.log import Catalogue, Log
from pipeline_lib.tracers.neural.batches import batches, training_windows
from pipeline_lib.tracers.neural.training import new_optimiser, run_epoch
from pipeline_lib.tracers.registry import fit_tracer, tracer_kind

WINDOW, HEADS, SLOTS, DROPOUT, PYKT_BATCH = 200, 4, 10, 0.1, 64


def pykt_epoch(model: torch.nn.Module, data: dict[str, torch.Tensor]) -> None:
    optimiser = torch.optim.Adam(model.parameters())
    for rows in torch.randperm(len(data["masks"])).split(PYKT_BATCH):
        loss = model_forward(model, {key: tensor[rows] for key, tensor in data.items()})
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def pykt_data(catalogue: Catalogue, log: Log) -> dict[str, torch.Tensor]:
    windows = training_windows(log, WINDOW)
    (batch,) = batches(log, windows, [np.flatnonzero(windows.answers >= 3)], "cpu")  # It drops shorter ones.
    item, correct, _, row = (torch.nn.functional.pad(part, (0, WINDOW - part.shape[1])) for part in batch)
    concept = torch.as_tensor(catalogue.concepts[:, 0])[item]
    data = {"masks": row[:, 1:] > 0, "smasks": row[:, 1:] > 0}
    for key, column in {"qseqs": item, "cseqs": concept, "rseqs": correct.float(), "tseqs": item}.items():
        data |= {key: column[:, :-1], f"shft_{key}": column[:, 1:]}
    return data


def main(folders: list[Path], students: int | None = None, width: int = 64, only: str | None = None) -> None:
    """`students` takes a random sample of the training students, for a shorter run."""
    for folder in folders:
        course = read_folds(folder, "*test*.csv").course(seed=0).train
        course = course.of_students(course.students.sample(students, seed=0)) if students else course
        catalogue = fit_tracer("bkt", course).catalogue
        log, concepts, items = catalogue.encode(course.responses).log, len(catalogue.tree), len(catalogue.concepts)
        peers = {
            "dkt": dkt.DKT(concepts, width, DROPOUT),
            "dkvmn": dkvmn.DKVMN(concepts, width, SLOTS, DROPOUT),
            "sakt": sakt.SAKT(concepts, WINDOW, width, HEADS, DROPOUT, num_en=1),
            "akt": akt.AKT(concepts, items, width, 1, DROPOUT, 2 * width, 1, 2 * width, HEADS),
        }
        data = pykt_data(catalogue, log)
        per_step = len(log.item) * PYKT_BATCH // len(data["masks"])
        for name, peer in ({only: peers[only]} if only else peers).items():
            kind: Any = tracer_kind(name)
            settings = kind.settings_kind(
                width=width, window=WINDOW, heads=HEADS, dropout=DROPOUT, batch_answers=per_step
            )
            network, repeats = kind.network_kind(catalogue, settings), 1 if name == "akt" else 3
            ours = partial(
                run_epoch, network, new_optimiser(network, settings), log, settings, np.random.default_rng(0)
            )
            what = f"{folder.name}, {name}, {len(log.item):,} answers"
            compare(what, seconds(ours, repeats), seconds(partial(pykt_epoch, peer, data), repeats), "pykt")


if __name__ == "__main__":
    typer.run(main)
