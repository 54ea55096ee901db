"""Read XES3G5M as its makers' archive unpacks.

A question lists its concepts as routes down from a root, such as `Arithmetic----Addition`. A concept's id is its whole
route, because one name can sit under several parents.
"""

from pathlib import Path

import polars as pl

from pipeline_lib.course.tables import CONCEPTS
from pipeline_lib.sources.reading import Reading, Tally
from pipeline_lib.sources.vendor import expecting, keep_right_or_wrong, load_json, right_or_wrong, with_options

QUESTIONS = "metadata/questions.json"
SEQUENCES = ("question_level/train_valid_sequences_quelevel.csv", "question_level/test_quelevel.csv")

_ROUTE_SEPARATOR = "----"
_PADDING = "-1"
_QUESTION_COLUMNS = dict.fromkeys(("question_id", "concept_id", "text", "answer"), pl.String)


def read_xes3g5m(root: Path) -> Reading:
    """Read the questions, the tree that their routes make, and the answers of the makers' training and test sets."""
    question_rows = []
    routes = []
    with expecting(root / QUESTIONS, "XES3G5M's questions"):
        for question_id, question in load_json(root / QUESTIONS).items():
            text = with_options(question["content"], question.get("options"))
            answer = "; ".join(map(str, question["answer"])) or None
            for written_route in question["kc_routes"]:
                route = tuple(name.strip() for name in written_route.split(_ROUTE_SEPARATOR))
                question_rows.append((question_id, _concept_id(route), text, answer))
                routes.append(route)
    questions = pl.DataFrame(question_rows, _QUESTION_COLUMNS, orient="row")

    rows = pl.concat(_read_sequences(root / file) for file in SEQUENCES)
    tally = Tally(rows_read=rows.height)
    rows = tally.keep(rows, pl.col("question_id") != _PADDING, "padding")
    rows = keep_right_or_wrong(rows, tally)
    return Reading(rows, questions, tally, _concepts_along(routes))


def _concept_id(route: tuple[str, ...]) -> str:
    return _ROUTE_SEPARATOR.join(route)


def _concepts_along(routes: list[tuple[str, ...]]) -> pl.DataFrame:
    """Return the CONCEPTS table that has a row for every step of every route."""
    concepts = {}
    for route in dict.fromkeys(routes):
        for depth, name in enumerate(route):
            concept_id = _concept_id(route[: depth + 1])
            parent_id = _concept_id(route[:depth]) or None
            concepts[concept_id] = {"concept_id": concept_id, "name": name, "parent_id": parent_id}
    return pl.DataFrame(list(concepts.values()), CONCEPTS)


def _read_sequences(path: Path) -> pl.DataFrame:
    """Return a row per answer, padding included, from a file whose cells are comma-separated lists.

    The file's order is kept, since about half of all neighbouring timestamps tie.
    """
    list_columns = ["questions", "responses", "timestamps"]
    with expecting(path, "XES3G5M's question-level sequences"):
        return (
            pl.scan_csv(path, infer_schema=False, glob=False)
            .select("uid", pl.col(list_columns).str.split(","))
            .explode(list_columns)
            .select(
                student_id="uid",
                question_id="questions",
                correct=right_or_wrong("responses"),
                timestamp=pl.col("timestamps").cast(pl.Int64).cast(pl.Datetime("ms")),
            )
            .collect()
        )
