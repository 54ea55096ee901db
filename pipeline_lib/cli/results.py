"""A reproduced project's headlines, on the terminal."""

import polars as pl

from pipeline_lib.cli.output import show
from pipeline_lib.cli.project import Project, made
from pipeline_lib.core.artifacts import read_json, read_manifest, read_table
from pipeline_lib.tutor.stock import from_pool


def print_results(samples: int) -> None:
    project = Project()
    for course in project.param("tutored"):
        folder, scores = project.data / course, read_json(made(project.metrics / course / "exam.json"))
        simulated = any(read_manifest(path, "course")["synthetic"] for path in project.modules(course).values())
        title, rounds = course + " (simulated students)" * simulated, project.param("exam", "rounds")
        print(f"\n{title}: the tracer's predicted exam score after {rounds} rounds of practice")
        for module, row in scores.items():
            histories = row.pop("histories")
            show(pl.DataFrame({f"{module}: {histories} histories": list(row), "score": list(row.values())}))
        first = from_pool(read_table(folder / "pool.parquet")).unique("concept_id", keep="first").sort("concept_id")
        names = read_table(folder / "bank" / "concepts.parquet")
        shown = first.sample(min(samples, first.height), seed=project.seed).join(names, on="concept_id")
        print(f"\n{title}: the model-written question that is served first, for {shown.height} concepts")
        show(shown.select("name", "question", "alignment").sort("name"))
    print(f"\nThe tracers are compared in {project.metrics / 'tracers.md'}. `kt4eqg report` shows everything.")
