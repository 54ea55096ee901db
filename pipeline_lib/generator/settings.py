"""The generator's settings. They load without torch, so that they can be checked before any work starts."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, HttpUrl, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from pipeline_lib.core.messages import UserError
from pipeline_lib.core.settings import Settings


class Batching(NamedTuple):
    """How one process makes up its share of a step."""

    batch_size: int
    accumulation_steps: int


class TrainingSettings(Settings):
    """What SFT and GRPO both have. A setting that TRL's configuration also has means the same as it does there."""

    lora_rank: PositiveInt | None
    """None trains all weights, with no adapter."""
    learning_rate: PositiveFloat
    effective_batch_size: PositiveInt
    """A step's size over all processes: in prompts for SFT, and in samples for GRPO."""
    per_device_train_batch_size: PositiveInt
    """The most that a device takes at once. It changes memory and speed, but not the size of a step."""
    num_train_epochs: PositiveFloat
    save_steps: PositiveInt

    @property
    def trains_all_weights(self) -> bool:
        return self.lora_rank is None

    def batching(self, processes: int) -> Batching:
        """Return the largest batch that a device may take, and the accumulation that makes up the effective batch."""
        per_process, left_over = divmod(self.effective_batch_size, processes)
        batch_size = min(self.per_device_train_batch_size, per_process)
        if left_over or per_process % batch_size:
            raise UserError(
                f"An effective_batch_size of {self.effective_batch_size} doesn't divide among {processes} processes "
                f"with a per_device_train_batch_size of {self.per_device_train_batch_size}. Change one of the three."
            )
        return Batching(batch_size, accumulation_steps=per_process // batch_size)


class SFTSettings(TrainingSettings):
    """The `sft` section."""

    max_length: PositiveInt
    """The most tokens in a prompt and one question. A longer question is left out."""
    questions_per_prompt: PositiveInt
    """The most questions of a concept that share one copy of its prompt."""


class GRPOSettings(TrainingSettings):
    """The `grpo` section."""

    max_steps: PositiveInt | None
    """None takes as many steps as the epochs do."""
    num_generations: int = Field(ge=2)
    """The size of a group: the samples of one prompt, whose rewards are compared."""
    max_completion_length: PositiveInt
    temperature: PositiveFloat
    beta: NonNegativeFloat
    """The weight of the KL term."""
    entropy_coef: NonNegativeFloat
    scale_rewards: Literal["group", "batch", "none"] = "group"
    gate_weight: float = Field(0, ge=0, le=1)
    """The share of its reward that an off-concept question loses. The paper's is 0."""
    use_vllm: bool
    vllm_mode: Literal["colocate", "server"] = "colocate"
    vllm_gpu_memory_utilization: float = Field(0.3, gt=0, lt=1)
    vllm_max_model_length: PositiveInt = 5120

    @property
    def prompts_per_step(self) -> int:
        return self.effective_batch_size // self.num_generations

    @model_validator(mode="after")
    def _has_whole_groups(self) -> Self:
        if self.effective_batch_size % self.num_generations:
            raise ValueError("num_generations must divide effective_batch_size")
        return self


class ServerSettings(Settings):
    """How to reach an OpenAI-compatible server."""

    url: HttpUrl
    model: str | None = None
    """The model's name on the server, where that is not its name here."""
    key_variable: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The environment variable that holds the server's key."""
    concurrency: PositiveInt = 16
    timeout: PositiveFloat = 300
    """In seconds, for each try of a request."""
    retries: NonNegativeInt = 4

    @property
    def base_url(self) -> str:
        return str(self.url).rstrip("/")

    @model_validator(mode="after")
    def _holds_no_secret(self) -> Self:
        if self.url.username or self.url.password or self.url.query:
            raise ValueError("params.yaml is committed, so keep keys out of `url`; name one with `key_variable`")
        return self


class Sampling(Settings):
    """How a model's text is drawn. A temperature of 0 always takes the likeliest token."""

    batch_size: PositiveInt
    max_new_tokens: PositiveInt
    temperature: NonNegativeFloat
    top_p: float = Field(gt=0, le=1)


class SampleSettings(Sampling):
    """The `sample` section, which holds for the trained model and the baselines alike."""

    per_concept: PositiveInt
    """The samples of each concept in one round."""


class PoolSettings(Settings):
    """The `pool` section. The trained model goes on with a concept until enough pass the gates or too many fail."""

    wanted_per_concept: NonNegativeInt
    most_per_concept: PositiveInt
    server: ServerSettings | None


class BaselineSettings(Settings):
    """An entry under `baselines`: another model whose questions the exam compares with the trained one's."""

    model: str | None = None
    """None is the project's `language_model`, untrained."""
    choosing_histories: NonNegativeInt | None = None
    """For how many of the exam's histories the model also chooses the concept. None is all of them."""
    choosing_rounds: PositiveInt | None = None
    """For how many rounds it chooses. None is as many as the exam has."""
    server: ServerSettings | None = None


class JudgeSettings(Settings):
    """The `judge` section."""

    model: str
    questions: PositiveInt
    """How many questions are rated for each writer and module."""
    batch_size: PositiveInt
    server: ServerSettings | None
