"""The verifier's settings. They load without torch, so that they can be checked before any work starts."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from pipeline_lib.core.settings import Settings


class VerifierSettings(Settings):
    """The `verifier` section. The paper's verifier has no `kernel` and some `epochs`."""

    model: str
    """The sentence encoder: a Hub name, a folder, or `tiny`."""
    kernel: bool
    epochs: NonNegativeInt
    """The length of contrastive training, which the remaining settings are for. At 0 the encoder stays frozen."""
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    """The learning rate of the concepts' vectors."""
    encoder_learning_rate: PositiveFloat
    trained_layers: NonNegativeInt
    """How many of the encoder's top layers are trained."""
    temperature: PositiveFloat


class Comparison(Settings):
    """A course's entry under `compare_verifier`: the modules to score the verifier on, and how many splits."""

    modules: list[str] | PositiveInt | None
    """The modules' names, a number for that many of the largest, or None for the whole course."""
    splits: PositiveInt
