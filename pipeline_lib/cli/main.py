"""The `kt4eqg` commands. Each imports what it needs when it runs, so that the others start quickly."""

import sys
from datetime import date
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
Responses = Annotated[Path, typer.Argument(metavar="RESPONSES", help="A table of answers, or a course's folder.")]
Out = Annotated[Path | None, typer.Option(help="Write a .parquet, .csv, .json or .xlsx file.")]
_HIGHEST_SEED = 2**32 - 1


class QuestionSource(StrEnum):
    generated = "generated"
    variant = "variant"
    bank = "bank"


class Difficulty(StrEnum):
    easy = "easy"
    medium = "medium"
    hard = "hard"


class PolicyName(StrEnum):
    greedy = "greedy"
    planner = "planner"
    weakest = "weakest"
    random = "random"


def _tutor_with_answers(model: Path, responses: Path, out: Path | None) -> "Tutor":
    """Load a model and give it the answers, having first refused an `out` that can't be written."""
    from pipeline_lib.api import Tutor
    from pipeline_lib.cli.output import check_table_out

    check_table_out(out, model, responses)
    return Tutor.load(model).observe(responses)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    course: Annotated[Path | None, typer.Option(help="Your course's folder, which is copied in.")] = None,
    preset: str = "demo",
    audience: Annotated[str, typer.Option(help="Whom your course's questions are for.")] = "students",
) -> None:
    """Make a git and DVC project, ready for `dvc repro`."""
    from pipeline_lib.project import scaffold

    scaffold.init(folder, course, preset, audience)
    note(f"Made {folder}. Go there, and run `dvc repro`.")


@app.command()
def use(
    preset: str,
    force: Annotated[bool, typer.Option("--force", help="Discard your edits.")] = False,
    assistments: Annotated[list[int] | None, typer.Option(metavar="YEAR", help="Also evaluate on this set.")] = None,
) -> None:
    """Rewrite params.yaml from a preset."""
    from pipeline_lib.project import presets

    presets.use(preset, force, assistments or ())
    note(f"params.yaml is now {preset}. Run `dvc repro`.")


@app.command()
def doctor() -> None:
    """List whatever would stop `dvc repro`: data, models, GPUs, memory, disk and batch sizes."""
    from pipeline_lib.project.doctor import Doctor
    from pipeline_lib.project.project import Project

    Doctor(Project()).examine()


@app.command()
def check(course: CoursePath) -> None:
    """Count what a course holds, and list every problem with its file and row."""
    from pipeline_lib.cli.summaries import print_check

    print_check(course)


@app.command()
def tree(
    course: CoursePath,
    out: Out = None,
    seed: Annotated[int | None, typer.Option(min=0, max=_HIGHEST_SEED, help="Else its project's, or 0.")] = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Forget the built tree, and build it anew.")] = False,
) -> None:
    """The course's tree, built if it has none, as a `concepts` table that you can edit and feed back."""
    from pipeline_lib.cli.output import check_tree_out, show
    from pipeline_lib.project.fitting import tree_of_folder

    check_tree_out(out, course)
    show(tree_of_folder(course, seed, rebuild), out)


@app.command()
def fit(
    course: CoursePath,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    model: Annotated[str, typer.Option(help="kt2, dckt, bkt, dkt, dkvmn, sakt, ckt, akt or blend.")] = "kt2",
    seed: Annotated[int, typer.Option(min=0, max=_HIGHEST_SEED, help="Seeds training, and any built tree.")] = 0,
) -> None:
    """Fit a tracer to all of a course's students."""
    from pipeline_lib.project.destinations import check_destination
    from pipeline_lib.project.fitting import fit_and_save

    check_destination(out)
    fit_and_save(course, model, seed, out)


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

    show(_tutor_with_answers(model, responses, out).predict(adapt=adapt), out)
    note("Judge accuracy only on answers that the model wasn't fitted to. On the others it is optimistic.")


