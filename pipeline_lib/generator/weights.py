"""Trained weights as a plain model's, with no adapter and no wider than they need be."""

import torch

Weights = dict[str, torch.Tensor]


def narrowed(weight: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """To bf16, rounds up or down at random, by nearness. Rounding to the nearest would undo every small update."""
    if dtype != torch.bfloat16 or weight.dtype != torch.float32:
        return weight
    bits = weight.contiguous().view(torch.int32)
    return ((bits + torch.randint_like(bits, 2**16)) & -(2**16)).view(torch.float32).to(dtype)


def merged(trained: Weights, dtype: torch.dtype) -> Weights:
    """From a state dictionary, which may be that of a PEFT model whose `lora_alpha` is its rank."""
    plain = {}
    for name, weight in trained.items():
        layer = name.removesuffix(".base_layer.weight")
        if layer != name:
            down, up = (trained[f"{layer}.lora_{side}.default.weight"].float() for side in "AB")
            weight = weight.float() + up @ down
        if ".lora_" not in name:
            plain[name.removeprefix("base_model.model.").replace(".base_layer.", ".")] = narrowed(weight, dtype).cpu()
    return plain
