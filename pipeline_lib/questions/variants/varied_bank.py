"""What varying a bank leaves behind, as the tables in which the pipeline and a class's memory keep it.

Both tables go by a bank question's `digest`, so that nothing made from a question outlives an edit to it.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from pipeline_lib.core.artifacts import open_folder, read_table, write_folder, write_table
from pipeline_lib.questions.flags import ComputedKey, flag_bank
from pipeline_lib.questions.record import RECORDS, Question, to_table

KEYS = pl.Schema(
    {
        "digest": pl.String(),
        "was_flagged": pl.Boolean(),
        "answer": pl.String(),
        "solution": pl.String(),
        "contradicts_key": pl.Boolean(),
    }
)
_FOLDER_KIND = "variants"


class VariedBank(NamedTuple):
    variants: pl.DataFrame = RECORDS.to_frame()
    keys: pl.DataFrame = KEYS.to_frame()
    """A row for each bank question that has been examined. Its `answer` is null unless the algebra found one."""

    @classmethod
    def of(
        cls,
        examined: Sequence[Question],
        keys: Mapping[str, ComputedKey],
        flagged: Collection[str],
        variants: Sequence[Question],
    ) -> Self:
        no_key = (None, None, None)
        rows = [
            (question.digest, question.question_id in flagged, *keys.get(question.question_id, no_key))
            for question in examined
        ]
        return cls(to_table(variants), pl.DataFrame(rows, KEYS, orient="row"))

    def computed_keys(self, bank: Sequence[Question]) -> dict[str, ComputedKey]:
        """Return the algebra's answers by `question_id`, for those questions that are as they were when examined."""
        by_digest = {digest: ComputedKey(*key) for digest, _, *key in self.keys.drop_nulls("answer").iter_rows()}
        return {question.question_id: by_digest[question.digest] for question in bank if question.digest in by_digest}

    def unexamined(self, bank: Sequence[Question]) -> set[str]:
        """Return the ids of the questions that are new or edited, or that have lost a flag and so may be varied now."""
        flags = flag_bank(bank, self.computed_keys(bank))
        examined = set(self.keys["digest"])
        varied = set(self.keys.remove("was_flagged")["digest"])
        return {
            question.question_id
            for question in bank
            if question.digest not in (examined if question.question_id in flags else varied)
        }

    def save(self, path: Path) -> None:
        with write_folder(path, _FOLDER_KIND) as folder:
            write_table(folder / "variants.parquet", self.variants)
            write_table(folder / "keys.parquet", self.keys)

    @classmethod
    def load(cls, path: Path) -> Self:
        open_folder(path, _FOLDER_KIND)
        return cls(read_table(path / "variants.parquet"), read_table(path / "keys.parquet"))
