"""Simulated students, for a course that has questions and a tree but too few answers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from math import exp, sqrt
from random import Random

import polars as pl

from pipeline_lib.course.splits import student_folds
from pipeline_lib.course.tables import RESPONSES, Course, conform


def simulated_answers(r: Random, concepts: pl.DataFrame, questions: pl.DataFrame, students: int) -> pl.DataFrame:
    """Students differ overall, by branch, by concept and in how fast they learn. This is no tracer's own model."""
    bank = dict(questions.group_by("concept_id", maintain_order=True).agg("question_id").iter_rows())
    parents = dict(concepts.select("concept_id", "parent_id").iter_rows())
    branches = {key: _branches(key, parents) for key in bank}
    hardness = {key: r.gauss(0, 0.6) for key in (*bank, *questions["question_id"])}
    rows = []
    for number in range(1, students + 1):
        ability, pace = r.gauss(-0.4, 1.0), r.uniform(0.05, 0.35)
        flair = {key: r.gauss(0, 1.0) for key in parents}
        skill = {
            key: ability + sum(flair[branch] / sqrt(len(above)) for branch in above) + 0.8 * flair[key] - hardness[key]
            for key, above in branches.items()
        }
        for day in range(r.randint(14, 22)):
            key = r.choice(list(bank))
            when = datetime(2026, 3, 2, 9) + timedelta(days=day, minutes=r.randint(0, 360))
            for question in r.sample(bank[key], min(r.randint(2, 5), len(bank[key]))):
                p = 0.08 + 0.88 / (1 + exp(1.4 * (hardness[question] - skill[key])))
                when += timedelta(seconds=r.randint(20, 180))
                rows.append((f"sim-{number:03}", question, int(r.random() < p), when))
                skill[key] += pace
    return pl.DataFrame(rows, list(RESPONSES), orient="row")


def _branches(key: str, parents: Mapping[str, str | None]) -> Sequence[str]:
    """A concept's ancestors below the root."""
    parent = parents[key]
    return [parent, *_branches(parent, parents)] if parent is not None and parents[parent] is not None else []


def with_simulated_students(module: Course, students: int, seed: int) -> Course:
    """In place of its real ones."""
    responses = conform(simulated_answers(Random(seed), module.concepts, module.main_questions, students), RESPONSES)
    return replace(module, responses=responses, students=student_folds(responses["student_id"], seed), synthetic=True)