@app.command()
def mastery(model: Model, responses: Responses, out: Out = None) -> None:
    """Each student's mastery of each concept."""
    from pipeline_lib.cli.output import show

    show(_tutor_with_answers(model, responses, out).mastery(), out)


@app.command()
def recommend(
    model: Model,
    responses: Responses,
    top: Annotated[int, typer.Option(min=1, help="Concepts per student.")] = 3,
    out: Out = None,
) -> None:
    """The concepts most worth practising, by education value."""
    from pipeline_lib.cli.output import show

    show(_tutor_with_answers(model, responses, out).recommend(top=top), out)


@app.command()
def questions(
    course: Annotated[Path, typer.Argument(metavar="COURSE", help="A folder with a `questions` table.")] = Path(),
    per_question: Annotated[int, typer.Option(min=1, help="The most variants of each bank question.")] = 3,
    concept: Annotated[str | None, typer.Option(metavar="ID", help="Only this concept's questions.")] = None,
    difficulty: Annotated[Difficulty | None, typer.Option(help="Else the three levels in turn.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other numbers.")] = 0,
    out: Out = None,
) -> None:
    """New questions with answers and solutions: the bank's, with other numbers."""
    from pipeline_lib.api import make_questions
    from pipeline_lib.cli.output import check_questions_out, show

    check_questions_out(out, course)
    show(make_questions(course, per_question, concept, difficulty and difficulty.value, seed), out)


@app.command()
def practice(
    student: Annotated[str | None, typer.Option(help="Just this student.")] = None,
    responses: Annotated[
        list[Path] | None, typer.Option(help="These answers, in place of the course's. Repeat it for several files.")
    ] = None,
    rounds: Annotated[int, typer.Option("-n", min=1, help="Questions per student.")] = 5,
    set_name: Annotated[
        str | None, typer.Option("--set", metavar="NAME", help="The set to make or repeat; else today's date.")
    ] = None,
    source: Annotated[QuestionSource | None, typer.Option(help="Else every source of checked questions.")] = None,
    difficulty: Annotated[Difficulty | None, typer.Option(help="Only questions of this level.")] = None,
    policy: Annotated[PolicyName, typer.Option(help="How concepts are chosen.")] = PolicyName.greedy,
    course: Annotated[str | None, typer.Option(help="A name under `tutored`; else the first.")] = None,
    module: Annotated[str | None, typer.Option(help="One of the course's modules; else the first.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write a table's file or an .html worksheet, and record the set.")
    ] = None,
) -> None:
    """Questions for each student, in a reproduced project."""
    from pipeline_lib.api import Tutor
    from pipeline_lib.cli.output import check_students_out, check_table_out, show, write_worksheet

    files = responses or []
    worksheet = out if out and out.suffix.lower() == ".html" else None
    if worksheet:
        check_students_out(worksheet, *files)
    else:
        check_table_out(out, *files)

    tutor = Tutor.from_project(".", course, module, answers=not files)
    if files:
        tutor.observe(files)
    set_name = set_name or date.today().isoformat()
    served = tutor.practice(
        student,
        rounds,
        source,
        policy,
        reasons=bool(worksheet),
        set_name=set_name,
        record=bool(out),
        difficulty=difficulty and difficulty.value,
    )
    if worksheet:
        write_worksheet(served, tutor.tracer.catalogue.synthetic, worksheet)
    else:
        show(served, out)


@app.command()
def results(samples: Annotated[int, typer.Option(min=0, help="Questions to show per course.")] = 10) -> None:
    """Exam scores, sample drafts and sample practice, in a reproduced project."""
    from pipeline_lib.cli.summaries import print_results

    print_results(samples)


@app.command()
def report() -> None:
    """Name the project's HTML report and, from a terminal, open it."""
    from pipeline_lib.project.paths import made
    from pipeline_lib.project.project import Project

    path = made(Project().paths.report).resolve()
    print(path)
    if sys.stdout.isatty():
        typer.launch(path.as_uri())


def main() -> None:
    run(app)
