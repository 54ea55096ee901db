"""Find everything that would stop a run, before any training starts.

Torch and transformers are imported only where they are needed, so a project that only fits tracers is checked quickly.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from pipeline_lib.core.hub import TINY, pinned
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.core.settings import Settings
from pipeline_lib.exam.settings import ExamSettings, PolicySettings
from pipeline_lib.generator import needs
from pipeline_lib.generator.needs import GB, Card
from pipeline_lib.generator.server_client import Connection, read_key
from pipeline_lib.generator.settings import (
    BaselineSettings,
    GRPOSettings,
    JudgeSettings,
    PoolSettings,
    SampleSettings,
    SFTSettings,
    TrainingSettings,
)
from pipeline_lib.project.launch import LaunchSettings
from pipeline_lib.project.project import Project
from pipeline_lib.sources.fetch import missing_files
from pipeline_lib.sources.formats import FORMATS, Source
from pipeline_lib.tracers.registry import tracer_kind
from pipeline_lib.verifier.settings import VerifierSettings

S = TypeVar("S", bound=Settings)

_WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json")


def find_gpus() -> list[Card]:
    """Return the GPUs that torch sees on this machine."""
    import torch

    memories = [torch.cuda.get_device_properties(index).total_memory for index in range(torch.cuda.device_count())]
    return [Card(memory, _weight_bytes()) for memory in memories]


def _weight_bytes() -> int:
    from pipeline_lib.core.devices import use_bf16

    return needs.BF16_BYTES if use_bf16() else needs.FLOAT32_BYTES


@cache
def count_parameters(name: str, causal: bool = True) -> int:
    """Count a model's parameters from its configuration alone, which also shows that the model can be had."""
    if name == TINY:
        return 0
    import torch
    from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

    from pipeline_lib.core.models import loading

    model_class = AutoModelForCausalLM if causal else AutoModel
    with loading(name) as (source, options), torch.device("meta"):
        config = AutoConfig.from_pretrained(source, **options)
        return int(model_class.from_config(config).num_parameters())


def _download_size(name: str) -> int:
    """Return the bytes that a language model's weights take in bf16, or 0 if they are on this machine already."""
    from huggingface_hub import try_to_load_from_cache

    source, revision = pinned(name)
    if name == TINY or Path(source).exists():
        return 0
    for file in _WEIGHT_FILES:
        cached_path = try_to_load_from_cache(source, file, revision=revision)
        if isinstance(cached_path, str):
            return 0
    return needs.BF16_BYTES * count_parameters(name)


