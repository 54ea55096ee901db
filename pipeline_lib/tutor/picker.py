"""Pick a question on a given concept for each student, so that no student gets the same question twice.

A *family* is a bank question with its variants. A student gets one question of each of a concept's families before a
second of any. The class takes turns through a concept's variants, so that neighbours get different ones.
"""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from itertools import chain
from zlib import crc32

import numpy as np
import polars as pl

from pipeline_lib.course.tables import codes
from pipeline_lib.questions.identity import content_id
from pipeline_lib.questions.lookup import original_ids
from pipeline_lib.tracers.protocol import Knowledge, Nodes, Tracer
from pipeline_lib.tutor.advice import ranked

NOTHING_LEFT = -1


@dataclass
class _ConceptRows:
    """One concept's rows of the inventory, in order of preference."""

    before_variants: list[int] = field(default_factory=list)
    variants: deque[int] = field(default_factory=deque)
    """The variant whose turn is next comes first."""
    after_variants: list[int] = field(default_factory=list)
    turns_have_begun: bool = False


class QuestionPicker:
    """Keeps track of what each student has seen, including what it has picked for them itself."""

    def __init__(self, tracer: Tracer, inventory: pl.DataFrame, already_seen: pl.DataFrame) -> None:
        """`inventory` has `question_id, concept_id, question`, in order of preference.

        `already_seen` has `student_id, question_id`. A student who has seen a question under one id has seen it under
        any other too.
        """
        self._candidates = tracer.candidates
        contents = pl.Series([content_id(question) for question in inventory["question"]], dtype=pl.String)
        family = original_ids(pl.col("question_id"))
        is_variant = (family != pl.col("question_id")).fill_null(False)
        rows = inventory.select("question_id", content=contents.rank("dense"), family=family, is_variant=is_variant)
        self._content_of_row: list[int] = rows["content"].to_list()
        self._family_of_row: list[str | None] = rows["family"].to_list()

        self._rows_by_concept: dict[int, _ConceptRows] = defaultdict(_ConceptRows)
        nodes = codes(inventory["concept_id"], tracer.tree.ids)
        for row, (node, row_is_variant) in enumerate(zip(nodes, rows["is_variant"], strict=True)):
            concept = self._rows_by_concept[node]
            if row_is_variant:
                concept.variants.append(row)
            elif concept.variants:
                concept.after_variants.append(row)
            else:
                concept.before_variants.append(row)

        seen = already_seen.join(rows, on="question_id").group_by("student_id").agg("content")
        self._already_seen = defaultdict(set, {student: set(numbers) for student, numbers in seen.iter_rows()})
        has_variants = family.is_in(rows.filter("is_variant")["family"].implode())
        families = already_seen.unique().filter(has_variants).group_by("student_id").agg(family)
        self._times_seen = defaultdict(Counter, {student: Counter(ids) for student, ids in families.iter_rows()})

    def pick(self, knowledge: Knowledge, wanted: Nodes) -> Nodes:
        """Return [students] rows of the inventory, each on that student's `wanted` concept, and count them as seen.

        A concept with no unseen question gives way to the one of highest education value that has one. A student who
        has seen everything gets NOTHING_LEFT.
        """
        rows = np.empty(len(wanted), np.intp)
        by_value = None  # Education values are costly, so they are found only once a concept has run out.
        for index, (student, node) in enumerate(zip(knowledge.students, wanted.tolist(), strict=True)):
            row = self._take_unseen(student, [node])
            if row == NOTHING_LEFT:
                if by_value is None:
                    by_value = ranked(knowledge.values(), self._candidates)
                row = self._take_unseen(student, by_value[index].tolist())
            rows[index] = row
        return rows

    def _take_unseen(self, student: str, nodes: list[int]) -> int:
        """Return a row that is new to the student, trying the concepts in turn, and count it as seen."""
        for node in nodes:
            concept = self._rows_by_concept[node]
            if not concept.turns_have_begun:
                # The start depends on who asks, so that students who are served one at a time also differ.
                concept.variants.rotate(crc32(student.encode()) % max(len(concept.variants), 1))
                concept.turns_have_begun = True
            row = self._best_unseen(student, concept)
            if row == NOTHING_LEFT:
                continue
            self._already_seen[student].add(self._content_of_row[row])
            if self._family_of_row[row] is not None:
                self._times_seen[student][self._family_of_row[row]] += 1
            if row in concept.variants:
                concept.variants.remove(row)
                concept.variants.append(row)
            return row
        return NOTHING_LEFT

    def _best_unseen(self, student: str, concept: _ConceptRows) -> int:
        """Return the first unseen row of a family that the student has seen least, or NOTHING_LEFT."""
        already_seen = self._already_seen[student]
        best_row = NOTHING_LEFT
        fewest_times = float("inf")
        for row in chain(concept.before_variants, concept.variants, concept.after_variants):
            if self._content_of_row[row] in already_seen:
                continue
            times = self._times_seen[student][self._family_of_row[row]]
            if times == 0:
                return row
            if times < fewest_times:
                best_row = row
                fewest_times = times
        return best_row
