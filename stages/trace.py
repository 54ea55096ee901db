"""Fit KT² to each module's training students, and score it on the test students beside a flat tree."""

import typer

from pipeline_lib.cli.project import Project
from pipeline_lib.concepts.shape import flattened
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import write_folder, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.kt2.model import KT2, KT2Settings
from pipeline_lib.tracers.scoring import predictions, score


def main(name: str) -> None:
    project = Project()
    settings, modules = project.settings(KT2Settings, "trace"), project.modules(name)
    figures = {}
    with write_folder(project.data / name / "tracers", "tracers", names=list(modules)) as folder:
        for title, path in modules.items():
            module = Course.load(path)
            tree, train, test = Tree(module.concepts), module.train, module.test.responses
            tracer, flat = (KT2.fit(course, tree.ids[tree.leaves], settings) for course in (train, flattened(train)))
            tracer.save(folder / path.name)
            figures[title] = score(predictions(tracer, test)) | {"flat_tree": score(predictions(flat, test))}
    write_metrics(project.metrics / name / "trace.json", figures)


if __name__ == "__main__":
    run(lambda: typer.run(main))
