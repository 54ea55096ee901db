"""Read a generated file of the ASSISTments 2012 set's shape: `python -m benchmarks.reading`. Needs 3.5 GB of disk."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.timing import compare, peak_gb, seconds
from pipeline_lib.sources.assistments import read_assistments

BLOCK = 100_000
ACTIONS = '- - start\n  - 1349000000000\n- - answer\n  - 20133\n  - true\n  - "a, b"\n  - \n- - end\n' * 3


def write(path: Path, rows: int) -> None:
    """35 columns and 500 bytes a row; quoted newlines; 56% of rows without a skill; some partial credit."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for block in range(rows // BLOCK):
            problem = rng.integers(180_000, size=BLOCK)
            skill = pl.Series(problem % 265).set(pl.Series(problem % 100 < 56), None)
            table = pl.DataFrame(
                {
                    "skill": "Skill number " + skill.cast(pl.String),
                    "problem_id": problem,
                    "user_id": rng.integers(46_000, size=BLOCK),
                    "start_time": pl.Series(rng.integers(1_346_000_000, 1_377_000_000, BLOCK) * 1000),
                    "correct": rng.choice([0, 1, 0.5], BLOCK, p=[0.32, 0.679, 0.001]),
                    "actions": ACTIONS,
                    "skill_id": skill,
                    **{f"other_{n}": rng.integers(10**6, 10**7, BLOCK) for n in range(28)},
                }
            ).cast({"start_time": pl.Datetime("ms")})
            table.write_csv(file, include_header=block == 0, datetime_format="%Y-%m-%d %H:%M:%S%.f")


def ours(path: Path) -> tuple[float, float]:
    return seconds(lambda: read_assistments(path, 2012).course(seed=0), 1), peak_gb()


def with_pandas(path: Path) -> tuple[float, float]:
    def read() -> None:
        rows = pd.read_csv(path, usecols=["user_id", "problem_id", "skill_id", "skill", "start_time", "correct"])
        rows = rows[rows["skill_id"].notna() & rows["correct"].isin([0, 1])]
        rows["start_time"] = pd.to_datetime(rows["start_time"], format="ISO8601")
        rows.sort_values("start_time").groupby("user_id")[["problem_id", "skill_id", "correct"]].agg(list)

    return seconds(read, 1), peak_gb()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for rows in (600_000, 6_000_000):
            path = Path(folder, "2012.csv")
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
                apart.submit(write, path, rows).result()
                runs = [apart.submit(read, path).result() for read in (ours, with_pandas) * 3]
            (took, memory), (theirs, _) = min(runs[::2]), min(runs[1::2])
            compare(f"{rows:,} rows, {path.stat().st_size / 1e9:.1f} GB, in {memory:.2f} GB", took, theirs, "pandas")


if __name__ == "__main__":
    main()
