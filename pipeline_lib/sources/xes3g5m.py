"""XES3G5M, as its makers' archive unpacks."""

from pathlib import Path

import polars as pl

from pipeline_lib.course.tables import CONCEPTS
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.vendor import expecting, load_json, right_or_wrong, with_options

QUESTIONS = "metadata/questions.json"
SEQUENCES = ("question_level/train_valid_sequences_quelevel.csv", "question_level/test_quelevel.csv")
JOIN = "----"


def read_xes3g5m(root: Path) -> Reading:
    """A concept's id is its whole route, because one name can sit under several parents."""
    questions, concepts = [], {}
    with expecting(root / QUESTIONS, "XES3G5M's questions"):
        for key, question in load_json(root / QUESTIONS).items():
            text = with_options(question["content"], question.get("options"))
            answer = "; ".join(map(str, question["answer"])) or None
            for route in question["kc_routes"]:
                names = [name.strip() for name in route.split(JOIN)]
                questions.append((key, JOIN.join(names), text, answer))
                for depth, name in enumerate(names):
                    node = JOIN.join(names[: depth + 1])
                    concepts[node] = (node, name, JOIN.join(names[:depth]) or None, None)
    rows = pl.concat(_sequences(root / name) for name in SEQUENCES)
    tally = Tally(rows.height)
    rows = tally.keep(rows, pl.col("question_id") != "-1", "padding")
    rows = tally.keep(rows, pl.col("correct").is_not_null(), "not_0_or_1")
    return Reading(
        rows,
        pl.DataFrame(
            questions, dict.fromkeys(("question_id", "concept_id", "text", "answer"), pl.String), orient="row"
        ),
        tally,
        pl.DataFrame(list(concepts.values()), CONCEPTS, orient="row"),
    )


def _sequences(path: Path) -> pl.DataFrame:
    """In the file's order: about half of all neighbouring timestamps tie."""
    lists = ["questions", "responses", "timestamps"]
    with expecting(path, "XES3G5M's question-level sequences"):
        return (
            pl.scan_csv(path, infer_schema=False, glob=False)
            .select("uid", pl.col(lists).str.split(","))
            .explode(lists)
            .select(
                student_id="uid",
                question_id="questions",
                correct=right_or_wrong("responses"),
                timestamp=pl.col("timestamps").cast(pl.Int64).cast(pl.Datetime("ms")),
            )
            .collect()
        )
