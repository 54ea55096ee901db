"""Score the verifier beside TF-IDF with a linear SVM, on several splits of a course's questions."""

import typer

from pipeline_lib.audit.auditor import compare_with_verifier
from pipeline_lib.concepts.modules import choose_modules
from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.project.project import Project
from pipeline_lib.questions.training_bank import question_bank
from pipeline_lib.verifier.settings import Comparison, VerifierSettings
from pipeline_lib.verifier.train import cross_validate


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    comparison = project.settings(Comparison, "compare_verifier", course)
    settings = project.settings(VerifierSettings, "verifier")

    bank = question_bank(choose_modules(Course.load(paths.tree), comparison.modules))
    seeds = range(project.seed, project.seed + comparison.splits)
    splits = cross_validate(bank.concepts, bank.questions, settings, seeds)
    by_module = compare_with_verifier(splits, bank.concepts)
    figures = {module: accuracies._asdict() for module, accuracies in by_module.items()}
    write_metrics(paths.metrics("compare_verifier"), figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
