"""The commands that read a reproduced project."""

from pathlib import Path

import polars as pl

from pipeline_lib.cli.output import note_synthetic, show
from pipeline_lib.cli.project import Project
from pipeline_lib.core.artifacts import read_json, read_manifest, read_table
from pipeline_lib.core.messages import UserError, note, some
from pipeline_lib.course.splits import masked
from pipeline_lib.course.tables import Course
from pipeline_lib.generator.gates import needs_picture
from pipeline_lib.sources.answers import read_responses
from pipeline_lib.tracers.registry import load_tracer
from pipeline_lib.tutor.practice import practice


def _pick(kind: str, wanted: str | None, choices: list[str]) -> str:
    if not choices:
        raise UserError("No course is listed under `tutored` in params.yaml, so there are no questions.")
    if wanted is None and len(choices) > 1:
        note(f"Using the {kind} {choices[0]!r}. Pass --{kind} for {some(choices[1:])}.")
    if wanted is not None and wanted not in choices:
        raise UserError(f"There is no {kind} {wanted!r} to practise. Choose from {some(choices)}.")
    return wanted or choices[0]


def _made(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path} is not there yet. Run `dvc repro` first.")
    return path


def _generated(folder: Path) -> pl.DataFrame:
    """The pool's questions that passed the gates, best first, with no two alike in wording or in their numbers."""
    passed = read_table(_made(folder / "pool.parquet")).filter(pl.col("rejected").is_null())
    passed = passed.sort("alignment", descending=True, maintain_order=True)
    numbers = pl.col("question").str.extract_all(r"\d+").list.join(" ")
    passed = passed.filter((numbers == "") | pl.struct("concept_id", numbers).is_first_distinct())
    return passed.filter(masked(pl.col("question")).is_first_distinct()).with_columns(source=pl.lit("generated"))


def questions_for(
    course: str | None,
    module: str | None,
    student: str | None,
    responses: Path | None,
    rounds: int,
    generated: bool,
) -> pl.DataFrame:
    project = Project()
    course = _pick("course", course, list(project.param("tutored")))
    modules, folder = project.modules(course), project.data / course
    module = _pick("module", module, list(modules))
    tracer = load_tracer(project.modules(course, "tracers")[module])
    note_synthetic(tracer.catalogue.synthetic)
    answers = read_responses(responses) if responses else Course.load(modules[module]).responses
    if student is not None:
        everyone = answers["student_id"].unique().sort()
        if student not in everyone:
            raise UserError(f"The student {student!r} has no answers here. The students are {some(everyone, 5)}.")
        answers = answers.filter(pl.col("student_id") == student)
    bank = read_table(_made(folder / "judged_bank.parquet")).rename({"text": "question"})
    seen = answers.join(bank, on="question_id").select("student_id", "question")
    stock = bank.filter(~needs_picture(pl.col("question"))).with_columns(source=pl.lit("bank"))
    stock = stock.sort("alignment", descending=True, maintain_order=True)
    if generated:
        stock = pl.concat([_generated(folder), stock], how="diagonal")
    served = practice(tracer, answers, stock, seen, rounds)
    if generated:
        note("Generated questions are model-written and have no answers. Read them before you hand them out.")
        if from_bank := (served["source"] == "bank").sum():
            note(f"{from_bank} questions come from the bank, as no generated one was left for their concept.")
    if short := answers["student_id"].n_unique() * rounds - served.height:
        note(f"{short} places are empty, as those students have met every question there is.")
    return served


def print_results(samples: int) -> None:
    project = Project()
    for course in project.param("tutored"):
        folder = project.data / course
        scores = read_json(_made(project.metrics / course / "exam.json"))
        title = course + (" (synthetic)" if read_manifest(_made(folder / "read"), "course")["synthetic"] else "")
        print(
            f"\n{title}: the tracer's predicted exam score after {project.param('exam', 'rounds')} rounds of practice"
        )
        for module, row in scores.items():
            histories = row.pop("histories")
            show(pl.DataFrame({f"{module}: {histories} histories": list(row), "score": list(row.values())}))
        first = _generated(folder).unique("concept_id", keep="first").sort("concept_id")
        names = read_table(folder / "bank" / "concepts.parquet")
        shown = first.sample(min(samples, first.height), seed=project.seed).join(
            names, on="concept_id", maintain_order="left"
        )
        print(f"\n{title}: the model-written question that is served first, for {shown.height} concepts")
        show(shown.select("name", "question", "alignment"))
