"""Cut a course into modules, and draw their classrooms."""

import typer

from pipeline_lib.concepts.modules import ModuleSettings, choose_modules, draw_classroom
from pipeline_lib.concepts.students import with_simulated_students
from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import write_folder, write_metrics
from pipeline_lib.core.messages import run
from pipeline_lib.course.tables import Course
from pipeline_lib.project.project import Project


def main(name: str) -> None:
    project = Project()
    paths = project.course_paths(name)
    settings = project.course_settings(ModuleSettings, name, "modules")
    modules = choose_modules(Course.load(paths.tree), settings.choose)

    metrics = {}
    with write_folder(paths.modules, "modules", names=list(modules)) as folder:
        for number, (module_name, module) in enumerate(modules.items(), 1):
            if settings.simulated_students:
                module = with_simulated_students(module, settings.simulated_students, project.seed)
            if settings.classroom:
                module = draw_classroom(module, settings.classroom, project.seed)
            module.save(folder / str(number))
            candidates = Tree(module.concepts).leaves
            metrics[module_name] = module.counts() | {"candidates": len(candidates)}
    write_metrics(paths.metrics("modules"), metrics)


if __name__ == "__main__":
    run(lambda: typer.run(main))
