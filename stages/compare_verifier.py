"""Score the verifier beside TF-IDF with a linear SVM, on several splits of a course's questions."""

import typer

from pipeline_lib.audit.auditor import beside_verifier
from pipeline_lib.cli.project import Project
from pipeline_lib.concepts.bank import question_bank
from pipeline_lib.concepts.modules import choose_modules
from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.verifier.settings import Comparison, VerifierSettings
from pipeline_lib.verifier.train import cross_validate


def main(name: str) -> None:
    project = Project()
    plan, settings = (
        project.settings(Comparison, "compare_verifier", name),
        project.settings(VerifierSettings, "verifier"),
    )
    concepts, questions = question_bank(choose_modules(Course.load(project.data / name / "tree"), plan.modules))
    splits = cross_validate(concepts, questions, settings, range(project.seed, project.seed + plan.splits))
    write_metrics(project.metrics / name / "compare_verifier.json", beside_verifier(splits, concepts))


if __name__ == "__main__":
    run(lambda: typer.run(main))
