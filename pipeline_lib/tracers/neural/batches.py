"""Histories of any length as windows, in batches of similar length, so that little of the work is padding."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from pipeline_lib.tracers.log import Ints, Log, spans


class Windows(NamedTuple):
    """Arrays of [windows]. A window holds `answers` rows from `start`, then `probes` rows from `probe_start`."""

    start: Ints
    answers: Ints
    context: Ints
    """How many of its first answers are only there to be seen, as another window predicts them."""
    probe_start: Ints
    probes: Ints


class Batch(NamedTuple):
    """Tensors of [windows, length]."""

    item: torch.Tensor
    correct: torch.Tensor
    seen: torch.Tensor
    """How many of the window's first positions this one may learn from. Never its own."""
    row: torch.Tensor
    """The log's row that this position predicts, or -1."""


def _counted(counts: Ints) -> tuple[Ints, Ints]:
    """For each of `counts` entries per student: the student, and the entry's number."""
    return np.arange(len(counts)).repeat(counts), spans(np.zeros_like(counts), counts)


def training_windows(log: Log, size: int) -> Windows:
    """Each answer once."""
    student, number = _counted(-(-log.answered // size))
    none = np.zeros_like(student)
    answers = np.minimum(log.answered[student] - number * size, size)
    return Windows(log.starts[student] + number * size, answers, none, none, none)


def predicting_windows(log: Log, size: int) -> Windows:
    """Windows overlap by half, so a row sees at least half a window of answers, or all there are.

    They are placed from the start of the history, so what a row sees doesn't depend on what follows it,
    and a probe sees what the next answer would.
    """
    half = size // 2
    student, number = _counted(np.maximum(-(-log.answered // half) - 1, log.answered > 0))
    none = np.zeros_like(student)
    length = np.minimum(log.answered[student] - number * half, 2 * half)
    answers = Windows(log.starts[student] + number * half, length, half * (number > 0), none, none)

    asked = np.diff(log.starts) - log.answered
    student, number = _counted(-(-asked // size))
    skipped = np.maximum(log.answered[student] // half - 1, 0) * half
    length = log.answered[student] - skipped
    start = log.starts[student] + skipped
    probes = Windows(
        start, length, length, start + length + number * size, np.minimum(asked[student] - number * size, size)
    )
    return Windows(*map(np.concatenate, zip(answers, probes, strict=True)))


def group(windows: Windows, positions: int, rng: np.random.Generator | None = None) -> list[Ints]:
    """The windows of each batch, which holds about `positions` rows. `rng` shuffles within and between them."""
    lengths = windows.answers + windows.probes
    order = np.argsort(-lengths * (rng.uniform(0.95, 1, len(lengths)) if rng else 1), kind="stable")
    groups: list[Ints] = []
    while len(order):
        count = max(positions // lengths[order[0]], 1)
        groups.append(order[:count])
        order = order[count:]
    return [groups[index] for index in rng.permutation(len(groups))] if rng else groups


def batches(log: Log, windows: Windows, groups: Iterable[Ints], device: str) -> Iterator[Batch]:
    for members in groups:
        start, answers, context, probe_start, probes = (column[members, None] for column in windows)
        place = np.arange((answers + probes).max())
        real = place < answers + probes
        row = np.where(place < answers, start + place, probe_start + place - answers) * real
        arrays = (
            log.item[row],
            log.correct[row],
            np.minimum(place, answers),
            np.where(real & (place >= context), row, -1),
        )
        yield Batch(*(torch.as_tensor(array, dtype=torch.long, device=device) for array in arrays))
