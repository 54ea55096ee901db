"""A writer's questions: a pool for each concept, or one for each student on a concept of its own choice."""

from itertools import count, cycle
from operator import add
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_lib.course.text import needs_picture, plain
from pipeline_lib.generator.gates import GATES, Gates, Verify, without_repeats
from pipeline_lib.generator.prompts import Brief, long_prompt, parse, parse_reply, quoted
from pipeline_lib.generator.settings import SampleSettings
from pipeline_lib.generator.writers import Writer


def _openings(bank: pl.DataFrame) -> dict[str, list[str]]:
    """By concept, the first fifth of each training question that needs no picture, in whole words."""
    usable, text = bank.filter(~pl.col("held_out"), ~needs_picture(pl.col("text"))), pl.col("text")
    opening = text.str.head(text.str.len_chars() // 5).str.replace(r"\s+\S*$", "")
    rows = usable.with_columns(plain(usable["text"])).group_by("concept_id", maintain_order=True).agg(opening)
    return dict(rows.iter_rows())


class Sampler(NamedTuple):
    writer: Writer
    brief: Brief
    gates: Gates
    verify: Verify
    settings: SampleSettings
    seed: int

    def pool(self, bank: pl.DataFrame, wanted: int = 0, most: int = 0) -> pl.DataFrame:
        """`per_concept` samples of each concept, and `extra` ones until `wanted` have passed or there are `most`.

        Where most of the first miss their concept, the extra ones are `led`: given their opening words.
        """
        step, short, parts = self.settings.per_concept, self.brief.concepts["concept_id"].to_list(), []
        leads: dict[str, list[str]] = {}
        for turn in count():
            meant = [key for key in short for _ in range(min(step, most - turn * step) if turn else step)]
            if not meant:
                break
            parts.append(self._samples(meant, leads, turn))
            pool = without_repeats(pl.concat(parts), bank["text"])
            passed = dict(pool.group_by("concept_id").agg(pl.col("rejected").null_count()).iter_rows())
            short = [key for key in short if passed[key] < wanted]
            missed = parts[0].filter((pl.col("tests") == pl.col("concept_id")).mean().over("concept_id") < 0.5)
            leads = _openings(bank.join(missed, on="concept_id", how="semi", maintain_order="left"))
        return pool

    def _samples(self, meant: list[str], leads: dict[str, list[str]], turn: int) -> pl.DataFrame:
        tokenizer, rng = self.writer.tokenizer, np.random.default_rng([self.seed, turn])
        queues = {key: cycle(rng.permutation(openings).tolist()) for key, openings in leads.items()}
        given = [quoted(next(queues[key]), tokenizer)[1:-1] if key in queues else "" for key in meant]
        asked = list(map(add, self.brief.prompts(meant, tokenizer, rng), given))
        written = map(add, given, self.writer.write(asked, self.settings, [self.seed, turn]))
        examined = self.gates.examine([*map(parse, written)], meant, self.verify)
        return examined.with_columns(extra=turn > 0, led=pl.Series(list(map(bool, given))))

    def chosen(self, module: str, mastery: NDArray[np.float64], turn: int) -> pl.DataFrame:
        """A question for each of [students, the module's concepts], taken to be on the concept that it `tests`."""
        concepts, rng = self.brief.concepts.filter(module=module), np.random.default_rng([self.seed, turn])
        states = [zip(concepts["name"], row, strict=True) for row in mastery]
        asked = [long_prompt(self.writer.tokenizer, self.brief.audience, state, rng) for state in states]
        parsed = [*map(parse_reply, self.writer.write(asked, self.settings, [self.seed, turn]))]
        tests = self.verify([question for question, _ in parsed], [concepts["concept_id"][0]] * len(parsed))["tests"]
        return self.gates.examine(parsed, tests.to_list(), self.verify)


def summary(pool: pl.DataFrame) -> dict[str, Any]:
    """Rates leave out extra samples, which go mostly to the concepts that fail most."""
    rates = pool.filter(~pl.col("extra")).select(
        pl.mean("alignment"),
        on_concept=(pl.col("tests") == pl.col("concept_id")).mean(),
        passed=pl.col("rejected").is_null().mean(),
    )
    rejected = {gate: (pool["rejected"] == gate).sum() for gate in GATES}
    return {**rates.row(0, named=True), "samples": pool.height, "rejected": rejected}
