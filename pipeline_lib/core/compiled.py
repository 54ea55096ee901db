"""Numba, imported only once there is enough work to repay it. Its start takes longer than a small class does."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
_helpers: list[Callable[..., Any]] = []
_allowance = 60_000  # Array elements that plain Python may go through in one process.


def helper(function: F) -> F:
    """A plain function that compiled ones may call."""
    _helpers.append(function)
    return function


@cache
def _dispatcher(function: Callable[..., Any]) -> Any:
    from numba import njit
    from numba.extending import register_jitable

    while _helpers:
        register_jitable(inline="always")(_helpers.pop())
    return njit(cache=True, error_model="numpy")(function)


def compiled(function: F) -> F:
    """A function of arrays, for Python to call."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        global _allowance
        _allowance -= max(getattr(argument, "size", 0) for argument in arguments)
        return (function if _allowance > 0 else _dispatcher(function))(*arguments)

    return cast(F, call)


def always_compiled(function: F) -> F:
    return cast(F, _dispatcher(function))
