"""The verifier's settings, which load without torch."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from pipeline_lib.core.settings import Settings


class VerifierSettings(Settings):
    model: str
    kernel: bool
    epochs: NonNegativeInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    encoder_learning_rate: PositiveFloat
    trained_layers: NonNegativeInt
    temperature: PositiveFloat


class Comparison(Settings):
    modules: list[str] | PositiveInt | None
    splits: PositiveInt
