"""Fit the chosen tracer to each module's training students, and score it on the test students."""

import typer

from pipeline_lib.cli.project import WORK, Project
from pipeline_lib.concepts.shape import flattened
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import write_folder, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.core.resuming import work_folder
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.registry import fit_tracer, save_tracer
from pipeline_lib.tracers.scoring import predictions, score


def main(name: str) -> None:
    project = Project()
    model, modules = project.param("trace", "model"), project.modules(name)
    settings = project.param("tracers", model)
    figures: dict[str, dict[str, object]] = {}
    with (
        work_folder(WORK / "trace", (model, settings, project.seed), *modules.values()) as work,
        write_folder(project.data / name / "tracers", "tracers", names=list(modules)) as folder,
    ):
        for title, path in modules.items():
            module = Course.load(path)
            tree, test = Tree(module.concepts), module.test.responses
            tracer = fit_tracer(model, module.train, settings, project.seed, work / path.name, tree.ids[tree.leaves])
            save_tracer(tracer, folder / path.name)
            figures[title] = {**score(predictions(test, tracer.predict(test)))}
            if model == "kt2":  # What the tree is worth.
                flat = fit_tracer(model, flattened(module.train), settings)
                figures[title]["flat_tree"] = score(predictions(test, flat.predict(test)))
    write_metrics(project.metrics / name / "trace.json", figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
