"""Fill a pool of questions for every concept, from the trained model or from the one before GRPO."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.cli.sampling import sampler
from pipeline_lib.cli.writing import Writing
from pipeline_lib.core.artifacts import write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.generator.pools import summary
from pipeline_lib.generator.settings import PoolSettings


def main(name: str, sft: bool = False) -> None:
    project = Project()
    course, settings = Writing(project, name), project.settings(PoolSettings, "pool")
    model, server = ("sft", None) if sft else ("grpo", settings.server)
    with sampler(project, course, str(course.folder / model), server) as writer:
        more = () if sft else (settings.wanted_per_concept, settings.most_per_concept)
        pool = writer.pool(course.questions, *more)
        write_table(course.folder / ("writers/sft.parquet" if sft else "pool.parquet"), pool)
    write_metrics(project.metrics / name / ("pool_sft.json" if sft else "pool.json"), summary(pool))


if __name__ == "__main__":
    run(lambda: typer.run(main))
