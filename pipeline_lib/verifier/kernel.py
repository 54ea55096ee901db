"""Kernel ridge regression from a question's tokens to its concept.

A mean embedding mostly says what a question is about: apples, trains. What it tests turns on a few words, such as
"both ends" or "remainder". So a question is described by maxima over its tokens instead: of each unit in each layer,
and of its likeness to each of some sample tokens.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

_SAMPLE_TOKENS, _RIDGE = 2048, 0.15


class Kernel(NamedTuple):
    token_mean: Tensor
    """[width]"""
    tokens: Tensor
    """[sample tokens, width]"""
    feature_mean: Tensor
    """[features]"""
    examples: Tensor
    """[examples, features]"""
    weights: Tensor
    """[examples, concepts]"""

    @classmethod
    def fit(cls, maxima: Tensor, states: list[Tensor], labels: Tensor, concepts: int) -> Self:
        tokens = torch.cat(states).float()
        mean, none = tokens.mean(0), torch.zeros(1)
        kernel = cls(mean, normalize(tokens[torch.randperm(len(tokens))[:_SAMPLE_TOKENS]] - mean), none, none, none)
        features = kernel._features(maxima, states)
        kernel = kernel._replace(feature_mean=features.mean(0))
        kernel = kernel._replace(examples=kernel._unit(features).half())
        likeness = kernel._likeness(kernel.examples.float())
        likeness.diagonal().add_(_RIDGE)
        weights = torch.cholesky_solve(one_hot(labels, concepts).float(), torch.linalg.cholesky(likeness))
        return kernel._replace(weights=weights.contiguous())

    def _features(self, maxima: Tensor, states: Iterable[Tensor]) -> Tensor:
        nearest = [(normalize(state - self.token_mean) @ self.tokens.T).amax(0) for state in states]
        return torch.cat([torch.stack(nearest), maxima], 1)

    def _unit(self, features: Tensor) -> Tensor:
        """The two kinds of feature count alike."""
        parts = (features - self.feature_mean).tensor_split([len(self.tokens)], 1)
        return torch.cat([normalize(part) for part in parts], 1) * 0.5**0.5

    def _likeness(self, units: Tensor) -> Tensor:
        return (units @ self.examples.float().T).sub_(1).exp_()

    def scores(self, maxima: Tensor, states: list[Tensor]) -> Tensor:
        """[questions, concepts]: near 1 for a question's concept, and near 0 for the rest."""
        return self._likeness(self._unit(self._features(maxima, states))) @ self.weights
