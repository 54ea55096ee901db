"""Turn trained weights into a plain model, with no adapter and no wider than it need be.

PEFT does the merging, but one layer at a time and not through `merge_and_unload`. That would add each update to a
bf16 weight, which rounds to the nearest and so erases GRPO's small updates. To avoid that it would need the whole
model in float32. The random rounding is ours, since PEFT has none.
"""

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer, ParamWrapper
from torch import Tensor
from transformers import AutoModelForCausalLM, PreTrainedModel

_BF16_STEP = 2**16
"""A bf16 number is the upper half of a float32's bits. Read as integers, neighbouring ones are this far apart."""


def adapter_config(lora_rank: int | None) -> LoraConfig | None:
    """Describe the adapter that training puts on every linear layer but the head. With no rank there is none."""
    if lora_rank is None:
        return None
    return LoraConfig(r=lora_rank, lora_alpha=lora_rank, target_modules="all-linear", task_type="CAUSAL_LM")


def plain_model(
    like: PreTrainedModel, trained: dict[str, Tensor], lora_rank: int | None, dtype: torch.dtype, seed: int
) -> PreTrainedModel:
    """Return a model to save, on the CPU, from the whole state dictionary of one trained with this `lora_rank`.

    It is built anew with the architecture of `like`, because FSDP leaves the trained model itself in shards. It
    shares the trained tensors and changes none, so the GPU holds only one more layer at a time. The seed decides
    the rounding.
    """
    model, adapters = _rebuild(like, trained, lora_rank)
    torch.manual_seed(seed)
    for weight in model.state_dict(keep_vars=True).values():
        if weight in adapters:
            weight.data = weight.data.to(torch.float32, copy=True)
            adapters[weight].merge()
        if dtype == torch.bfloat16 and weight.dtype == torch.float32:
            weight.data = round_to_bf16_at_random(weight.data)
        weight.data = weight.data.cpu()
    model.tie_weights()
    model.generation_config = like.generation_config
    return model


def _rebuild(
    like: PreTrainedModel, trained: dict[str, Tensor], lora_rank: int | None
) -> tuple[PreTrainedModel, dict[Tensor, LoraLayer]]:
    """Return a model of the trained base weights, and for each adapted weight the layer that can merge into it."""
    config = adapter_config(lora_rank)
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(like.config)
        if config is not None:
            model = get_peft_model(model, config)
    model.load_state_dict(trained, assign=True)
    if config is None:
        return model, {}
    adapters = {_adapted_weight(layer): layer for layer in model.modules() if isinstance(layer, LoraLayer)}
    return model.unload(), adapters


def _adapted_weight(layer: LoraLayer) -> Tensor:
    if isinstance(layer, ParamWrapper):  # A mixture of experts keeps its experts' weights in bare parameters.
        return layer.get_param()
    return layer.get_base_layer().weight


def round_to_bf16_at_random(weight: Tensor) -> Tensor:
    """Round each float32 up or down to bf16, the nearer way the more often, so that it is unchanged on average."""
    bits = weight.contiguous().view(torch.int32)
    jittered = bits + torch.randint_like(bits, _BF16_STEP)
    upper_half = jittered & -_BF16_STEP
    return upper_half.view(torch.float32).to(torch.bfloat16)
