"""Cut histories of any length into windows, and batch windows of similar length so that little work is padding."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from pipeline_lib.tracers.log import Ints, Log, spans

NO_ROW = -1
"""A batch's `row` at a position that predicts nothing, because it is padding or context."""

_LENGTH_JITTER = 0.95
"""To shuffle windows, each length is scaled by a random factor between this and 1 before they are sorted."""


class Windows(NamedTuple):
    """Stretches of a log that a network reads in one pass. Every field is an array of [windows].

    A window holds a run of one student's answers, and then perhaps a run of that student's probes.
    """

    start: Ints
    """The log's row of the first answer."""
    answers: Ints
    """The number of answers."""
    context: Ints
    """How many of the first answers are only there as evidence, because another window predicts them."""
    probe_start: Ints
    """The log's row of the first probe."""
    probes: Ints
    """The number of probes."""

    @property
    def lengths(self) -> Ints:
        return self.answers + self.probes


class Batch(NamedTuple):
    """Some windows, padded to one length. Every field is an integer tensor of [windows, length]."""

    item: torch.Tensor
    """The catalogue's item that is asked."""
    correct: torch.Tensor
    """1 for a right answer and 0 for a wrong one. At a probe or in padding it means nothing."""
    seen: torch.Tensor
    """How many of the window's first positions this one may use as evidence. They never include its own."""
    row: torch.Tensor
    """The log's row that this position predicts, or `NO_ROW`."""


def training_windows(log: Log, size: int) -> Windows:
    """Return windows of up to `size` answers that don't overlap, so that each answer is trained on once."""
    student, number = _number_windows(_divide_rounding_up(log.answered, size))
    offset = number * size
    zeros = np.zeros_like(student)
    return Windows(
        start=log.starts[student] + offset,
        answers=np.minimum(log.answered[student] - offset, size),
        context=zeros,
        probe_start=zeros,
        probes=zeros,
    )


def prediction_windows(log: Log, size: int) -> Windows:
    """Return windows that predict each answer and each probe once.

    They overlap by half, so a row sees at least half a window of answers, or all there are. They are placed from
    the start of the history, so what a row sees doesn't depend on what follows it.
    """
    for_answers = _overlapping_windows(log, size)
    for_probes = _probe_windows(log, size)
    return Windows(*(np.concatenate(field) for field in zip(for_answers, for_probes, strict=True)))


def _overlapping_windows(log: Log, size: int) -> Windows:
    """Return windows half a window apart. A student's first predicts all its answers, the rest their second half."""
    stride = size // 2
    halves = _divide_rounding_up(log.answered, stride)
    windows_per_student = np.where(halves > 1, halves - 1, halves)
    student, number = _number_windows(windows_per_student)
    offset = number * stride
    zeros = np.zeros_like(student)
    return Windows(
        start=log.starts[student] + offset,
        answers=np.minimum(log.answered[student] - offset, 2 * stride),
        context=np.where(number > 0, stride, 0),
        probe_start=zeros,
        probes=zeros,
    )


def _probe_windows(log: Log, size: int) -> Windows:
    """Return windows of up to `size` probes, each after the very answers that the student's next answer would see."""
    stride = size // 2
    probes_per_student = np.diff(log.starts) - log.answered
    student, number = _number_windows(_divide_rounding_up(probes_per_student, size))
    answered = log.answered[student]
    too_old = np.maximum(answered // stride - 1, 0) * stride
    visible = answered - too_old
    probe_offset = number * size
    return Windows(
        start=log.starts[student] + too_old,
        answers=visible,
        context=visible,
        probe_start=log.starts[student] + answered + probe_offset,
        probes=np.minimum(probes_per_student[student] - probe_offset, size),
    )


def _number_windows(windows_per_student: Ints) -> tuple[Ints, Ints]:
    """Return each window's student, and its number from 0 among that student's windows."""
    student = np.arange(len(windows_per_student)).repeat(windows_per_student)
    number = spans(np.zeros_like(windows_per_student), windows_per_student)
    return student, number


def _divide_rounding_up(counts: Ints, divisor: int) -> Ints:
    return (counts + divisor - 1) // divisor


def group_by_length(windows: Windows, positions: int, rng: np.random.Generator | None = None) -> list[Ints]:
    """Return the indices of each batch's windows. A batch has about `positions` positions, and at least one window.

    With `rng`, windows of nearly equal length are shuffled between batches, and the batches come in random order.
    """
    lengths = windows.lengths
    jitter = 1 if rng is None else rng.uniform(_LENGTH_JITTER, 1, len(lengths))
    longest_first = np.argsort(-lengths * jitter, kind="stable")

    groups: list[Ints] = []
    taken = 0
    while taken < len(longest_first):
        longest = lengths[longest_first[taken]]
        count = max(positions // longest, 1)
        groups.append(longest_first[taken : taken + count])
        taken += count

    if rng is None:
        return groups
    return [groups[index] for index in rng.permutation(len(groups))]


def batches(log: Log, windows: Windows, groups: Iterable[Ints], device: str) -> Iterator[Batch]:
    """Yield a batch for each group of indices into `windows`."""
    for members in groups:
        yield make_batch(log, windows, members, device)


def make_batch(log: Log, windows: Windows, members: Ints, device: str) -> Batch:
    """Return the windows at the indices `members`, padded to the longest of them with copies of the log's row 0."""
    # As columns of [members, 1], the fields broadcast against the positions.
    chosen = Windows(*(field[members, None] for field in windows))
    position = np.arange(chosen.lengths.max())

    answer_row = chosen.start + position
    probe_row = chosen.probe_start + position - chosen.answers
    row = np.where(position < chosen.answers, answer_row, probe_row)
    is_padding = position >= chosen.lengths
    row[is_padding] = 0
    is_context = position < chosen.context

    def tensor(array: Ints) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.long, device=device)

    return Batch(
        item=tensor(log.item[row]),
        correct=tensor(log.correct[row]),
        seen=tensor(np.minimum(position, chosen.answers)),
        row=tensor(np.where(is_padding | is_context, NO_ROW, row)),
    )
