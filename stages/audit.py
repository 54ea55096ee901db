"""Measure every writer's questions by means that no training or gate has used."""

import typer

from pipeline_lib.audit.gathering import gather
from pipeline_lib.audit.measures import audit_module
from pipeline_lib.core.artifacts import read_table, write_metrics, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.project.project import Project
from pipeline_lib.questions.study_table import AFTER_GRPO, AFTER_SFT, VARIANTS


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    pools = {AFTER_SFT: read_table(paths.writer_pool(AFTER_SFT)), AFTER_GRPO: read_table(paths.pool)}
    baselines = {name: read_table(paths.writer_pool(name)) for name in project.param("baselines")}
    variants = read_table(paths.writer_pool(VARIANTS))
    questions = gather(pools, baselines, variants, read_table(paths.judged_bank), read_table(paths.bank_concepts))
    write_table(paths.audited, questions)

    by_module = questions.group_by("module", maintain_order=True)
    write_metrics(paths.metrics("audit"), {module: audit_module(rows).to_json() for (module,), rows in by_module})


if __name__ == "__main__":
    run(lambda: typer.run(main))
