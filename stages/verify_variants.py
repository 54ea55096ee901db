"""Have the verifier judge the variants of held-out bank questions, which the study treats as one more writer's.

Variants of the other questions are left out, as they are near-copies of what the verifier and the auditor learn from.
"""

import polars as pl
import typer

from pipeline_lib.core.artifacts import read_table, write_table
from pipeline_lib.core.messages import run
from pipeline_lib.project.project import Project
from pipeline_lib.questions.record import from_table
from pipeline_lib.questions.study_table import VARIANTS
from pipeline_lib.questions.variants.varied_bank import VariedBank
from pipeline_lib.verifier.model import Verifier


def main(course: str) -> None:
    paths = Project().course_paths(course)
    # The bank's concepts are those of the pruned tree, and a variant's are the course's own.
    held_out = read_table(paths.bank_questions).filter("held_out").select("concept_id", origin="question_id")
    variants = VariedBank.load(paths.variants).variants.drop("concept_id")
    variants = variants.join(held_out, on="origin", maintain_order="left")
    texts = pl.Series([variant.full_text for variant in from_table(variants)], dtype=pl.String)

    rows = variants.select("question_id", "concept_id").with_columns(question=texts)
    if rows.height:
        rows = rows.hstack(Verifier.load(paths.verifier).verify(texts.to_list(), rows["concept_id"].to_list()))
    write_table(paths.writer_pool(VARIANTS), rows)


if __name__ == "__main__":
    run(lambda: typer.run(main))
