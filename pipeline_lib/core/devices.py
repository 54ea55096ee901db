"""The device that torch runs on."""

import ctypes
import platform
from functools import cache

import torch


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def use_bf16() -> bool:
    return device() == "cuda" and bool(torch.cuda.is_bf16_supported(including_emulation=False))


@cache
def reuse_freed_memory() -> None:
    """By default glibc hands each large tensor back to the kernel, which slows training on a CPU by a third."""
    if device() == "cpu" and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
