"""Fit, save and load tracers by name.

A tracer's module is imported only when that tracer is asked for, so using one doesn't load another's libraries.
"""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import safetensors.numpy
from safetensors import SafetensorError

from pipeline_lib.concepts.prune import drop_empty
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import FORMAT_VERSION, open_folder, read_table, write_folder, write_table
from pipeline_lib.core.messages import UserError, some
from pipeline_lib.course.tables import Course, conform
from pipeline_lib.questions.lookup import content_ids
from pipeline_lib.tracers.log import CATALOGUE_QUESTIONS, Catalogue
from pipeline_lib.tracers.protocol import Tracer, Training, Weights

TRACERS = {
    "kt2": "kt2.model.KT2",
    "dckt": "neural.dckt.DCKT",
    "bkt": "bkt.model.BKT",
    "dkt": "neural.dkt.DKT",
    "dkvmn": "neural.dkvmn.DKVMN",
    "sakt": "neural.sakt.SAKT",
    "ckt": "neural.ckt.CKT",
    "akt": "neural.akt.AKT",
    "blend": "blend.model.Blend",
}
"""Each tracer's class, by its dotted name within `pipeline_lib.tracers`."""

_FOLDER_KIND = "tracer"
_CONCEPTS_FILE = "concepts.parquet"
_QUESTIONS_FILE = "questions.parquet"
_WEIGHTS_FILE = "weights.safetensors"


def tracer_module(name: str) -> str:
    """Return the dotted name of the module that defines a tracer, without importing it."""
    if name not in TRACERS:
        raise UserError(f"There is no tracer {name!r}. The tracers are {some(TRACERS, len(TRACERS))}.")
    module, _, _ = TRACERS[name].rpartition(".")
    return f"pipeline_lib.tracers.{module}"


def tracer_kind(name: str) -> type[Tracer]:
    """Import and return a tracer's class."""
    module = import_module(tracer_module(name))
    kind: type[Tracer] = getattr(module, _class_name(name))
    return kind


def _class_name(name: str) -> str:
    _, _, class_name = TRACERS[name].rpartition(".")
    return class_name


def _registered_name(tracer: Tracer) -> str:
    """Return the name under which `TRACERS` lists this tracer's class."""
    class_name = type(tracer).__name__
    for name in TRACERS:
        if _class_name(name) == class_name:
            return name
    raise UserError(f"{class_name} is not listed in TRACERS, so it could not be loaded again. List it there first.")


def fit_tracer(
    name: str,
    course: Course,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    work: Path | None = None,
    candidates: pl.Series | None = None,
    graph: pl.DataFrame | None = None,
) -> Tracer:
    """Fit a tracer to every student of `course`. To hold some out, pass `course.train`.

    `settings` are changes to the tracer's defaults, and `work` is a folder for checkpoints.
    `candidates` are the ids of the concepts that may be practised; by default, the leaves that have questions.
    `graph` is the transition graph of these same students. Without it, a tracer that needs one counts its own.
    """
    kind = tracer_kind(name)
    parsed_settings = kind.settings_kind.parse(settings or {}, f"the settings of {name}")
    if course.responses.is_empty():
        raise UserError("There are no training answers to fit a tracer to. Choose a larger module.")
    catalogue = _catalogue_of(course, candidates)
    log = catalogue.encode(course.responses).log
    weights = kind.learn(Training(course, catalogue, log, seed, work, graph), parsed_settings)
    return kind(catalogue, parsed_settings, weights)


def _catalogue_of(course: Course, candidates: pl.Series | None) -> Catalogue:
    tree = Tree(course.concepts)
    if candidates is None:
        tree_with_questions = Tree(drop_empty(course).concepts)
        candidates = tree_with_questions.ids[tree_with_questions.leaves]
    right_answers = course.responses["correct"].to_numpy().sum().item()
    return Catalogue(
        tree=tree,
        questions=course.questions.select(
            "question_id", "concept_id", "difficulty", content_id=content_ids(pl.col("text"))
        ),
        candidates=np.flatnonzero(tree.ids.is_in(candidates.implode())),
        # One more right answer and one more wrong one keep the average, which is used as a prediction, off 0 and 1.
        average=(right_answers + 1) / (course.responses.height + 2),
        synthetic=course.synthetic,
    )


def save_tracer(tracer: Tracer, path: Path) -> None:
    """Write a tracer as a folder. It holds no student's id, nor anything that an id could be checked against."""
    catalogue = tracer.catalogue
    facts = {
        "model": _registered_name(tracer),
        "settings": tracer.settings.model_dump(),
        "average": catalogue.average,
        "synthetic": catalogue.synthetic,
    }
    is_candidate = np.isin(np.arange(len(tracer.tree)), tracer.candidates)
    with write_folder(path, _FOLDER_KIND, **facts) as folder:
        write_table(folder / _CONCEPTS_FILE, tracer.tree.concepts.with_columns(candidate=is_candidate))
        write_table(folder / _QUESTIONS_FILE, catalogue.questions)
        _write_weights(folder, tracer.weights)


def load_tracer(path: Path) -> Tracer:
    """Read a folder that `save_tracer` wrote, in any released format, and refuse one that has been damaged.

    Format version 1 also holds `students.parquet`, with digests of the training students' ids. It is not read.
    That version's questions have no `content_id`, so they are found by their ids alone.
    """
    facts = open_folder(path, _FOLDER_KIND)
    kind = tracer_kind(facts["model"])
    tree = Tree(read_table(path / _CONCEPTS_FILE))
    catalogue = Catalogue(
        tree=tree,
        questions=conform(read_table(path / _QUESTIONS_FILE), CATALOGUE_QUESTIONS),
        candidates=np.flatnonzero(tree.concepts["candidate"]),
        average=facts["average"],
        synthetic=facts["synthetic"],
    )
    settings = kind.settings_kind.parse(facts["settings"], str(path))
    return kind(catalogue, settings, _read_weights(path))


def _write_weights(folder: Path, weights: Weights) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in weights.items()}
    content = safetensors.numpy.save(contiguous, metadata={"format_version": str(FORMAT_VERSION)})
    (folder / _WEIGHTS_FILE).write_bytes(content)


def _read_weights(folder: Path) -> Weights:
    """Return a saved tracer's arrays, each copied so that it owns its memory and can be written to."""
    try:
        arrays = safetensors.numpy.load((folder / _WEIGHTS_FILE).read_bytes())
    except SafetensorError as error:
        raise UserError(f"The weights in {folder} are damaged ({error}). Fit the model again.") from None
    return {name: array.copy() for name, array in arrays.items()}
