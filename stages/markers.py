"""Fit the other tracers that mark the practice (Table 5) to each module's training students."""

import typer

from pipeline_lib.cli.project import WORK, Project
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import write_folder
from pipeline_lib.core.messages import run
from pipeline_lib.core.resuming import work_folder
from pipeline_lib.course.tables import Course
from pipeline_lib.tracers.registry import fit_tracer, save_tracer


def main(name: str) -> None:
    project = Project()
    markers = {marker: project.param("tracers", marker) for marker in project.param("exam", "markers")}
    modules = project.modules(name)
    with (
        work_folder(WORK / "markers", (markers, project.seed), *modules.values()) as work,
        write_folder(project.data / name / "markers", "markers", names=list(modules)) as folder,
    ):
        for path in modules.values():
            module = Course.load(path).train
            leaves = (tree := Tree(module.concepts)).ids[tree.leaves]
            for marker, settings in markers.items():
                tracer = fit_tracer(marker, module, settings, project.seed, work / path.name / marker, leaves)
                save_tracer(tracer, folder / path.name / marker)


if __name__ == "__main__":
    run(lambda: typer.run(main))
