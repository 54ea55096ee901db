"""Checks that a question passes before it is trained on, rewarded or handed to a student."""

from collections.abc import Callable, Sequence

import polars as pl

from pipeline_lib.course.text import NUMBER_WORD, masked, needs_picture, wording

Verify = Callable[[Sequence[str], Sequence[str]], pl.DataFrame]
"""From questions and the concept ids they are meant for, to `alignment` and the concept each `tests`."""

GATES = ("malformed", "echo", "picture", "incomplete", "copy", "off_concept", "repeat")
_ASKS = (
    r"(?i)[?？]|_{2}|[(（]\s*[)）]|求|计算|多少"
    r"|\b(calculate|compute|determine|evaluate|explain|fill in|find|list|simplify|solve|work out|write)\b"
)
_NUMBER = rf"(?i)\d|{NUMBER_WORD}|\b(twice|half)\b"


def _twice(parts: pl.Expr) -> pl.Expr:
    return parts.list.eval(pl.element().str.replace(r"^\s*([A-H][.)])?\s*", "").is_duplicated()).list.any()


def _garbled(text: pl.Expr) -> pl.Expr:
    """It has an unclosed formula or a broken character, or a sentence or an option twice, as when a model loops."""
    unclosed = text.str.count_matches("$$", literal=True) % 2 == 1
    broken = text.str.contains(r"[\x{fffd}\x08\x0c]|[\t\r][a-z]")  # JSON reads an unescaped \frac or \times so.
    sentences, options = text.str.extract_all(r"[^.?!。？！]{20,}"), text.str.extract_all(r"(?m)^[A-H][.)] .+")
    return unclosed | broken | _twice(sentences) | _twice(options)


class Gates:
    """Courses differ, so the bank sets the norms: a question must give a number only if its concept's nearly all do."""

    def __init__(self, concepts: pl.DataFrame, bank: pl.DataFrame) -> None:
        """From `concept_id, name`, and the bank's training questions: `concept_id, text`."""
        self.names = concepts.select("concept_id", "name")
        known = self._traits(bank.select("concept_id", question="text"))
        self.norms = known.group_by("concept_id").agg(pl.mean("asks", "counts", "names").name.prefix("bank_"))
        self.bank = known["wording"].implode()

    def _traits(self, rows: pl.DataFrame) -> pl.DataFrame:
        question = pl.col("question")
        return rows.join(self.names, on="concept_id", maintain_order="left").with_columns(
            masked=masked(question),
            wording=wording(question),
            asks=question.str.contains(_ASKS),
            counts=question.str.contains(_NUMBER),
            names=masked(question).str.contains(masked(pl.col("name")), literal=True),
        )

    def faults(self, rows: pl.DataFrame) -> pl.Series:
        """For `concept_id, question, closed`: the first gate that it fails of those that need no verifier."""
        traits = self._traits(rows).join(self.norms, on="concept_id", how="left", maintain_order="left")
        c, long_name = pl.col, masked(pl.col("name")).str.len_bytes() >= 12
        fault = (
            pl.when(~c.closed | (c.question.str.len_chars() < 8) | _garbled(c.question)).then(pl.lit("malformed"))
            .when((c.masked == masked(c.name)) | (c.names & long_name & (c.bank_names.fill_null(0) < 0.1)))
            .then(pl.lit("echo"))
            .when(needs_picture(c.question)).then(pl.lit("picture"))
            .when((~c.asks & (c.bank_asks.fill_null(1) >= 0.5)) | (~c.counts & (c.bank_counts >= 0.9)))
            .then(pl.lit("incomplete"))
            .when(c.wording.is_in(self.bank)).then(pl.lit("copy"))
        )  # fmt: skip
        return traits.select(rejected=fault).to_series()

    def examine(self, parsed: Sequence[tuple[str, bool]], concept_ids: Sequence[str], verify: Verify) -> pl.DataFrame:
        """`concept_id, question, alignment, tests`, and `rejected`: the first gate that it fails, or null."""
        rows = pl.DataFrame(parsed, {"question": pl.String, "closed": pl.Boolean}, orient="row")
        rows = rows.with_columns(*verify(rows["question"].to_list(), concept_ids), concept_id=pl.Series(concept_ids))
        off_concept = pl.when(pl.col("tests") != pl.col("concept_id")).then(pl.lit("off_concept"))
        return rows.select(
            "concept_id", "question", "alignment", "tests", rejected=pl.coalesce(self.faults(rows), off_concept)
        )


def rewards(examined: pl.DataFrame, gate_weight: float) -> list[float]:
    """Eq. 7, less its `gate_weight` share for a question that is off its concept, and 0 for any other fault.

    Eq. 7 alone gives a question on a neighbouring concept nearly full marks.
    """
    kept = {None: 1.0, "off_concept": 1 - gate_weight}
    return [score * kept.get(fault, 0) for score, fault in examined.select("alignment", "rejected").iter_rows()]


def without_repeats(pool: pl.DataFrame, bank_texts: pl.Series) -> pl.DataFrame:
    """Also reject copies of any bank question, held out or not, and all but the first of questions that are alike."""
    text, passed = wording(pl.col("question")), pl.col("rejected").is_null()
    fault = (
        pl.when(text.is_in(pl.select(wording(pl.lit(bank_texts))).to_series().implode())).then(pl.lit("copy"))
        .when(~pl.struct(text, passed).is_first_distinct()).then(pl.lit("repeat"))
    )  # fmt: skip
    return pool.with_columns(pl.col("rejected").fill_null(fault))
