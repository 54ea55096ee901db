"""Kernel ridge regression from a question's tokens to its concept.

A mean embedding mostly says what a question is about: apples, trains. What it tests turns on a few words, such as
"both ends" or "remainder". So a question is described by maxima over its tokens instead: of each unit in each layer,
and of its similarity to each of some anchor tokens, which are drawn from the training questions.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

_ANCHOR_TOKENS = 2048
_RIDGE = 0.15


class Kernel(NamedTuple):
    """A fitted regression. The names of its fields are the keys of `kernel.safetensors`."""

    token_mean: Tensor
    """[width]: the mean state of the training questions' tokens."""
    tokens: Tensor
    """[anchors, width]: the anchor tokens' states, centred and of unit length."""
    feature_mean: Tensor
    """[features]: the mean of the training questions' features."""
    examples: Tensor
    """[examples, features]: the training questions' features, centred and of unit length, in float16."""
    weights: Tensor
    """[examples, concepts]: the regression's dual coefficients."""

    @classmethod
    def fit(cls, layer_maxima: Tensor, token_states: list[Tensor], labels: Tensor, concept_count: int) -> Self:
        """Fit to encoded questions, whose concepts' positions are `labels`. Torch's global seed picks the anchors."""
        all_tokens = torch.cat(token_states).float()
        token_mean = all_tokens.mean(dim=0)
        drawn = torch.randperm(len(all_tokens))[:_ANCHOR_TOKENS]
        anchors = normalize(all_tokens[drawn] - token_mean)

        features = _features(layer_maxima, token_states, token_mean, anchors)
        feature_mean = features.mean(dim=0)
        examples = _to_unit_length(features - feature_mean, len(anchors)).half()

        gram = _gaussian_kernel(examples.float(), examples.float())
        gram.diagonal().add_(_RIDGE)
        targets = one_hot(labels, concept_count).float()
        weights = torch.cholesky_solve(targets, torch.linalg.cholesky(gram))
        return cls(token_mean, anchors, feature_mean, examples, weights.contiguous())

    def scores(self, layer_maxima: Tensor, token_states: list[Tensor]) -> Tensor:
        """Return [questions, concepts] scores, which are near 1 for a question's concept and near 0 for the rest."""
        features = _features(layer_maxima, token_states, self.token_mean, self.tokens)
        questions = _to_unit_length(features - self.feature_mean, len(self.tokens))
        return _gaussian_kernel(questions, self.examples.float()) @ self.weights


def _features(layer_maxima: Tensor, token_states: Iterable[Tensor], token_mean: Tensor, anchors: Tensor) -> Tensor:
    """Return [questions, features]: the best cosine of a question's tokens with each anchor, then its layer maxima."""
    best_cosines = [(normalize(states - token_mean) @ anchors.T).amax(dim=0) for states in token_states]
    return torch.cat([torch.stack(best_cosines), layer_maxima], dim=1)


def _to_unit_length(features: Tensor, anchor_count: int) -> Tensor:
    """Scale each row to unit length, in such a way that the two kinds of feature count alike."""
    best_cosines, layer_maxima = features.tensor_split([anchor_count], dim=1)
    return torch.cat([normalize(best_cosines), normalize(layer_maxima)], dim=1) * 0.5**0.5


def _gaussian_kernel(rows: Tensor, columns: Tensor) -> Tensor:
    """Return exp(-|x - y|² / 2) for each pair of unit vectors, which is exp(x·y - 1).

    The steps are in place, since this matrix is the largest thing that the verifier holds.
    """
    return (rows @ columns.T).sub_(1).exp_()
