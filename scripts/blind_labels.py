"""Have served variants labelled blind: `python -m scripts.blind_labels draw`, and then `score`.

`draw` shuffles a seeded sample of variants in with real bank questions and with broken ones, and writes three files:

- `questions.json` has each one's number and text. The labeller solves them all from this alone.
- `answers.json` has each one's answer and solution, to be opened only then.
- `origins.json` says what each one is. The labeller never sees it.

The labeller writes `labels.csv`, with the columns `number, solvable, sensible, answer_right, solution_right`, each
yes or no. `score` joins that to the origins, and writes the labels by question id, without any question's text.
"""

import json
import re
from pathlib import Path
from random import Random
from typing import Any

import polars as pl
import typer

from pipeline_lib.api import make_questions
from pipeline_lib.core.atomic import write_text
from pipeline_lib.memory.variants import PER_QUESTION
from pipeline_lib.questions.sources import Bank
from pipeline_lib.sources.folder import read_bank

CONTROLS = 10
"""How many real questions are mixed in, and how many broken ones."""
LABELS = ("solvable", "sensible", "answer_right", "solution_right")
_NUMBER = re.compile(r"\d+")

app = typer.Typer(add_completion=False)
Item = dict[str, Any]


def with_wrong_answer(item: Item) -> Item:
    """Raise the answer's last number by one, or move to another option's letter."""
    answer = item["answer"]
    numbers = list(_NUMBER.finditer(answer))
    if numbers:
        last = numbers[-1]
        wrong = f"{answer[: last.start()]}{int(last[0]) + 1}{answer[last.end() :]}"
    else:
        wrong = "B" if answer == "A" else "A"
    return item | {"origin": "wrong answer", "answer": wrong}


def with_a_fact_removed(item: Item) -> Item:
    return item | {"origin": "fact removed", "question": _NUMBER.sub("", item["question"])}


@app.command()
def draw(course: Path, out: Path, size: int = 100, seed: int = 0) -> None:
    """Draw variants of `size` different bank questions, as `practice` would serve them by default."""
    rng = Random(seed)
    variants = make_questions(course, PER_QUESTION).sample(fraction=1, shuffle=True, seed=seed)
    one_each = variants.unique("based_on", keep="first", maintain_order=True)
    drawn = one_each.select("question_id", "question", "answer", "solution", origin=pl.lit("variant")).to_dicts()
    items = drawn[:size]

    spare = [item for item in drawn[size:] if _NUMBER.search(item["question"])][:CONTROLS]
    items += map(with_wrong_answer, spare[0::2])
    items += map(with_a_fact_removed, spare[1::2])

    rows = read_bank(course)
    assert rows is not None
    used = set(one_each.filter(pl.col("question_id").is_in([item["question_id"] for item in items]))["based_on"])
    unused = [question for question in Bank(rows).questions() if question.question_id not in used and question.answer]
    for question in rng.sample(unused, CONTROLS):
        fields = {"question": question.full_text, "answer": question.answer, "solution": question.solution}
        items.append({"question_id": question.question_id, "origin": "bank", **fields})

    rng.shuffle(items)
    fields_by_file = {
        "questions": ["question"],
        "answers": ["answer", "solution"],
        "origins": ["question_id", "origin"],
    }
    for name, kept in fields_by_file.items():
        numbered = [{"number": number, **{key: item[key] for key in kept}} for number, item in enumerate(items, 1)]
        write_text(out / f"{name}.json", json.dumps(numbered, indent=1, ensure_ascii=False))


@app.command()
def score(folder: Path, out: Path) -> None:
    """Write the labels by question id, and count those of each origin that are solvable, sensible and right."""
    labels = pl.read_json(folder / "origins.json").join(pl.read_csv(folder / "labels.csv"), on="number", how="left")
    labels = labels.select("question_id", "origin", *LABELS).sort("origin", "question_id")
    write_text(out, labels.write_csv())
    is_good = pl.all_horizontal(pl.col("solvable", "sensible", "answer_right") == "yes")
    has_right_solution = pl.col("solution_right") == "yes"
    figures = labels.group_by("origin").agg(pl.len(), good=is_good.sum(), right_solutions=has_right_solution.sum())
    print(figures.sort("origin"))


if __name__ == "__main__":
    app()
