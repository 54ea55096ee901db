"""Fit one tracer to each module of a course, as the `trace` and `markers` stages both do."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from pipeline_lib.concepts.graph import graph_of_module
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import read_table, write_folder
from pipeline_lib.course.tables import Course
from pipeline_lib.project.paths import made
from pipeline_lib.project.project import Project
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tracers.registry import fit_tracer, save_tracer


class FittedModule(NamedTuple):
    """A module, with the graph of its training students and the tracer that was fitted to them."""

    module: Course
    graph: pl.DataFrame
    tracer: Tracer


def module_checkpoints(project: Project, stage: str, course: str, tracer: str) -> AbstractContextManager[Path]:
    """Open the stage's folder of checkpoints, which is named after everything that `fit_module_tracers` reads."""
    paths = project.course_paths(course)
    job = (tracer, project.param("tracers", tracer))
    inputs = [*paths.module_tables().values(), paths.module_graphs, project.paths.tracer_code(tracer)]
    return project.checkpoints(stage, job, *inputs)


def fit_module_tracers(
    project: Project, course: str, tracer: str, destination: Path, work: Path
) -> dict[str, FittedModule]:
    """Fit the named tracer to each module's training students, and return the fits by the module's name.

    The fits are saved in `destination`, each in a subfolder that has its module's number.
    Every leaf of a module's tree is a candidate for practice, even one that has no question.
    """
    paths = project.course_paths(course)
    settings = project.param("tracers", tracer)
    module_paths = paths.module_tables()
    graphs = read_table(made(paths.module_graphs))

    fits = {}
    with write_folder(destination, "tracers", names=list(module_paths)) as folder:
        for name, module_path in module_paths.items():
            number = module_path.name
            module = Course.load(module_path)
            tree = Tree(module.concepts)
            leaves = tree.ids[tree.leaves]
            graph = graph_of_module(graphs, name)
            fitted = fit_tracer(
                tracer, module.train, settings, project.seed, work / number, candidates=leaves, graph=graph
            )
            save_tracer(fitted, folder / number)
            fits[name] = FittedModule(module, graph, fitted)
    return fits
