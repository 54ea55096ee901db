"""What the user is told: mistakes, notes and progress, all on stderr."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the fix."""


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def some(names: Iterable[object], most: int = 8) -> str:
    """The first few of `names`, for a message."""
    shown = [repr(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def progress(items: Sequence[T], label: str, every_seconds: float = 10.0) -> Iterator[T]:
    """Yield `items`, noting how far they have got in whole lines, which also read well in a log file."""
    started = shown = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - shown >= every_seconds:
            shown = now
            note(f"{label}: {done}/{len(items)}, about {(now - started) * (len(items) / done - 1):.0f} s left")


def run(command: Callable[[], object]) -> None:
    """Run a program, ending on a user's mistake with its message and no traceback."""
    try:
        command()
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
