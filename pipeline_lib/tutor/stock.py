"""The questions that may be served, and dealing them out so that no student meets one twice."""

from collections import defaultdict
from functools import cache

import numpy as np
import polars as pl

from pipeline_lib.course.tables import codes
from pipeline_lib.course.text import masked, needs_picture
from pipeline_lib.tracers.protocol import Knowledge, Nodes, Tracer
from pipeline_lib.tutor.advice import ranked


def _best_first(questions: pl.DataFrame, source: str) -> pl.DataFrame:
    return questions.sort("alignment", descending=True, maintain_order=True).with_columns(source=pl.lit(source))


def from_pool(pool: pl.DataFrame) -> pl.DataFrame:
    """The samples that passed the gates, best first, with no two alike in wording or in their numbers."""
    passed = _best_first(pool.filter(pl.col("rejected").is_null()), "generated")
    numbers = pl.col("question").str.extract_all(r"\d+")
    passed = passed.filter(
        (numbers.list.len() < 2) | pl.struct("concept_id", numbers.list.join(" ")).is_first_distinct()
    )
    return passed.filter(masked(pl.col("question")).is_first_distinct())


def from_bank(bank: pl.DataFrame) -> pl.DataFrame:
    """Best first, but each wording before any comes again with other numbers."""
    usable = _best_first(bank.filter(~needs_picture(pl.col("question"))), "bank")
    return usable.sort(pl.int_range(pl.len()).over(masked(pl.col("question"))), maintain_order=True)


def met(responses: pl.DataFrame, stock: pl.DataFrame) -> pl.DataFrame:
    """The `student_id, question` of the stock's questions that were answered. A generated one's id is its text."""
    keys = stock.select("question", question_id=pl.coalesce("question_id", "question"))
    return responses.join(keys, on="question_id").select("student_id", "question")


class Dealer:
    def __init__(self, tracer: Tracer, stock: pl.DataFrame, seen: pl.DataFrame) -> None:
        """`stock` has `concept_id, question` in order of preference, and `seen` has `student_id, question`."""
        texts = stock["question"].unique()
        self.candidates, self.text = tracer.candidates, codes(stock["question"], texts).to_list()
        self.shelves = defaultdict(list)
        for row, node in enumerate(codes(stock["concept_id"], tracer.tree.ids)):
            self.shelves[node].append(row)
        met = seen.select("student_id", codes(seen["question"], texts)).group_by("student_id").all()
        self.met = defaultdict(set, {student: set(questions) for student, questions in met.iter_rows()})

    def deal(self, known: Knowledge, wanted: Nodes) -> Nodes:
        """Each student's row of the stock, or -1. A concept with nothing left gives way to the most valuable one."""
        others = cache(lambda: ranked(known.values(), self.candidates))
        rows = np.empty(len(wanted), np.intp)
        for index, (student, node) in enumerate(zip(known.students, wanted.tolist(), strict=True)):
            met = self.met[student]
            row = next((row for row in self.shelves[node] if self.text[row] not in met), -1)
            if row < 0:
                row = next((r for other in others()[index] for r in self.shelves[other] if self.text[r] not in met), -1)
            if row >= 0:
                met.add(self.text[row])
            rows[index] = row
        return rows
