"""Write the synthetic demo course: `python -m scripts.make_demo data/demo-course`."""

from pathlib import Path
from random import Random

import polars as pl
import typer

from pipeline_lib.concepts.students import simulated_answers
from scripts.demo_questions import TOPICS

QUESTIONS_PER_CONCEPT = 30
STUDENTS = 200


def _bank(r: Random) -> tuple[pl.DataFrame, pl.DataFrame]:
    concepts: list[tuple[str, str, str | None]] = [("maths", "Primary maths (synthetic)", None)]
    questions: list[tuple[str, str, str, str]] = []
    for topic, leaves in TOPICS.items():
        topic_id = topic.lower().replace(" ", "-")
        concepts.append((topic_id, topic, "maths"))
        for name, write in leaves.items():
            leaf_id = name.lower().replace(" ", "-")
            concepts.append((leaf_id, name, topic_id))
            written: dict[str, object] = {}
            while len(written) < QUESTIONS_PER_CONCEPT:
                pairs = write(r)
                written.setdefault(*pairs[len(written) % len(pairs)])
            for text, answer in written.items():
                questions.append((f"q{len(questions) + 1:03}", leaf_id, text, str(answer)))
    return (
        pl.DataFrame(concepts, ["concept_id", "name", "parent_id"], orient="row"),
        pl.DataFrame(questions, ["question_id", "concept_id", "text", "answer"], orient="row"),
    )


def main(folder: Path, seed: int = 0) -> None:
    r = Random(seed)
    concepts, questions = _bank(r)
    folder.mkdir(parents=True, exist_ok=True)
    concepts.write_csv(folder / "concepts.csv")
    questions.write_csv(folder / "questions.csv")
    simulated_answers(r, concepts, questions, STUDENTS).write_csv(folder / "responses.csv", datetime_format="%F %T")
    (folder / "course.yaml").write_text(
        "# Made by scripts/make_demo.py: model-written patterns, simulated students.\nsynthetic: true\n"
    )


if __name__ == "__main__":
    typer.run(main)