class Doctor:
    """Checks a project's data, settings, models and hardware, and collects every fault in one visit."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._faults: list[str] = []

    def examine(self) -> None:
        """Say that the project is ready to run, or raise one error that lists all that would stop it."""
        self._check_sources()
        self._check_exam_and_tracers()

        needs_gpu = self._project.param("needs_gpu")
        tutored = self._project.param("tutored")
        gpus = find_gpus() if needs_gpu or tutored else []
        if needs_gpu and not gpus:
            self._faults.append(
                "This preset needs a GPU, and torch sees none. Check `nvidia-smi` and that torch is a CUDA build, "
                "or choose the demo or cpu preset."
            )
        if tutored:
            self._check_training(gpus)
            self._check_sampling()
            self._check_verifier()
            self._check_untrained_models(gpus)

        if self._faults:
            distinct_faults = dict.fromkeys(self._faults)
            raise UserError("\n- ".join(["This run can't start:", *distinct_faults]))
        note("Ready to run.")

    @contextmanager
    def _collecting_faults(self, prefix: str = "") -> Iterator[None]:
        """Record a mistake that ends the block as a fault, and go on after the block."""
        try:
            yield
        except UserError as error:
            self._faults.append(f"{prefix}{error}")

    def _checked_settings(self, kind: type[S], *keys: str) -> S | None:
        """Return a section of `params.yaml`, or record what is wrong with it and return None."""
        with self._collecting_faults():
            return self._project.settings(kind, *keys)
        return None

    def _check_sources(self) -> None:
        for course in self._project.param("courses"):
            source = self._checked_settings(Source, "courses", course, "source")
            if source is None:
                continue
            will_be_fetched = FORMATS[source.format].from_release and not source.path.exists()
            if not will_be_fetched:
                self._faults += missing_files(course, source)

    def _check_exam_and_tracers(self) -> None:
        exam = self._checked_settings(ExamSettings, "exam")
        self._checked_settings(PolicySettings, "policies")
        tracers = {self._project.param("trace", "model"), *self._project.param("evaluate", "compared")}
        if exam is not None:
            tracers.update(exam.markers)
        for tracer in sorted(tracers):
            with self._collecting_faults():
                self._project.settings(tracer_kind(tracer).settings_kind, "tracers", tracer)

    def _check_training(self, gpus: list[Card]) -> None:
        """Check that SFT and GRPO can be launched as they are set, and that the hardware holds them."""
        launch = self._checked_settings(LaunchSettings, "launch")
        sft = self._checked_settings(SFTSettings, "sft")
        grpo = self._checked_settings(GRPOSettings, "grpo")
        if launch is None or sft is None or grpo is None:
            return
        phases = {"sft": sft, "grpo": grpo}

        if gpus and len(gpus) < launch.processes_per_machine:
            self._faults.append(f"`launch.processes_per_machine` is more than this machine's {len(gpus)} GPUs.")
        if grpo.use_vllm and not (gpus and find_spec("vllm")):
            self._faults.append('`grpo.use_vllm` needs a GPU and `pip install "trl[vllm]"`.')
        for name, phase in phases.items():
            with self._collecting_faults(prefix=f"In `{name}`: "):
                phase.batching(launch.processes)
        with self._collecting_faults():
            parameters = count_parameters(self._project.param("language_model"))
            self._check_training_memory(parameters, phases, launch, gpus)
            self._check_training_disk(parameters, [sft, grpo], gpus)

    def _check_training_memory(
        self, parameters: int, phases: dict[str, TrainingSettings], launch: LaunchSettings, gpus: list[Card]
    ) -> None:
        shards = launch.processes if launch.fsdp else 1
        advice = "Set its `lora_rank`, set `launch.fsdp` with more GPUs, or choose a smaller model."
        for card in set(gpus[: launch.processes_per_machine]):
            for name, phase in phases.items():
                self._check_memory(f"`{name}`", needs.training_memory(parameters, phase, shards, card), card, advice)

    def _check_training_disk(self, parameters: int, phases: list[TrainingSettings], gpus: list[Card]) -> None:
        courses = [self._project.course_paths(course) for course in self._project.param("tutored")]
        models_left = [model for paths in courses for model in (paths.sft, paths.grpo) if not model.exists()]
        weight_bytes = gpus[0].weight_bytes if gpus else _weight_bytes()
        needed = needs.training_disk(parameters, phases, len(models_left), weight_bytes)
        self._check_disk("The trained models", needed, self._project.paths.data)

    def _check_sampling(self) -> None:
        self._checked_settings(SampleSettings, "sample")
        pool = self._checked_settings(PoolSettings, "pool")
        if pool is None or pool.server is None:
            return
        with self._collecting_faults():
            read_key(pool.server)  # The server can't be up before its model is trained, but its key can be set.
        if pool.server.model and len(self._project.param("tutored")) > 1:
            self._faults.append("`pool.server.model` would write for every course. Serve each under its folder.")

    def _check_verifier(self) -> None:
        verifier = self._checked_settings(VerifierSettings, "verifier")
        if verifier is not None:
            with self._collecting_faults():
                count_parameters(verifier.model, causal=False)

    def _check_untrained_models(self, gpus: list[Card]) -> None:
        """Check the models that run as they come: the baselines, the judge, and the base model itself."""
        from huggingface_hub.constants import HF_HUB_CACHE

        base_model = self._project.param("language_model")
        baselines = [
            self._checked_settings(BaselineSettings, "baselines", name) for name in self._project.param("baselines")
        ]
        judge = self._checked_settings(JudgeSettings, "judge")
        uses = [(use.model or base_model, use.server) for use in (*baselines, judge) if use is not None]
        uses.append((base_model, None))

        download_sizes = {}
        for model, server in uses:
            with self._collecting_faults():
                parameters = count_parameters(model)  # A served model must be at hand too, for its tokenizer.
                if server is None:
                    self._check_running_memory(model, parameters, gpus)
                    download_sizes[model] = _download_size(model)
                else:
                    Connection(server).request("models")
        self._check_disk("The models' downloads", sum(download_sizes.values()), Path(HF_HUB_CACHE))

    def _check_running_memory(self, model: str, parameters: int, gpus: list[Card]) -> None:
        """Check a model against all the GPUs together, since one that only runs is spread over them."""
        if not gpus:
            return
        together = Card(memory=sum(card.memory for card in gpus), weight_bytes=gpus[0].weight_bytes)
        self._check_memory(model, needs.running_memory(parameters, together), together, "Put it behind a `server`.")

    def _check_memory(self, what: str, needed: float, card: Card, advice: str) -> None:
        if needed > card.memory:
            self._faults.append(
                f"{what} needs at least {needed / GB:.0f} GB of GPU memory, and has {card.memory / GB:.0f}. {advice}"
            )

    def _check_disk(self, what: str, needed: float, place: Path) -> None:
        """Check the free space at `place`, or at its nearest parent if it doesn't exist yet."""
        place = place.resolve()
        existing = next(folder for folder in (place, *place.parents) if folder.exists())
        free = shutil.disk_usage(existing).free
        if needed > free:
            self._faults.append(
                f"{what} need at least {needed / GB:.0f} GB of disk, and {existing} has {free / GB:.0f} free."
            )
