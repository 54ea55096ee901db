"""Make variants of a course's bank questions, and check the bank's keys."""

from collections import Counter

import typer
from pydantic import PositiveInt

from pipeline_lib.core.artifacts import read_table, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import main_rows
from pipeline_lib.project.project import Project
from pipeline_lib.questions.flags import flag_bank
from pipeline_lib.questions.sources import Bank
from pipeline_lib.questions.variants.making import vary_bank


class VariantSettings(Settings):
    """The `variants` section of `params.yaml`."""

    per_question: PositiveInt


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    settings = project.settings(VariantSettings, "variants")
    bank = Bank(main_rows(read_table(paths.questions_as_read))).questions()
    varied = vary_bank(bank, settings.per_question, project.seed)
    varied.save(paths.variants)

    computed = varied.computed_keys(bank)
    flags = Counter(flag.name for flag in flag_bank(bank, computed).values())
    figures = {
        "bank_questions": len(bank),
        "with_variants": varied.variants["origin"].n_unique(),
        "variants": varied.variants.height,
        "keys_supplied": sum(question.key is None and question.question_id in computed for question in bank),
        "flagged": dict(sorted(flags.items())),
    }
    write_metrics(paths.metrics("variants"), figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
