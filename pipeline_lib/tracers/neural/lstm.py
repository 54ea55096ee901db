"""An LSTM layer for training on a CPU, whose inputs are rows of a small table.

The table is projected once, where torch's LSTM projects every position: that is half of its work. Windows are
independent, so threads share them out. Arrays are [windows, length, ...]; gates are in torch's order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numba import config, njit, prange, set_num_threads
from numpy import float32 as f32
from torch import Tensor

_kernel = njit(cache=True, fastmath=True, error_model="numpy")


@_kernel
def _tanh(x: f32) -> f32:
    """Lambert's continued fraction, which vectorises where libm's doesn't. It is within 1e-5."""
    x = min(max(x, f32(-6.29)), f32(6.29))
    s = x * x
    above = f32(34459425) + s * (f32(4729725) + s * (f32(135135) + s * (f32(990) + s)))
    return x * above / (f32(34459425) + s * (f32(16216200) + s * (f32(945945) + s * (f32(13860) + s * f32(45)))))


@_kernel
def _add_product(total: Any, vector: Any, matrix: Any) -> None:
    """Eight rows at a time, so that `total` is seldom stored. BLAS would repack the matrix at every step."""
    for k in range(0, len(matrix), 8):
        a, b, c, d = vector[k], vector[k + 1], vector[k + 2], vector[k + 3]
        e, f, g, h = vector[k + 4], vector[k + 5], vector[k + 6], vector[k + 7]
        for j in range(len(total)):
            first = a * matrix[k, j] + b * matrix[k + 1, j] + c * matrix[k + 2, j] + d * matrix[k + 3, j]
            total[j] += (
                first + e * matrix[k + 4, j] + f * matrix[k + 5, j] + g * matrix[k + 6, j] + h * matrix[k + 7, j]
            )


@_kernel
def _window_forward(table: Any, weight: Any, index: Any, gates: Any, cells: Any, states: Any) -> None:
    width = len(weight)
    scale = np.full(4 * width, 0.5, f32)  # A sigmoid is a tanh at half the size.
    scale[2 * width : 3 * width] = 1
    cells[0] = states[0] = 0
    for t in range(len(index)):
        gate, given = gates[t], table[index[t]]
        for j in range(4 * width):
            gate[j] = given[j]
        _add_product(gate, states[t], weight)
        for j in range(4 * width):
            gate[j] = scale[j] * _tanh(scale[j] * gate[j]) + (f32(1) - scale[j])
        i, f, g, o = gate[:width], gate[width:], gate[2 * width :], gate[3 * width :]
        before, cell, state = cells[t], cells[t + 1], states[t + 1]
        for j in range(width):
            cell[j] = f[j] * before[j] + i[j] * g[j]
        for j in range(width):
            state[j] = o[j] * _tanh(cell[j])


@_kernel
def _window_backward(weight: Any, slopes: Any, gates: Any, cells: Any) -> None:
    """Overwrites `gates` with the slopes of their sums."""
    width, one = weight.shape[1], f32(1)
    by_state, by_cell = np.zeros(width, f32), np.zeros(width, f32)
    for t in range(len(gates) - 1, -1, -1):
        gate, before, cell, given = gates[t], cells[t], cells[t + 1], slopes[t]
        i, f, g, o = gate[:width], gate[width:], gate[2 * width :], gate[3 * width :]
        for j in range(width):
            squashed, slope = _tanh(cell[j]), (by_state[j] + given[j]) * o[j]
            by_cell[j] += slope * (one - squashed * squashed)
            o[j], by_state[j] = slope * squashed * (one - o[j]), 0
        for j in range(width):
            i[j], g[j] = by_cell[j] * g[j] * i[j] * (one - i[j]), by_cell[j] * i[j] * (one - g[j] * g[j])
        for j in range(width):
            by_cell[j] *= f[j]
            f[j] = by_cell[j] * before[j] * (one - f[j])
        _add_product(by_state, gate, weight)


@njit(cache=True, parallel=True)
def _forward(table: Any, weight: Any, index: Any, gates: Any, cells: Any, states: Any) -> None:
    for row in prange(len(index)):
        _window_forward(table, weight, index[row], gates[row], cells[row], states[row])


@njit(cache=True, parallel=True)
def _backward(weight: Any, slopes: Any, gates: Any, cells: Any) -> None:
    for row in prange(len(gates)):
        _window_backward(weight, slopes[row], gates[row], cells[row])


def _run(kernel: Callable[..., None], *tensors: Tensor) -> None:
    set_num_threads(min(torch.get_num_threads(), config.NUMBA_NUM_THREADS))
    kernel(*(tensor.detach().contiguous().numpy() for tensor in tensors))


class TableLSTM(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, weight: Tensor, index: Tensor) -> Tensor:
        """The states, from the projected table with its biases, `weight_hh`, and each position's row."""
        (windows, length), width = index.shape, weight.shape[1]
        gates, (cells, states) = torch.empty(windows, length, 4 * width), torch.empty(2, windows, length + 1, width)
        _run(_forward, table, weight.T, index, gates, cells, states)
        context.kept = len(table), weight, index, gates, cells, states
        return states[:, 1:]

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, Tensor, None]:
        rows, weight, index, gates, cells, states = context.kept
        _run(_backward, weight, slopes, gates, cells)
        gates = gates.flatten(0, 1)
        by_row = gates.new_zeros(rows, gates.shape[1]).index_add_(0, index.flatten(), gates)
        return by_row, gates.T @ states[:, :-1].flatten(0, 1), None
