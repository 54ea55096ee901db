"""The `kt4eqg` commands. Each imports what it needs when it runs, so that the others start quickly."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_lib.core.messages import note, run

if TYPE_CHECKING:
    from pipeline_lib.api import Tutor

app = typer.Typer(
    help="Work out what each student knows, choose what to practise, and write questions for it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

CoursePath = Annotated[Path, typer.Argument(metavar="COURSE", help="A folder of course tables.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder written by `fit` or the trace stage.")]
Responses = Annotated[Path, typer.Argument(metavar="RESPONSES", help="A table of answers.")]
Out = Annotated[Path | None, typer.Option(help="Write a .parquet, .csv, .json or .xlsx file.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds training, and the tree where one is built.")]


class QuestionSource(StrEnum):
    generated = "generated"
    bank = "bank"


class PolicyName(StrEnum):
    greedy = "greedy"
    planner = "planner"
    weakest = "weakest"
    random = "random"


def _open(model: Path, responses: Path, out: Path | None) -> "Tutor":
    from pipeline_lib.api import Tutor
    from pipeline_lib.cli.output import check_out

    check_out(out, model, responses)
    return Tutor.load(model).observe(responses)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    course: Annotated[Path | None, typer.Option(help="Your course's folder, which is copied in.")] = None,
    preset: str = "demo",
    audience: Annotated[str, typer.Option(help="Whom your course's questions are for.")] = "students",
) -> None:
    """Make a git and DVC project, ready for `dvc repro`."""
    from pipeline_lib.cli import scaffold

    scaffold.init(folder, course, preset, audience)
    note(f"Made {folder}. Go there, and run `dvc repro`.")


@app.command()
def use(
    preset: str,
    force: Annotated[bool, typer.Option("--force", help="Discard your edits.")] = False,
    assistments: Annotated[list[int] | None, typer.Option(metavar="YEAR", help="Also evaluate on this set.")] = None,
) -> None:
    """Rewrite params.yaml from a preset."""
    from pipeline_lib.cli import presets

    presets.use(preset, force, assistments or ())
    note(f"params.yaml is now {preset}. Run `dvc repro`.")


@app.command()
def doctor() -> None:
    """List whatever would stop `dvc repro`: data, models, GPUs, memory, disk and batch sizes."""
    from pipeline_lib.cli.doctor import Doctor
    from pipeline_lib.cli.project import Project

    Doctor(Project()).examine()


@app.command()
def check(course: CoursePath) -> None:
    """Count what a course holds, and list every problem with its file and row."""
    from pipeline_lib.cli.output import note_synthetic
    from pipeline_lib.sources.folder import read_folder

    reading = read_folder(course, most_rows=None)
    tables = reading.course(seed=0)
    note_synthetic(tables.synthetic)
    dropped = {f"dropped, {reason.replace('_', ' ')}": rows for reason, rows in reading.tally.dropped.items() if rows}
    facts = {
        "rows read": reading.tally.rows_read,
        **dropped,
        **tables.counts(),
        "right answers": tables.responses["correct"].sum(),
        "questions with text": tables.main_questions["text"].count(),
        "order": "by timestamp" if tables.responses["timestamp"].count() else "as in the file",
        "tree": "given" if tables.concepts["parent_id"].count() else "will be built",
    }
    print(*(f"{name}: {value}" for name, value in facts.items()), "No problems found.", sep="\n")


@app.command()
def tree(course: CoursePath, out: Out = None, seed: Seed = 0) -> None:
    """The course's tree, built if it has none, as a `concepts` table that you can edit and feed back."""
    from pipeline_lib.cli.fitting import course_with_tree
    from pipeline_lib.cli.output import check_out, show

    check_out(out, course)
    show(course_with_tree(course, seed).concepts, out)


@app.command()
def fit(
    course: CoursePath,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    model: Annotated[str, typer.Option(help="kt2, dckt, bkt, dkt, dkvmn, sakt, ckt, akt or blend.")] = "kt2",
    seed: Seed = 0,
) -> None:
    """Fit a tracer to all of a course's students."""
    from pipeline_lib.api import Tutor
    from pipeline_lib.cli.fitting import fit_course
    from pipeline_lib.core.artifacts import check_replaceable
    from pipeline_lib.core.resuming import work_folder

    check_replaceable(out)
    with work_folder(out.resolve().with_name(f".{out.name}.work"), (model, seed), course) as work:
        Tutor(fit_course(course, model, seed, work)).save(out)


@app.command()
def predict(
    model: Model,
    responses: Responses,
    out: Out = None,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="kt2 only: also learn from all students' earlier answers.")
    ] = False,
) -> None:
    """The chance of each answer being right, from that student's earlier answers."""
    from pipeline_lib.cli.output import show

    show(_open(model, responses, out).predict(adapt=adapt), out)


@app.command()
def mastery(model: Model, responses: Responses, out: Out = None) -> None:
    """Each student's mastery of each concept."""
    from pipeline_lib.cli.output import show

    show(_open(model, responses, out).mastery(), out)


@app.command()
def recommend(
    model: Model,
    responses: Responses,
    top: Annotated[int, typer.Option(min=1, help="Concepts per student.")] = 3,
    out: Out = None,
) -> None:
    """The concepts most worth practising, by education value."""
    from pipeline_lib.cli.output import show

    show(_open(model, responses, out).recommend(top=top), out)


@app.command()
def practice(
    student: Annotated[str | None, typer.Option(help="Just this student.")] = None,
    responses: Annotated[Path | None, typer.Option(help="These answers, in place of the course's.")] = None,
    rounds: Annotated[int, typer.Option("-n", min=1, help="Questions per student.")] = 5,
    source: QuestionSource = QuestionSource.generated,
    policy: Annotated[PolicyName, typer.Option(help="How concepts are chosen.")] = PolicyName.greedy,
    course: Annotated[str | None, typer.Option(help="A name under `tutored`; else the first.")] = None,
    module: Annotated[str | None, typer.Option(help="One of the course's modules; else the first.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write a table's file, or an .html worksheet.")] = None,
) -> None:
    """Questions for each student, in a reproduced project."""
    from pipeline_lib.api import Tutor
    from pipeline_lib.cli.output import check_out, show, write_worksheet

    sheet = out if out and out.suffix.lower() == ".html" else None
    check_out(None if sheet else out, responses)
    tutor = Tutor.from_project(".", course, module, answers=not responses)
    served = (tutor.observe(responses) if responses else tutor).practice(student, rounds, source, policy, bool(sheet))
    if sheet:
        write_worksheet(served, tutor.tracer.catalogue.synthetic, sheet)
    else:
        show(served, out)


@app.command()
def results(samples: Annotated[int, typer.Option(min=0, help="Questions to show per course.")] = 10) -> None:
    """Exam scores and sample questions, in a reproduced project."""
    from pipeline_lib.cli.results import print_results

    print_results(samples)


@app.command()
def report() -> None:
    """Name the project's HTML report and, from a terminal, open it."""
    from pipeline_lib.cli.project import Project, made

    print(path := made(Project().report).resolve())
    if sys.stdout.isatty():
        typer.launch(path.as_uri())


def main() -> None:
    run(app)
