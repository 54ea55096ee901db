"""Write the synthetic demo course: `python -m scripts.make_demo data/demo-course`."""

from datetime import datetime, timedelta
from math import exp
from pathlib import Path
from random import Random

import polars as pl
import typer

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


def _answers(r: Random, concepts: pl.DataFrame, questions: pl.DataFrame) -> pl.DataFrame:
    """Students differ overall, by topic, by concept and in how fast they learn. This is not KT²'s model."""
    bank = dict(questions.group_by("concept_id", maintain_order=True).agg("question_id").iter_rows())
    topic_of = dict(concepts.select("concept_id", "parent_id").iter_rows())
    hardness = {key: r.gauss(0, 0.6) for key in (*bank, *questions["question_id"])}
    rows = []
    for number in range(1, STUDENTS + 1):
        ability, pace = r.gauss(-0.4, 1.0), r.uniform(0.05, 0.35)
        flair = {key: r.gauss(0, 1.0) for key in topic_of}
        skill = {leaf: ability + flair[topic_of[leaf]] + 0.8 * flair[leaf] - hardness[leaf] for leaf in bank}
        for day in range(r.randint(14, 22)):
            leaf = r.choice(list(bank))
            when = datetime(2026, 3, 2, 9) + timedelta(days=day, minutes=r.randint(0, 360))
            for question in r.sample(bank[leaf], r.randint(2, 5)):
                p = 0.08 + 0.88 / (1 + exp(1.4 * (hardness[question] - skill[leaf])))
                when += timedelta(seconds=r.randint(20, 180))
                rows.append((f"sim-{number:03}", question, int(r.random() < p), str(when)))
                skill[leaf] += pace
    return pl.DataFrame(rows, ["student_id", "question_id", "correct", "timestamp"], orient="row")


def main(folder: Path, seed: int = 0) -> None:
    r = Random(seed)
    concepts, questions = _bank(r)
    folder.mkdir(parents=True, exist_ok=True)
    concepts.write_csv(folder / "concepts.csv")
    questions.write_csv(folder / "questions.csv")
    _answers(r, concepts, questions).write_csv(folder / "responses.csv")
    (folder / "course.yaml").write_text(
        "# Made by scripts/make_demo.py: model-written patterns, simulated students.\nsynthetic: true\n"
    )


if __name__ == "__main__":
    typer.run(main)
