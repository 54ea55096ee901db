"""Find everything that would stop a run, before any training starts."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pipeline_lib.cli.launch import LaunchSettings
from pipeline_lib.cli.project import Project
from pipeline_lib.core.hub import TINY, pinned
from pipeline_lib.core.messages import UserError, note
from pipeline_lib.exam.policies import PolicySettings
from pipeline_lib.exam.sitting import ExamSettings
from pipeline_lib.generator import needs
from pipeline_lib.generator import settings as writing
from pipeline_lib.generator.server import Connection
from pipeline_lib.sources.fetch import missing_files
from pipeline_lib.sources.formats import FORMATS, Source
from pipeline_lib.tracers.registry import tracer_kind
from pipeline_lib.verifier.settings import VerifierSettings


def cards() -> list[needs.Card]:
    import torch

    found = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return [needs.Card(card.total_memory, _weight_bytes()) for card in found]


def _weight_bytes() -> int:
    from pipeline_lib.core.devices import use_bf16

    return 2 if use_bf16() else 4


@cache
def parameters(name: str, causal: bool = True) -> int:
    """From the model's configuration alone, which also shows that it can be had."""
    if name == TINY:
        return 0
    import torch
    from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

    from pipeline_lib.core.models import loading

    with loading(name) as (source, options), torch.device("meta"):
        kind = AutoModelForCausalLM if causal else AutoModel
        return int(kind.from_config(AutoConfig.from_pretrained(source, **options)).num_parameters())


def _downloaded(name: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    source, revision = pinned(name)
    files = ("model.safetensors", "model.safetensors.index.json")
    return Path(source).exists() or any(
        isinstance(try_to_load_from_cache(source, f, None, revision), str) for f in files
    )


class Doctor:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.faults: list[str] = []

    @contextmanager
    def _trying(self) -> Iterator[None]:
        """Note a fault and go on, so that one visit finds them all."""
        try:
            yield
        except UserError as error:
            self.faults.append(str(error))

    def _settings(self, kind: Any, *keys: str) -> Any:
        with self._trying():
            return self.project.settings(kind, *keys)

    def examine(self) -> None:
        project = self.project
        for name in project.param("courses"):
            source = self._settings(Source, "courses", name, "source")
            if source and (source.path.exists() or not FORMATS[source.format].from_release):
                self.faults += missing_files(name, source)
        exam, _ = self._settings(ExamSettings, "exam"), self._settings(PolicySettings, "policies")
        named = {
            project.param("trace", "model"),
            *project.param("evaluate", "compared"),
            *(exam.markers if exam else ()),
        }
        for name in sorted(named):
            with self._trying():
                project.settings(tracer_kind(name).settings_kind, "tracers", name)
        gpus = cards() if project.param("needs_gpu") or project.param("tutored") else []
        if project.param("needs_gpu") and not gpus:
            self.faults.append(
                "This preset needs a GPU, and torch sees none. Check `nvidia-smi` and that torch is a CUDA build, "
                "or choose the demo or cpu preset."
            )
        if project.param("tutored"):
            self._training(gpus)
            self._running(gpus)
        if self.faults:
            raise UserError("\n- ".join(["This run can't start:", *dict.fromkeys(self.faults)]))
        note("Ready to run.")

    def _fits(self, what: str, needed: float, card: needs.Card, advice: str) -> None:
        if needed > card.memory:
            sizes = f"{needed / needs.GB:.0f} GB of GPU memory, and has {card.memory / needs.GB:.0f}"
            self.faults.append(f"{what} needs at least {sizes}. {advice}")

    def _room(self, what: str, needed: float, place: Path) -> None:
        place = next(folder for folder in (place.resolve(), *place.resolve().parents) if folder.exists())
        if needed > (free := shutil.disk_usage(place).free):
            self.faults.append(
                f"{what} need at least {needed / needs.GB:.0f} GB of disk, and {place} has {free / needs.GB:.0f} free."
            )

    def _training(self, gpus: list[needs.Card]) -> None:
        project, launch = self.project, self._settings(LaunchSettings, "launch")
        phases = {
            "sft": self._settings(writing.SFTSettings, "sft"),
            "grpo": self._settings(writing.GRPOSettings, "grpo"),
        }
        if not (launch and all(phases.values())):
            return
        if 0 < len(gpus) < launch.processes_per_machine:
            self.faults.append(f"`launch.processes_per_machine` is more than this machine's {len(gpus)} GPUs.")
        if phases["grpo"].use_vllm and not (gpus and find_spec("vllm")):
            self.faults.append('`grpo.use_vllm` needs a GPU and `pip install "trl[vllm]"`.')
        for name, phase in phases.items():
            try:
                phase.batching(launch.processes)
            except UserError as error:
                self.faults.append(f"In `{name}`: {error}")
        with self._trying():
            size, shards = parameters(project.param("language_model")), launch.processes if launch.fsdp else 1
            for card in set(gpus[: launch.processes_per_machine]):
                for name, phase in phases.items():
                    advice = "Set its `lora_rank`, set `launch.fsdp` with more GPUs, or choose a smaller model."
                    self._fits(f"`{name}`", needs.training_memory(size, phase, shards, card), card, advice)
            left = sum(not (project.data / c / name).exists() for c in project.param("tutored") for name in phases)
            needed = needs.disk(size, list(phases.values()), left, gpus[0].weight_bytes if gpus else _weight_bytes())
            self._room("The trained models", needed, project.data)

    def _running(self, gpus: list[needs.Card]) -> None:
        from huggingface_hub.constants import HF_HUB_CACHE

        project, base = self.project, self.project.param("language_model")
        self._settings(writing.SampleSettings, "sample")
        if (pool := self._settings(writing.PoolSettings, "pool")) and pool.server:
            with self._trying():
                Connection(pool.server)  # Its model isn't trained yet, but its key can be checked.
            if pool.server.model and len(project.param("tutored")) > 1:
                self.faults.append("`pool.server.model` would write for every course. Serve each under its folder.")
        if verifier := self._settings(VerifierSettings, "verifier"):
            with self._trying():
                parameters(verifier.model, causal=False)
        users = [self._settings(writing.BaselineSettings, "baselines", name) for name in project.param("baselines")]
        users += [self._settings(writing.JudgeSettings, "judge"), writing.BaselineSettings()]
        downloads = {}
        for user in filter(None, users):
            with self._trying():
                size = parameters(name := user.model or base)
                if user.server:
                    Connection(user.server).ask("models")
                    continue
                if gpus:
                    together = gpus[0]._replace(memory=sum(card.memory for card in gpus))
                    self._fits(name, needs.running_memory(size, together), together, "Put it behind a `server`.")
                downloads[name] = 2 * size if size and not _downloaded(name) else 0
        self._room("The models' downloads", sum(downloads.values()), Path(HF_HUB_CACHE))
