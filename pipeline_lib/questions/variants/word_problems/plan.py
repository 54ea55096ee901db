"""What is known of how a word problem is solved."""

from typing import NamedTuple

from pipeline_lib.questions.variants.word_problems.formulas import Formula


class Plan(NamedTuple):
    formula: Formula
    """The formula that is shown as the working."""
    rearrangements: tuple[Formula, ...] = ()
    """The same formula worked in another order. A student may take any, so all have to keep tidy steps."""
    agreements: tuple[tuple[Formula, Formula], ...] = ()
    """Pairs that are equal with the bank's numbers and can't be told apart, so new numbers have to keep them equal."""
    derived: tuple[tuple[int, Formula], ...] = ()
    """Numbers of the story that follow from earlier ones, as a sequence's later terms do, by their slots."""
    held: frozenset[int] = frozenset()
    """The slots of numbers that the working needs to stay as they are."""
