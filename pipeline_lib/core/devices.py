"""Choose the device and the precision that torch runs with."""

import ctypes
import os
import platform
from functools import cache

import torch

from pipeline_lib.core.settings import float32_forced

# The numbers of two of `mallopt`'s parameters, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4
_LARGEST_C_INT = 2**31 - 1


@cache
def device() -> str:
    """Return "cuda" if there is a GPU, and otherwise "cpu". Under a launcher, "cuda" is this process's own card."""
    if not torch.cuda.is_available():
        return "cpu"
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    return "cuda"


def processes() -> int:
    """Return how many processes a launcher started for this job, over all machines. Without a launcher it is 1."""
    return int(os.environ.get("WORLD_SIZE", 1))


def use_bf16() -> bool:
    """Say whether to compute in bf16, which is done wherever the hardware has it.

    KT4EQG_FLOAT32=1 turns it off, for results that compare between machines.
    """
    if float32_forced():
        return False
    if device() == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return bool(torch.cuda.is_bf16_supported(including_emulation=False))


@cache
def reuse_freed_memory() -> None:
    """Make glibc keep freed memory for the next tensor. With a GPU or another C library, do nothing.

    By default glibc hands each large tensor back to the kernel, which slows training on a CPU by a third.
    """
    library, _version = platform.libc_ver()
    if device() == "cpu" and library == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, _LARGEST_C_INT)
        libc.mallopt(_M_MMAP_MAX, 0)
