"""Time an epoch of our networks beside pykt-toolkit's: `python -m benchmarks.neural FOLD_FOLDER...`.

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
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.timing import compare, seconds
from pipeline_lib.sources.folds import read_folds
from pipeline_lib.tracers.log import Catalogue, Log
from pipeline_lib.tracers.neural.batches import Batch, make_batch, training_windows
from pipeline_lib.tracers.neural.training import new_optimiser, run_epoch
from pipeline_lib.tracers.registry import fit_tracer, tracer_kind

WINDOW = 200
HEADS = 4
SLOTS = 10
DROPOUT = 0.1
PYKT_WINDOWS_PER_STEP = 64
PYKT_FEWEST_ANSWERS = 3
"""pykt's preprocessing drops shorter windows."""


def pykt_networks(catalogue: Catalogue, width: int) -> dict[str, nn.Module]:
    """Return pykt's networks by our tracers' names, each of one layer and as wide as ours."""
    concepts = len(catalogue.tree)
    items = len(catalogue.concepts)
    return {
        "dkt": dkt.DKT(num_c=concepts, emb_size=width, dropout=DROPOUT),
        "dkvmn": dkvmn.DKVMN(num_c=concepts, dim_s=width, size_m=SLOTS, dropout=DROPOUT),
        "sakt": sakt.SAKT(
            num_c=concepts, seq_len=WINDOW, emb_size=width, num_attn_heads=HEADS, dropout=DROPOUT, num_en=1
        ),
        "akt": akt.AKT(
            n_question=concepts,
            n_pid=items,
            d_model=width,
            n_blocks=1,
            dropout=DROPOUT,
            d_ff=2 * width,
            kq_same=1,
            final_fc_dim=2 * width,
            num_attn_heads=HEADS,
        ),
    }


def pykt_tensors(catalogue: Catalogue, log: Log) -> dict[str, Tensor]:
    """Return the whole log as the [windows, WINDOW − 1] tensors that pykt's `model_forward` reads, by its names."""
    windows = training_windows(log, WINDOW)
    long_enough = np.flatnonzero(windows.answers >= PYKT_FEWEST_ANSWERS)
    batch = make_batch(log, windows, long_enough, "cpu")
    padding = WINDOW - batch.item.shape[1]
    padded = Batch(*(functional.pad(field, (0, padding)) for field in batch))
    main_concept = torch.as_tensor(catalogue.concepts[:, 0])[padded.item]

    # pykt predicts from a window's second answer on. No such answer is the log's row 0, so 0 and below are padding.
    is_predicted = padded.row[:, 1:] > 0
    tensors = {"masks": is_predicted, "smasks": is_predicted}
    sequences = {
        "qseqs": padded.item,
        "cseqs": main_concept,
        "rseqs": padded.correct.float(),
        "tseqs": padded.item,  # Times, which must be there although these networks don't use them.
    }
    for name, sequence in sequences.items():
        tensors[name] = sequence[:, :-1]
        tensors[f"shft_{name}"] = sequence[:, 1:]
    return tensors


def pykt_epoch(network: nn.Module, tensors: dict[str, Tensor]) -> None:
    """Train one of pykt's networks on each window once."""
    optimiser = torch.optim.Adam(network.parameters())
    shuffled = torch.randperm(len(tensors["masks"]))
    for windows in shuffled.split(PYKT_WINDOWS_PER_STEP):
        batch = {name: tensor[windows] for name, tensor in tensors.items()}
        loss = model_forward(network, batch)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def our_epoch(name: str, catalogue: Catalogue, log: Log, width: int, answers_per_step: int) -> partial[nn.Module]:
    """Build our network of that name, and return a function that trains it for an epoch."""
    kind: Any = tracer_kind(name)
    settings = kind.settings_kind(
        width=width, window=WINDOW, heads=HEADS, dropout=DROPOUT, batch_answers=answers_per_step
    )
    network = kind.network_kind(catalogue, settings)
    optimiser = new_optimiser(network, settings)
    return partial(run_epoch, network, optimiser, log, settings, np.random.default_rng(0))


def compare_on(folder: Path, students: int | None, width: int, only: str | None) -> None:
    """Print a line for each network, timed on the training students of one data set."""
    course = read_folds(folder, "*test*.csv").course(seed=0).train
    if students:
        course = course.of_students(course.students.sample(students, seed=0))
    catalogue = fit_tracer("bkt", course).catalogue  # Any tracer's would do, and BKT is quick to fit.
    log = catalogue.encode(course.responses).log
    answers = len(log.item)

    peers = pykt_networks(catalogue, width)
    tensors = pykt_tensors(catalogue, log)
    answers_per_step = answers * PYKT_WINDOWS_PER_STEP // len(tensors["masks"])
    names = [only] if only else list(peers)
    for name in names:
        repeats = 1 if name == "akt" else 3  # AKT's epochs are by far the longest.
        ours = seconds(our_epoch(name, catalogue, log, width, answers_per_step), repeats)
        theirs = seconds(partial(pykt_epoch, peers[name], tensors), repeats)
        compare(f"{folder.name}, {name}, {answers:,} answers", ours, theirs, "pykt")


def main(folders: list[Path], students: int | None = None, width: int = 64, only: str | None = None) -> None:
    """Time each data set. `students` samples the training students for a shorter run, and `only` names one network."""
    for folder in folders:
        compare_on(folder, students, width, only)


if __name__ == "__main__":
    typer.run(main)
