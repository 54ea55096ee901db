"""Compare the policies on each module, under the paper's simulation and under one with learning."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import UserError, note, run
from pipeline_lib.course.tables import Course
from pipeline_lib.exam.policies import Learners, PolicySettings, compare
from pipeline_lib.exam.sitting import ExamSettings, Sitting
from pipeline_lib.tracers.bkt.em import GUESS, LEARN, SLIP
from pipeline_lib.tracers.registry import fit_tracer, load_tracer


def main(name: str) -> None:
    project = Project()
    settings, exam = project.settings(PolicySettings, "policies"), project.settings(ExamSettings, "exam")
    figures, tracers = {}, project.modules(name, "tracers")
    for title, path in project.modules(name).items():
        module, tracer = Course.load(path), load_tracer(tracers[title])
        try:
            sitting = Sitting.of(tracer, module.test.responses, exam, project.seed).sample(settings.histories)
        except UserError as error:  # Only the exam needs to stop for that.
            note(f"Leaving out {title}: {error}")
            continue
        bkt = fit_tracer("bkt", module.train, seed=project.seed, candidates=tracer.tree.ids[tracer.candidates])
        learners = Learners(bkt.knowledge(sitting.histories).mastery(), *bkt.weights["theta"].T[[LEARN, GUESS, SLIP]])
        figures[title] = compare(sitting, learners, exam, settings.sheet)
    write_metrics(project.metrics / name / "policies.json", figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
