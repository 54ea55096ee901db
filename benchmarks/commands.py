"""Every command and API call on simulated classes: `python -m benchmarks.commands`, in a reproduced project.

Commands are whole processes, timed beside a process that only imports numpy, polars and typer.
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import typer

from benchmarks.timing import seconds
from pipeline_lib.api import Tutor
from pipeline_lib.cli.tutoring import Tutored
from pipeline_lib.concepts.students import simulated_answers
from pipeline_lib.course.tables import Course

KT4EQG = (sys.executable, "-c", "from pipeline_lib.cli.main import main; main()")


def process(command: tuple[object, ...], repeats: int) -> tuple[float, float]:
    """Its best time, and its peak megabytes."""
    # A child's peak starts at its parent's size, so a small parent stands between.
    between = (
        "import resource as r, subprocess as s, sys, time; t = time.perf_counter()\n"
        "s.run(sys.argv[1:], capture_output=True, check=True)\n"
        "print(time.perf_counter() - t, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", between, *map(str, command)]) for _ in range(repeats)]
    return min((float(took), float(memory)) for took, memory in map(bytes.split, runs))


def main(students: tuple[int, int, int, int] = (1, 30, 2000, 20_000)) -> None:
    tutored = Tutored(Path(), None, None)
    course, model = (tutored.project.modules(tutored.course, kind)[tutored.module] for kind in ("modules", "tracers"))
    tables, imports = Course.load(course), process((sys.executable, "-c", "import numpy, polars, typer"), 7)[0]

    def show(label: str, *arguments: object, repeats: int = 1) -> None:
        took, memory = process((*KT4EQG, *arguments), repeats)
        print(f"{label:32} {took:7.2f} s {memory:6.0f} MB {took / imports:6.1f} times the imports", flush=True)

    for command in ("--help", "results", "report"):
        show(command, command, repeats=5 if command == "--help" else 1)
    for size in students:
        with TemporaryDirectory() as scratch:
            folder, out = Path(scratch, "course"), Path(scratch, "out.parquet")
            folder.mkdir()
            answers = simulated_answers(Random(size), tables.concepts, tables.main_questions, size)
            answers.write_csv(file := folder / "responses.csv")
            tables.questions.drop("held_out").write_csv(folder / "questions.csv")
            tables.concepts.write_csv(folder / "concepts.csv")
            print(f"\n{size} simulated students, {answers.height} answers")
            show("check", "check", folder)
            show("tree", "tree", folder)
            show("fit", "fit", folder, "--out", Path(scratch, "model"))
            for command in ("predict", "mastery", "recommend"):
                show(command, command, model, file, "--out", out, repeats=7 if size == 1 else 1)
            for suffix in (".parquet", ".xlsx", ".html"):
                show(f"practice to {suffix}", "practice", "--responses", file, "--out", out.with_suffix(suffix))
            script = f"from benchmarks.commands import api; api({str(file)!r})"
            subprocess.run([sys.executable, "-c", script], check=True, stderr=subprocess.DEVNULL)


def api(file: str) -> None:
    tutor = Tutor.from_project(answers=False)
    calls: dict[str, Callable[[], object]] = {
        "observe": partial(tutor.observe, file),
        "predict": tutor.predict,
        "mastery": tutor.mastery,
    }
    calls |= {"recommend": tutor.recommend, "practice": tutor.practice}
    print("API, ms:", *(f"{name} {1000 * seconds(call, 1):.0f};" for name, call in calls.items()), end=" ")
    question = tutor.tracer.catalogue.questions["question_id"][0]
    turn = seconds(lambda: tutor.answer("sim-001", question, True).practice("sim-001", n=1))
    print(f"one answer and the next question {1000 * turn:.0f}")


if __name__ == "__main__":
    typer.run(main)
