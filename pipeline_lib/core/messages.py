"""Tell the user of mistakes, notes and progress. All of it goes to stderr, which leaves stdout for results."""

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
    """Quote the first few of `names` for a message, and count the rest: `'a', 'b' and 3 more`."""
    quoted = [repr(name) for name in names]
    shown = ", ".join(quoted[:most])
    if len(quoted) <= most:
        return shown
    return f"{shown} and {len(quoted) - most} more"


def progress(items: Sequence[T], label: str, every_seconds: float = 10.0) -> Iterator[T]:
    """Yield `items`, and note from time to time how many are done and how long the rest will take.

    Each note is a whole line, which reads well in a log file too. A quick loop prints nothing.
    """
    started = time.monotonic()
    last_noted = started
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - last_noted >= every_seconds:
            last_noted = now
            seconds_left = (now - started) * (len(items) / done - 1)
            note(f"{label}: {done}/{len(items)}, about {seconds_left:.0f} s left")


def run(command: Callable[[], object]) -> None:
    """Run a program. A user's mistake or a failed file operation ends it with the message and no traceback."""
    try:
        command()
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
