"""Sample a model's questions and put them through the gates.

A pool holds some samples for every concept. Its columns are those of `Gates.examine`, and two more. `extra` marks a
sample that was drawn after the first round, and `prefix_seeded` one whose opening words the model was given.
"""

import re
from collections import Counter, defaultdict
from itertools import count, cycle
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_lib.generator.prompts import PromptBuilder, escaped, parse_completion, parse_reply
from pipeline_lib.generator.settings import SampleSettings
from pipeline_lib.generator.writers import Writer
from pipeline_lib.questions.absent import needs_picture
from pipeline_lib.questions.gates import GATES, Gates, Verify, reject_repeats
from pipeline_lib.questions.wording import unwrap_numbers

_ON_CONCEPT = pl.col("predicted_concept") == pl.col("concept_id")
_LEAST_SHARE_ON_CONCEPT = 0.5  # A concept whose first samples fall below this gets prefixes.
_PREFIX_IS_ONE_PART_IN = 5
_LAST_WORD = re.compile(r"\s+\S*\Z")


class Sampler(NamedTuple):
    """A model that writes questions for one course, and the checks that its samples go through."""

    writer: Writer
    prompt_builder: PromptBuilder
    gates: Gates
    verify: Verify
    settings: SampleSettings
    seed: int

    def pool(self, bank: pl.DataFrame, wanted: int = 0, most: int = 0) -> pl.DataFrame:
        """Draw `per_concept` samples of each concept, and `extra` ones until `wanted` have passed or there are `most`.

        A small model often ignores the concept. Where most of the first round miss theirs, the extra samples start
        with the opening words of a training question. `bank` has `concept_id, text, held_out`.
        """
        per_round = self.settings.per_concept
        concept_ids = self.prompt_builder.concepts["concept_id"].to_list()
        first_round = self._sample_round(concept_ids, per_round, prefixes={}, turn=0)
        prefixes = _prefixes(bank, _missed_concepts(first_round))

        rounds = [first_round]
        for turn in count(1):
            pool = reject_repeats(pl.concat(rounds), bank["text"])
            passed = Counter(pool.filter(pl.col("rejected").is_null())["concept_id"])
            concept_ids = [concept_id for concept_id in concept_ids if passed[concept_id] < wanted]
            samples_left = most - turn * per_round
            if not concept_ids or samples_left <= 0:
                break
            rounds.append(self._sample_round(concept_ids, min(per_round, samples_left), prefixes, turn))
        return pool

    def _sample_round(
        self, concept_ids: list[str], per_concept: int, prefixes: dict[str, list[str]], turn: int
    ) -> pl.DataFrame:
        """Return one round's rows of the pool. A concept that has prefixes takes them in turn, in a random order."""
        tokenizer = self.writer.tokenizer
        seed = [self.seed, turn]
        rng = np.random.default_rng(seed)
        meant = [concept_id for concept_id in concept_ids for _ in range(per_concept)]

        queues = {concept_id: cycle(rng.permutation(texts).tolist()) for concept_id, texts in prefixes.items()}
        starts = [escaped(next(queues[concept_id]), tokenizer) if concept_id in queues else "" for concept_id in meant]
        bare_prompts = self.prompt_builder.prompts(meant, tokenizer, rng)
        prompts = [prompt + start for prompt, start in zip(bare_prompts, starts, strict=True)]

        completions = self.writer.write(prompts, self.settings, seed)
        samples = [parse_completion(start + rest) for start, rest in zip(starts, completions, strict=True)]
        examined = self.gates.examine(samples, meant, self.verify)
        return examined.with_columns(extra=turn > 0, prefix_seeded=pl.Series([start != "" for start in starts]))

    def chosen(self, module: str, mastery: NDArray[np.float64], turn: int) -> pl.DataFrame:
        """Have the model choose a concept and write a question for each row of [students, the module's concepts].

        A question is taken to be meant for the concept that the verifier sees in it, whichever the model named.
        The result has the columns of `Gates.examine`. Each `turn` has random draws of its own.
        """
        seed = [self.seed, turn]
        rng = np.random.default_rng(seed)
        prompts = self.prompt_builder.choosing_prompts(module, mastery, self.writer.tokenizer, rng)
        samples = [parse_reply(reply) for reply in self.writer.write(prompts, self.settings, seed)]

        # The verifier predicts within the module of the concept that it is given, so any of the module's will do.
        any_concept = self.prompt_builder.concepts.filter(module=module)["concept_id"][0]
        verdicts = self.verify([sample.text for sample in samples], [any_concept] * len(samples))
        return self.gates.examine(samples, verdicts["predicted_concept"].to_list(), self.verify)


def _missed_concepts(samples: pl.DataFrame) -> set[str]:
    """Return the concepts for which the verifier sees another concept in most of the samples."""
    share_on_concept = _ON_CONCEPT.mean().over("concept_id")
    return set(samples.filter(share_on_concept < _LEAST_SHARE_ON_CONCEPT)["concept_id"])


def _prefixes(bank: pl.DataFrame, concept_ids: set[str]) -> dict[str, list[str]]:
    """For each of these concepts, list the opening words of its training questions that need no picture."""
    prefixes = defaultdict(list)
    for concept_id, text in bank.filter(~pl.col("held_out")).select("concept_id", "text").iter_rows():
        if concept_id in concept_ids and not needs_picture(text):
            prefixes[concept_id].append(_opening_words(unwrap_numbers(text)))
    return dict(prefixes)


def _opening_words(text: str) -> str:
    """Return the first fifth of a text, less the word that the cut may have broken."""
    first_part = text[: len(text) // _PREFIX_IS_ONE_PART_IN]
    return _LAST_WORD.sub("", first_part)


def summary(pool: pl.DataFrame) -> dict[str, Any]:
    """Return a pool's metrics: its rates, its size, and how many samples each gate rejected.

    The rates leave out extra samples, which go mostly to the concepts that fail most.
    """
    rates = pool.filter(~pl.col("extra")).select(
        alignment=pl.mean("alignment"),
        on_concept=_ON_CONCEPT.mean(),
        passed=pl.col("rejected").is_null().mean(),
    )
    rejected = {gate: (pool["rejected"] == gate).sum() for gate in GATES}
    return {**rates.row(0, named=True), "samples": pool.height, "rejected": rejected}
