"""Compare the policies on each module, under the paper's simulation and under one with learning."""

import typer

from pipeline_lib.core.artifacts import write_metrics
from pipeline_lib.core.messages import UserError, note, run
from pipeline_lib.course.tables import Course
from pipeline_lib.exam.policies import Learners, compare_policies
from pipeline_lib.exam.settings import ExamSettings, PolicySettings
from pipeline_lib.exam.simulation import ExamSimulation
from pipeline_lib.project.project import Project
from pipeline_lib.tracers.bkt.model import BKT
from pipeline_lib.tracers.registry import fit_tracer, load_tracer


def bkt_learners(training: Course, simulation: ExamSimulation) -> Learners:
    """Fit BKT to the training students, and return a learner for each history who starts as BKT believes it to be."""
    tutor = simulation.tracer
    bkt = fit_tracer("bkt", training, seed=simulation.seed, candidates=tutor.tree.ids[tutor.candidates])
    assert isinstance(bkt, BKT)
    rates = bkt.rates()
    known = bkt.knowledge(simulation.histories).mastery()
    return Learners(known, learn=rates.learn, guess=rates.guess, slip=rates.slip)


def main(course: str) -> None:
    project = Project()
    paths = project.course_paths(course)
    settings = project.settings(PolicySettings, "policies")
    exam = project.settings(ExamSettings, "exam")
    tracer_folders = paths.module_tracers()

    figures = {}
    for module, folder in paths.module_tables().items():
        tables = Course.load(folder)
        tracer = load_tracer(tracer_folders[module])
        try:
            everyone = ExamSimulation.of(tracer, tables.test.responses, exam, project.seed)
        except UserError as error:  # The module has no history that is long enough. Only the exam stops for that.
            note(f"Leaving out {module}: {error}")
            continue
        simulation = everyone.sample(settings.histories)
        learners = bkt_learners(tables.train, simulation)
        figures[module] = compare_policies(simulation, learners, exam, settings.sheet).to_json()
    write_metrics(paths.metrics("policies"), figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
