"""Every command and API call on simulated classes: `python -m benchmarks.commands`, in a reproduced project.

Commands are whole processes, timed beside a process that only imports numpy, polars and typer. Each class gets a
scratch project that borrows this one's artifacts, so nothing is added to a real class's memory.
"""

import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import typer

from benchmarks.timing import seconds
from pipeline_lib.api import Tutor
from pipeline_lib.concepts.students import simulated_answers
from pipeline_lib.core.settings import read_yaml
from pipeline_lib.course.tables import Course
from pipeline_lib.project import presets
from pipeline_lib.project.paths import PARAMS
from pipeline_lib.project.project import Project

KT4EQG = (sys.executable, "-c", "from pipeline_lib.cli.main import main; main()")
# A child's peak memory starts at its parent's size, so this small parent stands between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(command: tuple[object, ...], repeats: int) -> Cost:
    """Run a command several times, and return the cost of its quickest run."""
    runs = [subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, command)]) for _ in range(repeats)]
    return min(Cost(*map(float, printed.split())) for printed in runs)


def make_class(project: Project, name: str, module: Course, students: int, root: Path) -> None:
    """Make `root` a project like this one, whose course `name` is the folder `course`, with simulated students."""
    folder = root / "course"
    folder.mkdir()
    answers = simulated_answers(Random(students), module.concepts, module.main_questions, students)
    answers.write_csv(folder / "responses.csv")
    module.questions.drop("held_out", "source").write_csv(folder / "questions.csv")
    module.concepts.write_csv(folder / "concepts.csv")
    params = read_yaml(PARAMS)
    params["courses"][name] = {"source": {"format": "course", "path": folder.name}}
    presets.write(root / PARAMS, params)
    (root / "data").mkdir()
    (root / project.paths.data).symlink_to(project.paths.data.resolve())
    print(f"\n{students} simulated students, {answers.height} answers")


def main(students: tuple[int, int, int, int] = (1, 30, 2000, 20_000)) -> None:
    project = Project()
    name = next(iter(project.param("tutored")))
    paths = project.course_paths(name)
    module = Course.load(next(iter(paths.module_tables().values())))
    model = next(iter(paths.module_tracers().values()))
    imports = cost_of((sys.executable, "-c", "import numpy, polars, typer"), repeats=7).seconds

    def show(label: str, *arguments: object, repeats: int = 1) -> None:
        took, megabytes = cost_of((*KT4EQG, *arguments), repeats)
        print(f"{label:32} {took:7.2f} s {megabytes:6.0f} MB {took / imports:6.1f} times the imports", flush=True)

    show("--help", "--help", repeats=5)
    show("results", "results")
    show("report", "report")
    for size in students:
        with TemporaryDirectory() as scratch:
            make_class(project, name, module, size, Path(scratch))
            with chdir(scratch):
                show("check", "check", "course")
                show("tree", "tree", "course")
                show("fit", "fit", "course", "--out", "model")
                for command in ("predict", "mastery", "recommend"):
                    show(command, command, model, "course/responses.csv", "--out", "out.parquet")
                for suffix in (".parquet", ".xlsx", ".html"):
                    show(f"practice to {suffix}", "practice", "--set", suffix, "--out", f"out{suffix}")
                show("the same set again", "practice", "--set", ".parquet", "--out", "out.parquet")
            script = f"from benchmarks.commands import time_api; time_api({scratch!r})"
            subprocess.run([sys.executable, "-c", script], check=True, stderr=subprocess.DEVNULL)


def time_api(root: str) -> None:
    tutor = Tutor.from_project(root, answers=False)
    calls: dict[str, Callable[[], object]] = {
        "observe": partial(tutor.observe, Path(root, "course", "responses.csv")),
        "predict": tutor.predict,
        "mastery": tutor.mastery,
        "recommend": tutor.recommend,
        "practice": tutor.practice,
        "open": partial(Tutor.open, root),
    }
    print("API, ms:", *(f"{name} {1000 * seconds(call, 1):.0f};" for name, call in calls.items()))
    question = tutor.tracer.catalogue.questions["question_id"][0]

    def take_a_turn(tutor: Tutor) -> None:
        tutor.answer("sim-001", question, True).practice("sim-001", n=1)

    in_process = seconds(partial(take_a_turn, tutor))
    remembered = seconds(partial(take_a_turn, Tutor.open(root)))
    print(f"One answer and the next question, ms: {1000 * in_process:.0f}; remembered {1000 * remembered:.0f}")


if __name__ == "__main__":
    typer.run(main)
