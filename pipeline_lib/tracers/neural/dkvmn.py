"""DKVMN, the dynamic key-value memory network (Zhang et al., 2017).

It knows a question by its concepts alone, as its authors' model does on these data sets.
"""

from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from pipeline_lib.tracers.log import Catalogue
from pipeline_lib.tracers.neural.batches import Batch
from pipeline_lib.tracers.neural.layers import ConceptLookup, Dropout
from pipeline_lib.tracers.neural.model import Network, NeuralTracer
from pipeline_lib.tracers.neural.training import NeuralSettings


class DKVMNSettings(NeuralSettings):
    """The shared settings, and the size of the memory."""

    slots: PositiveInt = 10


class LinearRecurrence(torch.autograd.Function):
    """The state before each step of state ← keep · state + add.

    `keep`, `add` and the result are [length, windows, ...], and all windows start from the same `initial` state.
    The gradient is written out so that a step costs one operation in each direction.
    """

    @staticmethod
    def forward(context: Any, initial: Tensor, keep: Tensor, add: Tensor) -> Tensor:
        states = torch.empty_like(keep)
        states[0] = initial
        # The last step is left out, as no position comes after it.
        for state, next_state, step_keep, step_add in zip(states, states[1:], keep, add, strict=False):
            torch.addcmul(step_add, state, step_keep, out=next_state)
        context.save_for_backward(keep, states)
        return states

    @staticmethod
    def backward(context: Any, output_gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        keep, states = context.saved_tensors
        # A state's gradient is its own as an output, plus what flows back from the next state.
        after_last_step = torch.zeros_like(output_gradient[:1])
        state_gradients = torch.cat([output_gradient, after_last_step])
        next_state_gradients = state_gradients[1:]
        steps = list(zip(state_gradients, next_state_gradients, keep, strict=False))
        for gradient, next_gradient, step_keep in reversed(steps):
            gradient.addcmul_(next_gradient, step_keep)

        initial_gradient = state_gradients[0].sum(0)
        keep_gradient = next_state_gradients * states
        add_gradient = next_state_gradients
        return initial_gradient, keep_gradient, add_gradient


class DKVMNNetwork(Network):
    """A key memory that spreads a question over slots, and a value memory that each answer erases and adds to.

    Inside, tensors are [length, windows, ...], because the recurrence steps along the first axis.
    """

    def __init__(self, catalogue: Catalogue, settings: DKVMNSettings) -> None:
        super().__init__()
        width = settings.width
        self.concepts = ConceptLookup(catalogue)
        self.keys = self.concepts.new_table(width, scale=1.0)
        self.answers = self.concepts.new_answer_table(width, scale=1.0)
        self.address = nn.Linear(width, settings.slots, bias=False)  # The key memory.
        self.write = nn.Linear(width, 2 * width)  # From an answer to its erase and add vectors.
        self.memory = nn.Parameter(0.1 * torch.randn(settings.slots, width))  # The value memory before any answer.
        self.head = nn.Sequential(
            nn.Linear(2 * width, width),
            nn.Tanh(),
            Dropout(settings.dropout),
            nn.Linear(width, 1),
        )

    def forward(self, batch: Batch) -> Tensor:
        time_first = Batch(*(field.T for field in batch))
        question = self.concepts.embed(self.keys, time_first.item)
        slot_weights = self.address(question).softmax(-1)
        memory = self._memory_before(time_first, slot_weights)
        read = (slot_weights.unsqueeze(2) @ memory)[:, :, 0]
        logits = self.head(torch.cat([read, question], -1))[..., 0]
        return logits.T

    def _memory_before(self, time_first: Batch, slot_weights: Tensor) -> Tensor:
        """Return the value memory that each position reads, as [length, windows, slots, width]."""
        # A position writes only if the next one sees it, so probes and padding leave the memory as it is.
        seen_by_next = functional.pad(time_first.seen.diff(dim=0), (0, 0, 0, 1))
        write_weights = (slot_weights * seen_by_next[..., None]).unsqueeze(-1)  # [length, windows, slots, 1]

        # The layer is linear, so it can be applied once to the table instead of to every position.
        wrong_and_right = self.answers.unflatten(1, (2, -1))
        write_table = self.write(wrong_and_right).flatten(1)
        writes = self.concepts.embed_answers(write_table, time_first.item, time_first.correct)
        erase, add = writes.unsqueeze(2).chunk(2, -1)  # Each is [length, windows, 1, width].

        # The share kept is 1 − weight × erase. The recurrence runs in float32 even under autocast.
        kept = (write_weights @ -erase.sigmoid()).float().add_(1)
        added = (write_weights @ add.tanh()).float()
        return LinearRecurrence.apply(self.memory, kept, added)


class DKVMN(NeuralTracer):
    """The `dkvmn` tracer."""

    settings_kind = DKVMNSettings
    network_kind = DKVMNNetwork
