"""Gather a reproduced project's figures and tables into its report."""

from typing import Any

import polars as pl

from pipeline_lib.cli.evaluated import evaluated
from pipeline_lib.cli.project import Project
from pipeline_lib.concepts.modules import WHOLE
from pipeline_lib.core.artifacts import read_json, read_table
from pipeline_lib.course.tables import Course
from pipeline_lib.report import figures, study
from pipeline_lib.report.pages import render
from pipeline_lib.report.parts import Picture, Section, nested
from pipeline_lib.report.tracers import table
from pipeline_lib.tracers.protocol import Tracer
from pipeline_lib.tracers.registry import load_tracer
from pipeline_lib.tracers.scoring import calibration, predictions
from pipeline_lib.tutor.portrait import class_mastery, timeline

_MOST_MAPPED = 500


def _questions(project: Project, course: str, module: str, title: str) -> Section:
    def metrics(name: str) -> dict[str, Any]:
        return read_json(project.metrics / course / f"{name}.json")

    methods, judged = metrics("study")[module], metrics("judge")
    names = read_table(project.data / course / "bank" / "concepts.parquet").filter(module=module)
    pool = read_table(project.data / course / "pool.parquet").join(names, on="concept_id", maintain_order="left")
    curves, points = pl.DataFrame(metrics("plots/exam")["curve"]), pl.DataFrame(metrics("plots/ranks")["points"])
    return Section(
        f"Questions: {title}",
        [
            figures.exam_curves(curves.filter(module=module), metrics("exam")[module]["ceiling"]),
            figures.ranks(points.filter(module=module)),
        ],
        [
            *study.exam_tables(module, methods, judged["modules"][module]),
            study.writer_table(metrics("audit")[module], methods, judged["modules"][module], judged["judge"]),
            *study.gate_tables(pool),
        ],
    )


def _map(dckt: Any) -> list[Picture]:
    nodes = dckt.candidates[:: len(dckt.candidates) // _MOST_MAPPED + 1]
    branches = nodes.copy()
    while (deep := dckt.tree.parent[branches] > 0).any():
        branches[deep] = dckt.tree.parent[branches[deep]]
    return [figures.embedding_map(dckt.embeddings()[nodes], dckt.tree.names[branches])] if len(nodes) > 3 else []


def _students(title: str, module: Course, tracer: Tracer, name: str, dckt: Tracer | None, policies: Any) -> Section:
    pictures, test = [], module.test.responses
    if test.height:
        student = test.group_by("student_id").len().sort("len", "student_id")["student_id"][-1]
        steps = timeline(tracer, test.filter(student_id=student))
        pictures = [draw(steps, student) for draw in (figures.heat_map, figures.radar, figures.over_time)]
        pictures.append(figures.calibration({name: calibration(predictions(test, tracer.predict(test))).to_dicts()}))
    tables, tree = [study.policy_table(policies)] if policies else [], nested(class_mastery(tracer, module.responses))
    return Section(f"Students: {title}", pictures + (_map(dckt) if dckt else []), tables, tree)


def report(project: Project) -> str:
    questions, students, name = [], [], project.param("trace", "model")
    for course in project.param("courses"):
        tutored, policies = course in project.param("tutored"), read_json(project.metrics / course / "policies.json")
        for module, path in project.modules(course).items():
            tables, tracer = Course.load(path), load_tracer(project.modules(course, "tracers")[module])
            title = course + f", {module}" * (module != WHOLE) + " (simulated students)" * tables.synthetic
            dckt = tracer if name == "dckt" else None
            if tutored:
                questions.append(_questions(project, course, module, title))
                if "dckt" in project.param("exam", "markers"):
                    dckt = load_tracer(project.modules(course, "markers")[module] / "dckt")
            students.append(_students(title, tables, tracer, name, dckt, policies.get(module)))
    tracers = [
        Section(
            f"Tracers: {course.name}",
            [figures.calibration({tracer: found["calibration"] for tracer, found in course.tracers.items()})],
            [table(course)],
        )
        for course in evaluated(project)
    ]
    return render("report.html", preset=project.param("preset"), sections=questions + students + tracers)
