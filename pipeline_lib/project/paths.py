"""Where a project keeps each artifact. `dvc.yaml` names the same paths."""

from pathlib import Path

from pipeline_lib.core.artifacts import read_manifest
from pipeline_lib.core.messages import UserError

PARAMS = Path("params.yaml")
PRESETS = Path("presets")
WORK = Path(".work")
"""For checkpoints and other scratch files. Neither git nor DVC tracks it."""


def made(path: Path) -> Path:
    """Return the path of an artifact, or say how to make it if it isn't there."""
    if not path.exists():
        raise UserError(f"{path} is not there yet. Run `dvc repro` first.")
    return path


def module_folders(folder: Path, kind: str) -> dict[str, Path]:
    """Map each module's name to its subfolder. Subfolders are numbered, as a name may be any text."""
    names = read_manifest(made(folder), kind)["names"]
    return {name: folder / str(number) for number, name in enumerate(names, 1)}


class PresetPaths:
    """The artifacts of one preset that belong to no single course."""

    def __init__(self, root: Path, preset: str) -> None:
        self.data = root / "data" / preset
        self.metrics = root / "metrics" / preset
        self.checked = self.data / "checked.json"
        self.display_names = self.data / "names.parquet"
        self._code = self.data / "code.checksums"  # No course's folder has this name, as theirs have no dots.
        self.tracer_comparison = self.metrics / "tracers.md"
        self.report = root / "data" / f"{preset}.html"

    def stage_code(self, stage: str) -> Path:
        """The checksums of the source files that a stage imports. The stage depends on this file."""
        return self._code / "stages" / f"{stage}.json"

    def tracer_code(self, tracer: str) -> Path:
        """The checksums of one tracer's source files. A stage that uses the tracer depends on this file."""
        return self._code / "tracers" / f"{tracer}.json"


class CoursePaths:
    """The artifacts of one course under one preset, in the order in which the stages make them."""

    def __init__(self, preset: PresetPaths, course: str) -> None:
        self.data = preset.data / course
        self._metrics = preset.metrics / course
        self._evaluation = preset.data / "evaluation" / course

        self.read = self.data / "read"
        self.questions_as_read = self.read / "questions.parquet"
        self.tree = self.data / "tree"
        self.editable_tree = self.data / "concepts.csv"
        self.graph = self.data / "graph.parquet"
        self.modules = self.data / "modules"
        self.module_graphs = self.data / "module_graphs.parquet"
        self.tracers = self.data / "tracers"
        self.markers = self.data / "markers"
        self.marker_list = self.markers / "list.json"
        self.variants = self.data / "variants"
        self.bank = self.data / "bank"
        self.bank_concepts = self.bank / "concepts.parquet"
        self.bank_questions = self.bank / "questions.parquet"
        self.verifier = self.data / "verifier"
        self.judged_bank = self.data / "judged_bank.parquet"
        self.states = self.data / "states.parquet"
        self.sft = self.data / "sft"
        self.grpo = self.data / "grpo"
        self.pool = self.data / "pool.parquet"
        self.audited = self.data / "audited.parquet"
        self.served = self.data / "served.parquet"

    def module_tables(self) -> dict[str, Path]:
        """Each module's `Course`, by the module's name."""
        return module_folders(self.modules, "modules")

    def module_tracers(self) -> dict[str, Path]:
        """Each module's tracer, which chooses its concepts, by the module's name."""
        return module_folders(self.tracers, "tracers")

    def module_markers(self, tracer: str) -> dict[str, Path]:
        """Each module's fit of one of the tracers that also mark the exam, by the module's name."""
        return module_folders(self.markers / tracer, "tracers")

    def writer_pool(self, writer: str) -> Path:
        """The samples of a baseline, of the model before GRPO, which is called "sft", or of "variants"."""
        return self.data / "writers" / f"{writer}.parquet"

    def evaluation(self, name: str) -> Path:
        """An evaluation's details. They include clock times, and so are kept apart from the metrics."""
        return self._evaluation / f"{name}.json"

    def metrics(self, name: str) -> Path:
        return self._metrics / f"{name}.json"

    def plot(self, name: str) -> Path:
        return self._metrics / "plots" / f"{name}.json"
