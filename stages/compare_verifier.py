"""Score the verifier beside TF-IDF with a linear SVM, on several splits of a course's questions."""

from statistics import fmean

import polars as pl
import typer
from pydantic import PositiveInt

from pipeline_lib.audit.auditor import classify
from pipeline_lib.cli.project import Project
from pipeline_lib.concepts.bank import question_bank
from pipeline_lib.concepts.modules import choose_modules
from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import Course
from pipeline_lib.verifier.settings import VerifierSettings
from pipeline_lib.verifier.train import cross_validate


class Comparison(Settings):
    modules: list[str] | PositiveInt | None
    splits: PositiveInt


def main(name: str) -> None:
    project = Project()
    plan, settings = (
        project.settings(Comparison, "compare_verifier", name),
        project.settings(VerifierSettings, "verifier"),
    )
    concepts, questions = question_bank(choose_modules(Course.load(project.data / name / "tree"), plan.modules))
    figures: dict[str, dict[str, list[float]]] = {}
    for split in cross_validate(concepts, questions, settings, range(project.seed, project.seed + plan.splits)):
        for (module,), rows in split.join(concepts, on="concept_id", maintain_order="left").group_by("module"):
            if (held := rows.filter("held_out")).height:
                lexical = classify(rows.filter(~pl.col("held_out")), held["text"])
                for model, found in {"verifier": held["tests"], "tfidf_svm": lexical}.items():
                    figures.setdefault(module, {}).setdefault(model, []).append(fmean(found == held["concept_id"]))
    means = {module: {model: fmean(tops) for model, tops in figures[module].items()} for module in sorted(figures)}
    write_metrics(project.metrics / name / "compare_verifier.json", means)


if __name__ == "__main__":
    run(lambda: typer.run(main))
