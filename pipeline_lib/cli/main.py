"""The `kt4eqg` commands. Each imports what it needs when it runs, so that the others start quickly."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_lib.core.messages import UserError, note, run

if TYPE_CHECKING:
    import polars as pl

    from pipeline_lib.course.tables import Course
    from pipeline_lib.tracers.protocol import Tracer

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


def _course_with_tree(path: Path, seed: int) -> "Course":
    from pipeline_lib.cli.output import note_synthetic
    from pipeline_lib.concepts.shape import with_tree
    from pipeline_lib.sources.folder import read_folder

    reading = read_folder(path)
    course = reading.course(seed)
    reading.tally.note_dropped()
    note_synthetic(course.synthetic)
    return with_tree(course, seed)


def _open(model: Path, responses: Path, out: Path | None) -> tuple["Tracer", "pl.DataFrame"]:
    from pipeline_lib.cli.output import check_out, note_synthetic
    from pipeline_lib.sources.answers import read_responses
    from pipeline_lib.tracers.registry import load_tracer

    check_out(out, model, responses)
    tracer = load_tracer(model)
    note_synthetic(tracer.catalogue.synthetic)
    return tracer, read_responses(responses)


@app.command()
def use(preset: str, force: Annotated[bool, typer.Option("--force", help="Discard your edits.")] = False) -> None:
    """Rewrite params.yaml from a preset."""
    from pipeline_lib.cli import presets

    presets.use(preset, force)
    note(f"params.yaml is now {preset}. Run `dvc repro`.")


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
    from pipeline_lib.cli.output import check_out, show

    check_out(out, course)
    show(_course_with_tree(course, seed).concepts, out)


@app.command()
def fit(
    course: CoursePath,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    model: Annotated[str, typer.Option(help="kt2, dckt, bkt, dkt, dkvmn, sakt, ckt, akt or blend.")] = "kt2",
    seed: Seed = 0,
) -> None:
    """Fit a tracer to all of a course's students."""
    from pipeline_lib.core.artifacts import check_replaceable
    from pipeline_lib.core.resuming import work_folder
    from pipeline_lib.tracers.registry import fit_tracer, save_tracer, tracer_kind

    tracer_kind(model)
    check_replaceable(out)
    tables = _course_with_tree(course, seed)
    with work_folder(out.resolve().with_name(f".{out.name}.work"), (model, seed), course) as work:
        save_tracer(fit_tracer(model, tables, seed=seed, work=work), out)
    note(f"Fitted {model} to {tables.responses.height} answers of {tables.students.height} students: {out}")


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
    from pipeline_lib.course.splits import digests
    from pipeline_lib.tracers.scoring import predictions

    tracer, answers = _open(model, responses, out)
    if known := digests(answers["student_id"].unique(), 0).is_in(tracer.catalogue.students.implode()).sum():
        note(f"The model was fitted to {known} of these students. Accuracy on answers it was fitted to is optimistic.")
    method = getattr(tracer, "predict_adapting" if adapt else "predict", None)
    if method is None:
        raise UserError("Only kt2 learns as answers come. Leave out --adapt.")
    show(predictions(answers, method(answers)), out)


@app.command()
def mastery(model: Model, responses: Responses, out: Out = None) -> None:
    """Each student's mastery of each concept."""
    from pipeline_lib.cli.output import show
    from pipeline_lib.tutor import advice

    show(advice.mastery(*_open(model, responses, out)), out)


@app.command()
def recommend(
    model: Model,
    responses: Responses,
    top: Annotated[int, typer.Option(min=1, help="Concepts per student.")] = 3,
    out: Out = None,
) -> None:
    """The concepts most worth practising, by education value."""
    from pipeline_lib.cli.output import show
    from pipeline_lib.tutor import advice

    show(advice.recommend(*_open(model, responses, out), top), out)


@app.command()
def practice(
    student: Annotated[str | None, typer.Option(help="Just this student.")] = None,
    responses: Annotated[Path | None, typer.Option(help="These answers, in place of the course's.")] = None,
    rounds: Annotated[int, typer.Option("-n", min=1, help="Questions per student.")] = 5,
    source: QuestionSource = QuestionSource.generated,
    course: Annotated[str | None, typer.Option(help="A name under `tutored`; else the first.")] = None,
    module: Annotated[str | None, typer.Option(help="One of the course's modules; else the first.")] = None,
    out: Out = None,
) -> None:
    """Questions for each student, in a reproduced project."""
    from pipeline_lib.cli.output import check_out, show
    from pipeline_lib.cli.tutoring import questions_for

    check_out(out, responses)
    show(questions_for(course, module, student, responses, rounds, source == QuestionSource.generated), out)


@app.command()
def results(samples: Annotated[int, typer.Option(min=0, help="Questions to show per course.")] = 10) -> None:
    """Exam scores and sample questions, in a reproduced project."""
    from pipeline_lib.cli.tutoring import print_results

    print_results(samples)


def main() -> None:
    run(app)
