"""The measures by which the audit compares writers. Each takes rows of the study's table, all of one module."""

from typing import Any, NamedTuple

import polars as pl

from pipeline_lib.audit.intervals import Interval, normal_interval
from pipeline_lib.audit.variety import diversity
from pipeline_lib.questions.study_table import AFTER_GRPO, AFTER_SFT, Kind, comparable


class WriterMeasures(NamedTuple):
    """One writer's figures. A figure is None where no question counts toward it."""

    questions: int
    alignment: float | None
    verifier_match: float | None
    auditor_match: float | None
    auditor_match_if_passed: float | None
    novelty: float | None
    diversity: float | None

    def to_json(self) -> dict[str, float]:
        return {name: figure for name, figure in self._asdict().items() if figure is not None}


class ModuleAudit(NamedTuple):
    """What the audit finds in one module."""

    writers: dict[str, WriterMeasures]
    grpo_minus_sft: Interval

    def to_json(self) -> dict[str, Any]:
        return {
            "writers": {writer: measures.to_json() for writer, measures in self.writers.items()},
            "grpo_minus_sft": self.grpo_minus_sft.to_json(),
        }


def audit_module(questions: pl.DataFrame) -> ModuleAudit:
    by_writer = comparable(questions).group_by("writer", maintain_order=True)
    writers = {writer: measure_writer(rows) for (writer,), rows in by_writer}
    return ModuleAudit(writers, grpo_effect(questions))


def measure_writer(questions: pl.DataFrame) -> WriterMeasures:
    passed = questions.filter(pl.col("rejected").is_null())
    return WriterMeasures(
        questions=questions.height,
        alignment=mean_alignment(questions),
        verifier_match=share_on_concept(questions, "predicted_concept"),
        auditor_match=share_on_concept(questions, "audited"),
        auditor_match_if_passed=share_on_concept(passed, "audited"),
        novelty=mean_novelty(questions),
        diversity=diversity(questions),
    )


def mean_alignment(questions: pl.DataFrame) -> float | None:
    return questions.select(pl.mean("alignment")).item()


def share_on_concept(questions: pl.DataFrame, verdict_column: str) -> float | None:
    """Return the share of questions in which a classifier sees the concept that they were meant for.

    Own choices don't count, as their writer was asked for no concept.
    """
    on_given_concepts = questions.filter(pl.col("kind") != Kind.OWN_CHOICE)
    return on_given_concepts.select((pl.col(verdict_column) == pl.col("concept_id")).mean()).item()


def mean_novelty(questions: pl.DataFrame) -> float | None:
    """Return the mean novelty of the questions that have any text. An empty one would count as wholly new."""
    return questions.filter(pl.col("question") != "").select(pl.mean("novelty")).item()


def grpo_effect(questions: pl.DataFrame) -> Interval:
    """Return the share on concept after GRPO less that before, by the auditor, as a mean over concepts."""
    on_concept = pl.col("audited") == pl.col("concept_id")
    share_after = on_concept.filter(pl.col("writer") == AFTER_GRPO).mean()
    share_before = on_concept.filter(pl.col("writer") == AFTER_SFT).mean()
    by_concept = questions.filter(kind=Kind.SAMPLE).group_by("concept_id").agg(change=share_after - share_before)
    # Groups come in any order, so they are sorted to make the sum the same to the last bit.
    return normal_interval(by_concept["change"].sort().to_numpy())
