"""What a maker of variants hands over, whether it reads word problems or bare mathematics."""

from random import Random
from typing import NamedTuple, Protocol


class Version(NamedTuple):
    """A bank question with other numbers."""

    text: str
    """The question, without any options."""
    answer: str
    """Written as the bank writes its own, with the same unit or in the same form."""
    solution: str
    """A few lines of working, which end in the answer."""
    slips: tuple[str, ...] = ()
    """The answers that likely mistakes lead to, the likeliest first, written as `answer` is.

    None is right, and no two mean the same. They are needed only where the bank question has options.
    """


class Exercise(Protocol):
    """A bank question that is understood well enough to be asked with other numbers."""

    def draw(self, rng: Random, difficulty: str) -> Version | None:
        """Make an easy, medium or hard version, or return None if no sound one turns up in a bounded number of tries.

        A medium version has numbers of the original's size, an easy one smaller or rounder, and a hard one larger or
        less round. All the randomness comes from `rng`.
        """
