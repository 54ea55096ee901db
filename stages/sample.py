"""Fill a pool of questions for every concept, from the trained model or the untrained one."""

import polars as pl
import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import read_table, write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.generator.gates import examine, gate
from pipeline_lib.generator.model import SampleSettings, load
from pipeline_lib.generator.prompts import prompts
from pipeline_lib.verifier.model import Verifier


def main(name: str, untrained: bool = False) -> None:
    project = Project()
    settings, folder = project.settings(SampleSettings, "sample"), project.data / name
    concepts, questions = (read_table(folder / "bank" / f"{table}.parquet") for table in ("concepts", "questions"))
    writer = load(project.param("language_model") if untrained else str(folder / "grpo"))
    asked = prompts(concepts, project.param("tutored", name, "audience"), writer.tokenizer)
    written = writer.sample(list(asked.values()), settings, project.seed)
    meant = [concept_id for concept_id in asked for _ in range(settings.per_concept)]
    pool = gate(examine(written, meant, concepts, Verifier.load(folder / "verifier").judge), questions["text"])
    label = "pool_untrained" if untrained else "pool"
    write_table(folder / f"{label}.parquet", pool)
    figures = pool.select(
        pl.mean("alignment"),
        samples=pl.len(),
        on_concept=(pl.col("tests") == pl.col("concept_id")).mean(),
        passed=pl.col("rejected").is_null().mean(),
    ).row(0, named=True)
    rejected = dict(sorted(pool["rejected"].drop_nulls().value_counts().iter_rows()))
    write_metrics(project.metrics / name / f"{label}.json", figures | {"rejected": rejected})


if __name__ == "__main__":
    run(lambda: typer.run(main))
