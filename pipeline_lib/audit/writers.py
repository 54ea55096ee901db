"""Everything that was written for a course, and its bank, in one table and under the same measures."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from pipeline_lib.audit.auditor import audit
from pipeline_lib.audit.variety import diversity, novelty

_MATCHES = pl.col("audited") == pl.col("concept_id")


def gather(
    ours: Mapping[str, pl.DataFrame], baselines: Mapping[str, pl.DataFrame], bank: pl.DataFrame, concepts: pl.DataFrame
) -> pl.DataFrame:
    """A row per question, with its `module`, `writer`, `audited` concept and `novelty`.

    A pool's samples have `extra`, a baseline's own choices have `history` and `round`, and real ones `question_id`.
    """
    parts = [pool.with_columns(writer=pl.lit(name)) for name, pool in ours.items()]
    for name, rows in baselines.items():
        label = pl.when(pl.col("extra").is_null()).then(pl.lit(name)).otherwise(pl.lit(f"{name}_oracle"))
        parts.append(rows.with_columns(writer=label))
    real = pl.when("held_out").then(pl.lit("held_out")).otherwise(pl.lit("bank"))
    parts.append(bank.select("question_id", "concept_id", "answer", "alignment", "tests", question="text", writer=real))
    parts.append(pl.DataFrame(schema={"history": pl.String, "round": pl.Int32, "led": pl.Boolean}))
    modules = concepts.select("concept_id", "module")
    everything = pl.concat(parts, how="diagonal").join(modules, on="concept_id", maintain_order="left")
    training = bank.filter(~pl.col("held_out")).join(modules, on="concept_id", maintain_order="left")
    everything = pl.concat(
        audit(training.filter(module=module), rows)
        for (module,), rows in everything.group_by("module", maintain_order=True)
    )
    return everything.with_columns(novelty(everything["question"], training["text"]))


def measures(questions: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """By writer, for one module. Extra samples are left out, as they go mostly to the concepts that fail most."""
    figures = {}
    compared = questions.filter(~pl.col("extra").fill_null(False), pl.col("writer") != "bank")
    for (writer,), rows in compared.group_by("writer", maintain_order=True):
        asked = pl.col("round").is_null()  # A writer that chose for itself was asked for no concept.
        found = rows.select(
            questions=pl.len(),
            alignment=pl.mean("alignment"),
            verifier_match=(pl.col("tests") == pl.col("concept_id")).filter(asked).mean(),
            auditor_match=_MATCHES.filter(asked).mean(),
            auditor_match_if_passed=_MATCHES.filter(asked, pl.col("rejected").is_null()).mean(),
            novelty=pl.col("novelty").filter(pl.col("question") != "").mean(),
        ).row(0, named=True)
        found["diversity"] = diversity(rows)
        figures[writer] = {key: value for key, value in found.items() if value is not None}
    return figures


def grpo_effect(questions: pl.DataFrame) -> dict[str, float]:
    """The auditor's match after GRPO less that before, with a normal 95% interval from the spread over concepts."""
    first = questions.filter(pl.col("extra").not_())
    rates = [_MATCHES.filter(pl.col("writer") == writer).mean() for writer in ("kt4eqg", "sft")]
    gaps = first.group_by("concept_id").agg(gap=rates[0] - rates[1])["gap"].sort().to_numpy()
    reach = 1.96 * gaps.std(ddof=1) / len(gaps) ** 0.5 if len(gaps) > 1 else None
    return {"mean": gaps.mean()} | ({} if reach is None else {"low": gaps.mean() - reach, "high": gaps.mean() + reach})
