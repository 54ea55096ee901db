"""The summaries that `kt4eqg check` and `kt4eqg results` print."""

from pathlib import Path

import polars as pl

from pipeline_lib.cli.output import show
from pipeline_lib.core.artifacts import read_json, read_manifest, read_table
from pipeline_lib.memory.store import TREES, Memory
from pipeline_lib.project.fitting import note_if_synthetic
from pipeline_lib.project.paths import CoursePaths, made
from pipeline_lib.project.project import Project
from pipeline_lib.questions.ranking import ranked_samples
from pipeline_lib.sources.folder import read_folder


def print_check(folder: Path) -> None:
    """Print what a course holds. If it has problems, the reading raises an error that lists them all."""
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
    print("No problems found.")


def print_results(samples: int) -> None:
    """Print each tutored course's exam scores, and up to `samples` of the generator's drafts."""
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
    print(f"\nThe tracers are compared in {project.paths.tracer_comparison}. `kt4eqg report` shows everything.")


def _best_drafts(paths: CoursePaths, concepts: int, seed: int) -> pl.DataFrame:
    """Draw some concepts at random, and return each one's `name` and its best-aligned sample."""
    best = ranked_samples(read_table(made(paths.pool))).unique("concept_id", keep="first").sort("concept_id")
    drawn = best.sample(min(concepts, best.height), seed=seed)
    named = drawn.join(read_table(paths.bank_concepts), on="concept_id")
    return named.select("name", "question", "alignment").sort("name")
