"""Gather everything that was written for a course, and its bank, into the study's table."""

from collections.abc import Mapping

import polars as pl

from pipeline_lib.audit.auditor import audit
from pipeline_lib.audit.variety import novelty
from pipeline_lib.questions.study_table import HELD_OUT_BANK, TRAINING_BANK, VARIANTS, Kind, as_study_table


def gather(
    pools: Mapping[str, pl.DataFrame],
    baselines: Mapping[str, pl.DataFrame],
    variants: pl.DataFrame,
    bank: pl.DataFrame,
    concepts: pl.DataFrame,
) -> pl.DataFrame:
    """Return the study's table, with each question's `audited` concept and its `novelty`.

    `pools` has the trained models' samples and `baselines` the other models' questions, each by its writer's name.
    `variants` and `bank` have the verifier's verdicts too, and `concepts` gives each concept's `module`.
    """
    parts = [_pool_rows(pool, writer) for writer, pool in pools.items()]
    for name, written in baselines.items():
        parts += _baseline_rows(written, name)
    parts.append(_bank_rows(bank))
    parts.append(variants.with_columns(kind=pl.lit(Kind.VARIANT), writer=pl.lit(VARIANTS)))

    modules = concepts.select("concept_id", "module")
    questions = pl.concat(parts, how="diagonal").join(modules, on="concept_id", maintain_order="left")
    training = bank.filter(~pl.col("held_out")).join(modules, on="concept_id", maintain_order="left")
    audited = pl.concat(
        audit(training.filter(module=module), rows)
        for (module,), rows in questions.group_by("module", maintain_order=True)
    )
    return as_study_table(audited.with_columns(novelty=novelty(audited["question"], training["text"])))


def _pool_rows(pool: pl.DataFrame, writer: str) -> pl.DataFrame:
    kind = pl.when("extra").then(pl.lit(Kind.EXTRA_SAMPLE)).otherwise(pl.lit(Kind.SAMPLE))
    return pool.with_columns(kind=kind, writer=pl.lit(writer))


def _baseline_rows(written: pl.DataFrame, name: str) -> list[pl.DataFrame]:
    """Split a baseline's questions in two, as the paper counts it as two writers.

    `<name>_oracle` wrote the pool, on given concepts. `<name>` chose its own concepts, and only its rows lack `extra`.
    """
    is_own_choice = pl.col("extra").is_null()
    pool = _pool_rows(written.filter(~is_own_choice), f"{name}_oracle")
    own_choices = written.filter(is_own_choice).with_columns(kind=pl.lit(Kind.OWN_CHOICE), writer=pl.lit(name))
    return [pool, own_choices]


def _bank_rows(bank: pl.DataFrame) -> pl.DataFrame:
    writer = pl.when("held_out").then(pl.lit(HELD_OUT_BANK)).otherwise(pl.lit(TRAINING_BANK))
    return bank.rename({"text": "question"}).with_columns(kind=pl.lit(Kind.BANK), writer=writer)
