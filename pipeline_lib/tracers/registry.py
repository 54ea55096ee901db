"""Tracers by name: fit one, save it, load it. Each is imported only when it is asked for."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
from safetensors import SafetensorError
from safetensors.numpy import load, save

from pipeline_lib.concepts.prune import drop_empty
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import FORMAT_VERSION, read_manifest, read_table, write_folder, write_table
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.course.splits import digests
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.log import Catalogue
from pipeline_lib.tracers.protocol import Tracer, Training

TRACERS = {
    "kt2": "kt2.model.KT2",
    "dckt": "neural.dckt.DCKT",
    "bkt": "bkt.model.BKT",
    "dkt": "neural.baselines.DKT",
    "dkvmn": "neural.baselines.DKVMN",
    "sakt": "neural.baselines.SAKT",
    "ckt": "neural.baselines.CKT",
    "akt": "neural.baselines.AKT",
    "blend": "blend.model.Blend",
}


def tracer_kind(name: str) -> type[Tracer]:
    if name not in TRACERS:
        raise UserError(f"There is no tracer {name!r}. The tracers are {some(TRACERS, len(TRACERS))}.")
    module, _, kind = TRACERS[name].rpartition(".")
    found: type[Tracer] = getattr(import_module(f"pipeline_lib.tracers.{module}"), kind)
    return found


def fit_tracer(
    name: str,
    course: Course,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    work: Path | None = None,
    candidates: pl.Series | None = None,
) -> Tracer:
    """Fit to every student of `course`. `candidates` are concept ids; by default, the leaves that have questions."""
    kind = tracer_kind(name)
    chosen = kind.settings_kind.parse(settings or {}, f"the settings of {name}")
    if course.responses.is_empty():
        raise UserError("There are no training answers to fit a tracer to. Choose a larger module.")
    tree = Tree(course.concepts)
    if candidates is None:
        asked = Tree(drop_empty(course).concepts)
        candidates = asked.ids[asked.leaves]
    catalogue = Catalogue(
        tree,
        course.questions.select("question_id", "concept_id", "difficulty"),
        np.flatnonzero(tree.ids.is_in(candidates.implode())),
        (course.responses["correct"].to_numpy().sum().item() + 1) / (course.responses.height + 2),
        course.synthetic,
        digests(course.students["student_id"], 0).sort(),
    )
    training = Training(course, catalogue, catalogue.encode(course.responses).log, seed, work)
    return kind(catalogue, chosen, kind.learn(training, chosen))


def save_tracer(tracer: Tracer, path: Path) -> None:
    catalogue = tracer.catalogue
    facts = {
        "model": next(name for name, kind in TRACERS.items() if kind.endswith(f".{type(tracer).__name__}")),
        "settings": tracer.settings.model_dump(),
        "average": catalogue.average,
        "synthetic": catalogue.synthetic,
    }
    concepts = tracer.tree.concepts.with_columns(candidate=np.isin(np.arange(len(tracer.tree)), tracer.candidates))
    weights = {name: np.ascontiguousarray(array) for name, array in tracer.weights.items()}
    with write_folder(path, "tracer", **facts) as folder:
        write_table(folder / "concepts.parquet", concepts)
        write_table(folder / "questions.parquet", catalogue.questions)
        write_table(folder / "students.parquet", catalogue.students.to_frame("digest"))
        (folder / "weights.safetensors").write_bytes(save(weights, {"format_version": str(FORMAT_VERSION)}))


def load_tracer(path: Path) -> Tracer:
    facts = read_manifest(path, "tracer")
    kind, tree = tracer_kind(facts["model"]), Tree(read_table(path / "concepts.parquet"))
    questions, candidates = read_table(path / "questions.parquet"), np.flatnonzero(tree.concepts["candidate"])
    try:
        weights = {name: array.copy() for name, array in load((path / "weights.safetensors").read_bytes()).items()}
    except SafetensorError as error:
        raise UserError(f"The weights in {path} are damaged ({error}). Fit the model again.") from None
    students = read_table(path / "students.parquet").to_series()
    catalogue = Catalogue(tree, questions, candidates, facts["average"], facts["synthetic"], students)
    return kind(catalogue, kind.settings_kind.parse(facts["settings"], str(path)), weights)
