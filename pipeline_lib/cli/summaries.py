"""The summaries that `kt4eqg check` and `kt4eqg results` print."""

from operator import itemgetter
from pathlib import Path

import polars as pl

from pipeline_lib.cli.output import show
from pipeline_lib.core.artifacts import read_json, read_manifest, read_table
from pipeline_lib.course.tables import Course
from pipeline_lib.memory.store import TREES, VERDICTS, Memory
from pipeline_lib.memory.verdicts import standing_verdicts
from pipeline_lib.project.fitting import note_if_synthetic
from pipeline_lib.project.paths import CoursePaths, made
from pipeline_lib.project.project import Project
from pipeline_lib.questions.flags import flag_bank
from pipeline_lib.questions.ranking import ranked_samples
from pipeline_lib.questions.record import from_table
from pipeline_lib.questions.sources import Bank
from pipeline_lib.questions.variants.making import compute_keys
from pipeline_lib.questions.variants.varied_bank import VariedBank
from pipeline_lib.sources.folder import read_bank, read_folder
from pipeline_lib.sources.layout import answer_files


def print_check(folder: Path) -> None:
    """Print what a course holds, and its flagged questions. If it can't be read, the error lists every problem."""
    bank = None if answer_files(folder) else read_bank(folder)
    if bank is None:
        bank = _print_counts(folder).bank_questions
    else:
        print(f"questions: {bank.height}\nanswers: none, as no file's name starts with `responses`")

    questions = Bank(bank).questions()
    computed_keys, _ = compute_keys(questions)
    flags = flag_bank(questions, computed_keys)
    verdicts = standing_verdicts(
        Memory.of(folder).read(VERDICTS), {question.question_id: question for question in questions}
    )
    open_flags = [(question_id, *flag) for question_id, flag in flags.items() if question_id not in verdicts]
    if not open_flags:
        print("No problems found.")
        return
    print(f"The files can be read. These {len(open_flags)} questions are withheld until you mend or approve them:")
    for question_id, name, reason in sorted(open_flags, key=itemgetter(1)):
        print(f"{name}: {question_id!r}. {reason}")


def _print_counts(folder: Path) -> Course:
    reading = read_folder(folder, most_rows=None)
    course = reading.course(seed=0)
    note_if_synthetic(course.synthetic)
    dropped = {f"dropped, {reason.replace('_', ' ')}": rows for reason, rows in reading.tally.dropped.items() if rows}
    built_tree = "built, and remembered" if Memory.of(folder).read(TREES).height else "will be built"
    facts = {
        "rows read": reading.tally.rows_read,
        **dropped,
        **course.counts(),
        "right answers": course.responses["correct"].sum(),
        "questions with text": course.main_questions["text"].count(),
        "order": "as in the file" if course.responses["timestamp"].has_nulls() else "by timestamp",
        "tree": "given" if course.concepts["parent_id"].count() else built_tree,
    }
    for name, value in facts.items():
        print(f"{name}: {value}")
    return course


def print_results(samples: int) -> None:
    """Print each tutored course's exam scores, and up to `samples` each of its drafts and its variants."""
    project = Project()
    rounds = project.param("exam", "rounds")
    for course in project.param("tutored"):
        paths = project.course_paths(course)
        scores_by_module = read_json(made(paths.metrics("exam")))
        simulated = any(read_manifest(path, "course")["synthetic"] for path in paths.module_tables().values())
        title = f"{course} (simulated students)" if simulated else course

        print(f"\n{title}: the tracer's predicted exam score after {rounds} rounds of practice")
        for module, scores in scores_by_module.items():
            histories = scores.pop("histories")
            show(pl.DataFrame({f"{module}: {histories} histories": list(scores), "score": list(scores.values())}))

        drafts = _best_drafts(paths, samples, project.seed)
        print(f"\n{title}: the best-aligned model-written draft, for {drafts.height} concepts. Drafts aren't served.")
        show(drafts)

        if paths.variants.exists():
            variants = _sample_variants(paths, samples, project.seed)
            print(f"\n{title}: {variants.height} of the new questions that `kt4eqg practice` serves, with answers")
            show(variants)
    print(f"\nThe tracers are compared in {project.paths.tracer_comparison}. `kt4eqg report` shows everything.")


def _best_drafts(paths: CoursePaths, concepts: int, seed: int) -> pl.DataFrame:
    """Draw some concepts at random, and return each one's `name` and its best-aligned sample."""
    best = ranked_samples(read_table(made(paths.pool))).unique("concept_id", keep="first").sort("concept_id")
    drawn = best.sample(min(concepts, best.height), seed=seed)
    named = drawn.join(read_table(paths.bank_concepts), on="concept_id")
    return named.select("name", "question", "alignment").sort("name")


def _sample_variants(paths: CoursePaths, concepts: int, seed: int) -> pl.DataFrame:
    """Draw some concepts at random, and a variant on each."""
    shuffled = VariedBank.load(paths.variants).variants.sample(fraction=1, shuffle=True, seed=seed)
    drawn = from_table(shuffled.unique("concept_id", keep="first", maintain_order=True).head(concepts))
    rows = [(variant.full_text, variant.answer, variant.solution) for variant in drawn]
    return pl.DataFrame(rows, dict.fromkeys(("question", "answer", "solution"), pl.String), orient="row")
