"""The generator's settings. They load without torch, so that they can be checked before any work starts."""

from typing import Literal, Self

from pydantic import Field, HttpUrl, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from pipeline_lib.core.messages import UserError
from pipeline_lib.core.settings import Settings


class TrainingSettings(Settings):
    """Keys that the trainer's configuration has go to it under the same name."""

    lora_rank: PositiveInt | None
    learning_rate: PositiveFloat
    effective_batch_size: PositiveInt
    per_device_train_batch_size: PositiveInt
    num_train_epochs: PositiveFloat
    save_steps: PositiveInt

    def batching(self, processes: int) -> dict[str, int]:
        """The largest batch a device may take, and the accumulation, that make up the effective batch."""
        share, left = divmod(self.effective_batch_size, processes)
        batch = min(self.per_device_train_batch_size, share)
        if left or share % batch:
            raise UserError(
                f"An effective_batch_size of {self.effective_batch_size} doesn't divide among {processes} processes "
                f"with a per_device_train_batch_size of {self.per_device_train_batch_size}. Change one of the three."
            )
        return {"per_device_train_batch_size": batch, "gradient_accumulation_steps": share // batch}


class SFTSettings(TrainingSettings):
    max_length: PositiveInt
    questions_per_prompt: PositiveInt


class GRPOSettings(TrainingSettings):
    max_steps: PositiveInt | None
    num_generations: int = Field(ge=2)
    max_completion_length: PositiveInt
    temperature: PositiveFloat
    beta: NonNegativeFloat
    entropy_coef: NonNegativeFloat
    scale_rewards: Literal["group", "batch", "none"] = "group"
    gate_weight: float = Field(0, ge=0, le=1)
    use_vllm: bool
    vllm_mode: Literal["colocate", "server"] = "colocate"
    vllm_gpu_memory_utilization: float = Field(0.3, gt=0, lt=1)
    vllm_max_model_length: PositiveInt = 5120

    @model_validator(mode="after")
    def _whole_groups(self) -> Self:
        if self.effective_batch_size % self.num_generations:
            raise ValueError("num_generations must divide effective_batch_size")
        return self


class ServerSettings(Settings):
    url: HttpUrl
    model: str | None = None
    key_variable: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    concurrency: PositiveInt = 16
    timeout: PositiveFloat = 300
    retries: NonNegativeInt = 4

    @model_validator(mode="after")
    def _no_secret(self) -> Self:
        if self.url.username or self.url.password or self.url.query:
            raise ValueError("params.yaml is committed, so keep keys out of `url`; name one with `key_variable`")
        return self


class Sampling(Settings):
    batch_size: PositiveInt
    max_new_tokens: PositiveInt
    temperature: NonNegativeFloat
    top_p: float = Field(gt=0, le=1)


class SampleSettings(Sampling):
    per_concept: PositiveInt


class PoolSettings(Settings):
    wanted_per_concept: NonNegativeInt
    most_per_concept: PositiveInt
    server: ServerSettings | None


class BaselineSettings(Settings):
    model: str | None = None
    choosing_histories: NonNegativeInt | None = None
    choosing_rounds: PositiveInt | None = None
    server: ServerSettings | None = None


class JudgeSettings(Settings):
    model: str
    questions: PositiveInt
    batch_size: PositiveInt
    server: ServerSettings | None
