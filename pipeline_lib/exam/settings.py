"""The exam's settings. They import nothing heavy, so that they can be checked before any work starts."""

from pydantic import Field, PositiveInt

from pipeline_lib.core.settings import Settings


class ExamSettings(Settings):
    """The `exam` section of `params.yaml`."""

    questions: PositiveInt
    """How many concepts are drawn for the exam, with replacement."""
    rounds: PositiveInt
    """The rounds of practice after which methods are compared."""
    other_rounds: list[PositiveInt]
    """Other numbers of rounds after which the score is reported."""
    history_lengths: list[PositiveInt] = Field(min_length=1)
    """A test student's first n answers are one history, for each n here that they reach."""
    markers: list[str]
    """The other tracers that also mark the exam."""

    @property
    def all_rounds(self) -> list[int]:
        return sorted({self.rounds, *self.other_rounds})


class PolicySettings(Settings):
    """The `policies` section of `params.yaml`."""

    histories: PositiveInt
    """The most histories to simulate in each module."""
    sheet: PositiveInt
    """How many questions the tutor sets before it sees how they went."""
