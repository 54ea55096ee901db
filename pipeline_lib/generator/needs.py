"""The least memory and disk that a run can take, in bytes, counted from its models' sizes. A real run takes more."""

from typing import NamedTuple

from pipeline_lib.generator.settings import GRPOSettings, TrainingSettings

GB = 10**9
BF16_BYTES = 2
FLOAT32_BYTES = 4

_WORKING_MEMORY = 2 * GB
_TRAINED_WEIGHT_BYTES = 4 * FLOAT32_BYTES  # The weight, its gradient and Adam's two moments.
_CHECKPOINTED_WEIGHT_BYTES = 3 * FLOAT32_BYTES  # The same without the gradient.
_CHECKPOINTS_AT_ONCE = 3  # The two that are kept, and the one being written.
_COPIES_OF_A_MODEL = 2  # The stage's output, and its copy in DVC's cache.


class Card(NamedTuple):
    """A GPU."""

    memory: int
    weight_bytes: int
    """The size of a weight that is not being trained: 2 with bf16, and otherwise 4."""


def running_memory(parameters: int, card: Card) -> float:
    """Return the GPU memory that sampling from a model needs."""
    return card.weight_bytes * parameters + _WORKING_MEMORY


def training_memory(parameters: int, settings: TrainingSettings, shards: int, card: Card) -> float:
    """Return the memory that a phase of training needs on each card, with the model split into that many shards."""
    weights = _bytes_per_parameter(settings, card) * parameters / shards
    return weights + _vllm_memory(parameters, settings, card) + _WORKING_MEMORY


def _bytes_per_parameter(settings: TrainingSettings, card: Card) -> int:
    if not settings.trains_all_weights:
        return card.weight_bytes  # The adapter is too small to count, and GRPO's reference is the model without it.
    if isinstance(settings, GRPOSettings) and settings.beta > 0:
        return _TRAINED_WEIGHT_BYTES + FLOAT32_BYTES  # The KL term needs a copy of the model as its reference.
    return _TRAINED_WEIGHT_BYTES


def _vllm_memory(parameters: int, settings: TrainingSettings, card: Card) -> float:
    """Return what vLLM takes of a card that it shares with training: its set share, or at least the whole model."""
    if isinstance(settings, GRPOSettings) and settings.use_vllm and settings.vllm_mode == "colocate":
        return max(settings.vllm_gpu_memory_utilization * card.memory, BF16_BYTES * parameters)
    return 0


def training_disk(parameters: int, phases: list[TrainingSettings], models_left: int, weight_bytes: int) -> float:
    """Return the disk that the models still to be trained need. Checkpoints count only if they hold all weights."""
    if models_left == 0:
        return 0
    bytes_per_parameter = _COPIES_OF_A_MODEL * weight_bytes * models_left
    if any(phase.trains_all_weights for phase in phases):
        bytes_per_parameter += _CHECKPOINTS_AT_ONCE * _CHECKPOINTED_WEIGHT_BYTES
    return parameters * bytes_per_parameter
