"""Compile functions with Numba, but only once there is enough work to repay it.

Starting Numba takes longer than tracing a small class in plain Python does, so it is not imported until then.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_allowance = 60_000
"""How many more array elements this process may go through in plain Python before it starts Numba."""

_unregistered_helpers: list[Callable[..., Any]] = []


def helper(function: F) -> F:
    """Let compiled functions call this one, which is inlined into them. Python still calls it uncompiled."""
    _unregistered_helpers.append(function)
    return function


def compiled(function: F) -> F:
    """Run a function of arrays as plain Python while the process has had little work, and compiled after that.

    A call's work is the size of its largest argument. Arguments must be given by position.
    """

    @wraps(function)
    def call(*arguments: Any) -> Any:
        global _allowance
        _allowance -= max(getattr(argument, "size", 0) for argument in arguments)
        if _allowance > 0:
            return function(*arguments)
        return _with_numba(function)(*arguments)

    return cast(F, call)


def always_compiled(function: F) -> F:
    """Compile a function however little work it is given. Importing the module that defines it starts Numba."""
    return cast(F, _with_numba(function))


@cache
def _with_numba(function: Callable[..., Any]) -> Any:
    """Return Numba's version of a function, having told Numba of every helper that was declared so far."""
    from numba import njit
    from numba.extending import register_jitable

    while _unregistered_helpers:
        register_jitable(inline="always")(_unregistered_helpers.pop())
    return njit(cache=True, error_model="numpy")(function)
