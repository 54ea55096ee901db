"""The device that torch runs on."""

import ctypes
import os
import platform
from functools import cache

import torch

from pipeline_lib.core.settings import FLOAT32


@cache
def device() -> str:
    """Under a launcher, "cuda" is this process's own card."""
    if not torch.cuda.is_available():
        return "cpu"
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    return "cuda"


def processes() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def use_bf16() -> bool:
    """Where the hardware has it. KT4EQG_FLOAT32=1 turns it off, for results that compare between machines."""
    if os.environ.get(FLOAT32) == "1":
        return False
    if device() == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return bool(torch.cuda.is_bf16_supported(including_emulation=False))


@cache
def reuse_freed_memory() -> None:
    """By default glibc hands each large tensor back to the kernel, which slows training on a CPU by a third."""
    if device() == "cpu" and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
