"""Record, for each stage and each tracer, a checksum of every source file that it imports.

A stage depends on its record, and so runs again exactly when code that it uses has changed. One that takes a tracer
by name also depends on that tracer's record.

The files are not listed in `dvc.yaml` because DVC rewrites its whole lock file after every stage. With a few dozen
deps to a stage, that takes longer than most stages do.
"""

import typer

from pipeline_lib.core.artifacts import checksum, write_json
from pipeline_lib.core.imports import CODE_ROOT, imported_files
from pipeline_lib.core.messages import run
from pipeline_lib.project.project import Project
from pipeline_lib.tracers.registry import TRACERS, tracer_module


def checksums_of_imports(module: str) -> dict[str, str]:
    return {file.relative_to(CODE_ROOT).as_posix(): checksum(file) for file in imported_files(module)}


def main() -> None:
    paths = Project().paths
    for file in sorted((CODE_ROOT / "stages").glob("[!_]*.py")):
        write_json(paths.stage_code(file.stem), checksums_of_imports(f"stages.{file.stem}"))
    for tracer in TRACERS:
        write_json(paths.tracer_code(tracer), checksums_of_imports(tracer_module(tracer)))


if __name__ == "__main__":
    run(lambda: typer.run(main))
