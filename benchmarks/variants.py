"""How much of a bank gets variants, and how long that takes: `python -m benchmarks.variants COURSE...`.

With `--kt2-release FOLDER`, each of XES3G5M's three modules is a bank too.
"""

import time
from collections import Counter
from pathlib import Path

import polars as pl
import typer

from pipeline_lib.concepts.modules import choose_modules
from pipeline_lib.questions.flags import flag_bank
from pipeline_lib.questions.sources import Bank
from pipeline_lib.questions.variants.making import vary_bank
from pipeline_lib.sources.folder import read_bank
from pipeline_lib.sources.kt2_release import read_release

XES3G5M_MODULES = ["Application Module", "Computation Module", "Counting Module"]


def measure(name: str, rows: pl.DataFrame, per_question: int) -> None:
    bank = Bank(rows).questions()
    started = time.perf_counter()
    varied = vary_bank(bank, per_question, seed=0)
    seconds = time.perf_counter() - started

    counts = varied.variants["origin"].unique_counts()
    computed = varied.computed_keys(bank)
    supplied = sum(question.key is None and question.question_id in computed for question in bank)
    flags = Counter(flag.name for flag in flag_bank(bank, computed).values())
    print(
        f"{name}: {len(bank)} questions, {len(counts) / len(bank):.1%} with a variant, "
        f"{(counts >= 3).sum() / len(bank):.1%} with three; {varied.variants.height} variants in {seconds:.1f} s; "
        f"{supplied} keys supplied; flagged {dict(flags)}",
        flush=True,
    )


def main(courses: list[Path], per_question: int = 10, share: float = 1.0, kt2_release: Path | None = None) -> None:
    """Measure each bank. `share` takes a random part of each course's, to show how the time grows."""
    for folder in courses:
        rows = read_bank(folder)
        assert rows is not None, f"{folder} has no `questions` table."
        measure(folder.name, rows.sample(fraction=share, seed=0), per_question)
    if kt2_release:
        course = read_release(kt2_release, "XES3G5M", published_difficulty=False).course(seed=0)
        for name, module in choose_modules(course, XES3G5M_MODULES).items():
            measure(name, module.bank_questions, per_question)


if __name__ == "__main__":
    typer.run(main)
