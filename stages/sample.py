"""Fill a pool of questions for every concept, from the trained model or from the one before GRPO."""

import typer

from pipeline_lib.core.artifacts import write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.generator.pools import summary
from pipeline_lib.generator.settings import PoolSettings
from pipeline_lib.project.project import Project
from pipeline_lib.project.sampling import sampler
from pipeline_lib.project.writing import Writing


def sample_trained_model(project: Project, writing: Writing) -> None:
    """Write the pool that practice draws on, sampling each concept until enough of its questions pass the gates."""
    paths = writing.paths
    settings = project.settings(PoolSettings, "pool")
    with sampler(project, writing, str(paths.grpo), settings.server) as trained:
        pool = trained.pool(writing.questions, settings.wanted_per_concept, settings.most_per_concept)
        write_table(paths.pool, pool)
    write_metrics(paths.metrics("pool"), summary(pool))


def sample_sft_model(project: Project, writing: Writing) -> None:
    """Write one round of samples from the model before GRPO, which the exam compares with the trained one."""
    paths = writing.paths
    with sampler(project, writing, str(paths.sft), server=None) as fine_tuned:
        pool = fine_tuned.pool(writing.questions)
        write_table(paths.writer_pool("sft"), pool)
    write_metrics(paths.metrics("pool_sft"), summary(pool))


def main(course: str, sft: bool = False) -> None:
    project = Project()
    writing = Writing(project, course)
    if sft:
        sample_sft_model(project, writing)
    else:
        sample_trained_model(project, writing)


if __name__ == "__main__":
    run(lambda: typer.run(main))
