"""What DCKT takes over from CKT: how an answer is embedded, and the convolutions that give a knowledge state.

Tensors are [windows, length, width] unless a shape is given.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline_lib.tracers.neural.layers import Dropout, state_before

KERNEL_SIZE = 4
"""A convolution reads its own position and the three before it."""


def embed_interactions(question: Tensor, correct: Tensor) -> Tensor:
    """Return embeddings twice as wide: [question, 0] for a wrong answer, [0, question] for a right one.

    This is DCKT's Eq. 2.
    """
    right = correct[..., None]
    wrong = 1 - right
    return torch.cat([question * wrong, question * right], -1)


class GatedConvolutions(nn.Module):
    """A gated linear unit over the features, then causal gated convolutions with residuals (DCKT's Eqs. 7 and 8).

    `feature_width` is the width of all the features together, and `width` is that of the knowledge state.
    """

    def __init__(self, feature_width: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        # A gated linear unit halves the width.
        self.gate = nn.Linear(feature_width, 2 * width)
        self.dropout = Dropout(dropout)
        self.layers = nn.ModuleList(nn.Conv1d(width, 2 * width, KERNEL_SIZE) for _ in range(layers))
        self.first = nn.Parameter(torch.zeros(width))  # The state before any answer.

    def forward(self, features: list[Tensor], seen: Tensor) -> Tensor:
        """Return each position's knowledge state, from the features of the `seen` positions that it may use."""
        gated = functional.glu(self.gate(torch.cat(features, -1)))
        state = gated.mT  # Convolutions take [windows, width, length].
        for convolution in self.layers:
            # Padding only the start keeps later positions out.
            padded = functional.pad(state, (KERNEL_SIZE - 1, 0))
            state = state + functional.glu(convolution(padded), dim=1)
        return self.dropout(state_before(state.mT, self.first, seen))
