"""Gather a reproduced project's figures and tables into its report."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from pipeline_lib.concepts.modules import WHOLE
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import read_json, read_table
from pipeline_lib.course.tables import Course
from pipeline_lib.exports.pages import render
from pipeline_lib.project.evaluated import read_evaluations
from pipeline_lib.project.paths import CoursePaths
from pipeline_lib.project.project import Project
from pipeline_lib.report import figures, study
from pipeline_lib.report.parts import Picture, Section, mastery_tree
from pipeline_lib.report.tracers import CourseEvaluation, tracer_table
from pipeline_lib.tracers.protocol import Nodes, Tracer
from pipeline_lib.tracers.registry import load_tracer
from pipeline_lib.tracers.scoring import calibration, predictions
from pipeline_lib.tutor.mastery_summary import class_mastery, timeline

_FEWEST_MAPPED_CONCEPTS = 4
_MOST_MAPPED_CONCEPTS = 500


class _Module(NamedTuple):
    """One module of a course, with its tables and the tracer that chooses its concepts."""

    course: str
    name: str
    paths: CoursePaths
    tables: Course
    tracer: Tracer
    tracer_name: str
    marker_names: list[str]

    @property
    def title(self) -> str:
        title = self.course
        if self.name != WHOLE:
            title += f", {self.name}"
        if self.tables.synthetic:
            title += " (simulated students)"
        return title

    def fitted_tracers(self) -> Iterator[tuple[str, Tracer]]:
        """Yield the name and the fit of the module's tracer, and then of each marker, loading one only when asked."""
        yield self.tracer_name, self.tracer
        for name in self.marker_names:
            yield name, load_tracer(self.paths.module_markers(name)[self.name])


def report(project: Project) -> str:
    """Return the report's HTML: the tutored modules' questions, every module's students, and then the tracers."""
    question_sections = []
    student_sections = []
    for module in _modules(project):
        if module.course in project.param("tutored"):
            question_sections.append(_question_section(module))
        student_sections.append(_student_section(module))
    tracer_sections = [_tracer_section(evaluation) for evaluation in read_evaluations(project)]
    sections = question_sections + student_sections + tracer_sections
    return render("report.html", preset=project.param("preset"), sections=sections)


def _modules(project: Project) -> Iterator[_Module]:
    """Load every course's modules, one at a time. Only a tutored course has an exam, and so markers."""
    tracer_name = project.param("trace", "model")
    for course in project.param("courses"):
        paths = project.course_paths(course)
        marker_names = project.param("exam", "markers") if course in project.param("tutored") else []
        tracer_folders = paths.module_tracers()
        for name, folder in paths.module_tables().items():
            tracer = load_tracer(tracer_folders[name])
            yield _Module(course, name, paths, Course.load(folder), tracer, tracer_name, marker_names)


def _question_section(module: _Module) -> Section:
    """Show the paper's study: the exam, the writers' samples and what the gates did with them."""
    paths = module.paths
    curves = pl.DataFrame(read_json(paths.plot("exam"))["curve"]).filter(module=module.name)
    ranks = pl.DataFrame(read_json(paths.plot("ranks"))["points"]).filter(module=module.name)
    ceiling = read_json(paths.metrics("exam"))[module.name]["ceiling"]
    pictures = [figures.exam_curves(curves, ceiling), figures.ranks(ranks)]

    methods = read_json(paths.metrics("study"))[module.name]
    audit = read_json(paths.metrics("audit"))[module.name]
    judged = read_json(paths.metrics("judge"))
    ratings = judged["modules"][module.name]
    concepts = read_table(paths.bank_concepts).filter(module=module.name)
    pool = read_table(paths.pool).join(concepts, on="concept_id", maintain_order="left")
    tables = [
        study.exam_table(module.name, methods, ratings),
        study.audited_exam_table(methods),
        study.marker_table(module.name, methods),
        study.writer_table(audit, methods, ratings, judged["judge"]),
        study.gate_table(pool),
        study.sample_table(pool),
    ]
    return Section(f"Questions: {module.title}", pictures, tables)


def _student_section(module: _Module) -> Section:
    """Show what the tracer makes of a module's students, and how the policies compare on them."""
    pictures = _test_student_pictures(module)
    embedding_map = _embedding_map(module)
    if embedding_map is not None:
        pictures.append(embedding_map)

    policies = read_json(module.paths.metrics("policies"))
    tables = []
    if module.name in policies:  # The stage leaves out a module whose histories are too short.
        tables.append(study.policy_table(policies[module.name]))

    tree = mastery_tree(class_mastery(module.tracer, module.tables.responses))
    return Section(f"Students: {module.title}", pictures, tables, tree)


def _test_student_pictures(module: _Module) -> list[Picture]:
    """Draw the test student with most answers in three ways, and the tracer's calibration on all test students."""
    responses = module.tables.test.responses
    if responses.is_empty():
        return []
    by_activity = responses.group_by("student_id").len().sort("len", "student_id")
    student = by_activity["student_id"][-1]
    steps = timeline(module.tracer, responses.filter(student_id=student))
    bins = calibration(predictions(responses, module.tracer.predict(responses)))
    return [
        figures.heat_map(steps, student),
        figures.radar(steps, student),
        figures.over_time(steps, student),
        figures.calibration({module.tracer_name: bins.to_dicts()}),
    ]


def _embedding_map(module: _Module) -> Picture | None:
    """Map the concepts by the first of the module's tracer and markers that learns embeddings for them."""
    for name, tracer in module.fitted_tracers():
        embeddings = tracer.embeddings()
        if embeddings is None:
            continue
        stride = len(tracer.candidates) // _MOST_MAPPED_CONCEPTS + 1
        nodes = tracer.candidates[::stride]
        if len(nodes) < _FEWEST_MAPPED_CONCEPTS:
            return None
        branch_names = tracer.tree.names[_branches(tracer.tree, nodes)]
        return figures.embedding_map(name, embeddings[nodes], branch_names)
    return None


def _branches(tree: Tree, nodes: Nodes) -> Nodes:
    """Return, for each node, the child of the root that it is or that it descends from."""
    branches = []
    for node in nodes:
        branch = node
        while tree.parent[branch] > 0:
            branch = tree.parent[branch]
        branches.append(branch)
    return np.array(branches, np.intp)


def _tracer_section(evaluation: CourseEvaluation) -> Section:
    bins_by_tracer = {name: result["calibration"] for name, result in evaluation.tracers.items()}
    return Section(f"Tracers: {evaluation.name}", [figures.calibration(bins_by_tracer)], [tracer_table(evaluation)])
