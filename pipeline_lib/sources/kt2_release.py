"""The KT² authors' release of XES3G5M and MOOCRadar, with the published trees of its six modules."""

from pathlib import Path

import polars as pl

from pipeline_lib.course.tables import CONCEPTS
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.vendor import expecting, json_lines, load_json, right_or_wrong


def published_trees(root: Path, dataset: str) -> pl.DataFrame:
    """Within these modules a name has one parent, so names serve as ids."""
    rows = []
    for path in sorted((root / "KC_tree" / dataset / "subtree").glob("*_subtree.json")):
        with expecting(path, "a published tree"):
            nodes = load_json(path)
            module = path.name.removesuffix("_subtree.json").replace("_", " ")
            for name, node in nodes.items():
                parent = next((parent for parent in node["parents"] if parent in nodes), None)
                rows.append((name, name if parent else module, parent, None))
    return pl.DataFrame(rows, CONCEPTS, orient="row")


def read_release(root: Path, dataset: str) -> Reading:
    concepts = published_trees(root, dataset)
    merged = load_json(root / "KC_tree" / dataset / "merged_mapping.json")
    with expecting(path := root / "dataset" / dataset / "question_info.json", "the release's questions"):
        questions = pl.DataFrame(
            [(key, merged.get(q["kc"], q["kc"]), q["content"], q["difficulty"]) for key, q in load_json(path).items()],
            ["question_id", "concept_id", "text", "difficulty"],
            orient="row",
        ).filter(pl.col("concept_id").is_in(concepts["concept_id"].implode()))
    with expecting(path := path.with_name("recordings.jsonl"), "the release's answers"):
        rows = pl.concat(
            pl.DataFrame(
                {
                    "student_id": [str(log["student_id"])] * len(log["exercises_logs"]),
                    "question_id": list(map(str, log["exercises_logs"])),
                    "correct": list(map(float, log["is_corrects"])),
                },
                {"student_id": pl.String, "question_id": pl.String, "correct": pl.Float64},
            )
            for log in json_lines(path)
        )
    tally = Tally(rows.height)
    rows = tally.keep(
        rows.with_columns(correct=right_or_wrong("correct")), pl.col("correct").is_not_null(), "not_0_or_1"
    )
    rows = tally.keep(rows, pl.col("question_id").is_in(questions["question_id"].implode()), "outside_the_modules")
    return Reading(rows, questions, tally, concepts)
