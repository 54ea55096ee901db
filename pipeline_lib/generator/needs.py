"""The least memory and disk that a run can take, counted from its models' sizes. A real run takes more."""

from typing import NamedTuple

from pipeline_lib.generator.settings import GRPOSettings, TrainingSettings

GB = 10**9
_WORKING = 2 * GB


class Card(NamedTuple):
    memory: int
    weight_bytes: int
    """2 with bf16, else 4."""


def running_memory(parameters: int, card: Card) -> float:
    return card.weight_bytes * parameters + _WORKING


def training_memory(parameters: int, settings: TrainingSettings, shards: int, card: Card) -> float:
    """On each card. A trained weight takes 16 bytes, with its gradient and Adam's state; GRPO's reference takes 4."""
    grpo = settings if isinstance(settings, GRPOSettings) else None
    each = card.weight_bytes if settings.lora_rank else 16 + 4 * bool(grpo and grpo.beta)
    shared = grpo and grpo.use_vllm and grpo.vllm_mode == "colocate"
    vllm = max(grpo.vllm_gpu_memory_utilization * card.memory, 2 * parameters) if grpo and shared else 0
    return each * parameters / shards + vllm + _WORKING


def disk(parameters: int, phases: list[TrainingSettings], models_left: int, weight_bytes: int) -> float:
    """Each trained model and its copy in DVC's cache, and three checkpoints at once where all weights are trained."""
    checkpoints = 3 * 12 * any(phase.lora_rank is None for phase in phases)
    return parameters * (2 * weight_bytes * models_left + checkpoints) if models_left else 0
