"""Pick a question on a given concept for each student, so that no student gets the same question twice."""

from collections import defaultdict

import numpy as np
import polars as pl

from pipeline_lib.course.tables import codes
from pipeline_lib.questions.identity import content_id
from pipeline_lib.tracers.protocol import Knowledge, Nodes, Tracer
from pipeline_lib.tutor.advice import ranked

NOTHING_LEFT = -1


class QuestionPicker:
    """Keeps track of what each student has seen, including what it has picked for them itself."""

    def __init__(self, tracer: Tracer, inventory: pl.DataFrame, already_seen: pl.DataFrame) -> None:
        """`inventory` has `question_id, concept_id, question`, in order of preference.

        `already_seen` has `student_id, question_id`. A student who has seen a question under one id has seen it under
        any other too.
        """
        self._candidates = tracer.candidates
        contents = pl.Series([content_id(question) for question in inventory["question"]], dtype=pl.String)
        self._content_of_row: list[int] = contents.rank("dense").to_list()

        self._rows_by_concept: dict[int, list[int]] = defaultdict(list)
        for row, node in enumerate(codes(inventory["concept_id"], tracer.tree.ids)):
            self._rows_by_concept[node].append(row)

        contents_by_id = inventory.select("question_id", content=pl.Series(self._content_of_row, dtype=pl.UInt32))
        seen = already_seen.join(contents_by_id, on="question_id").group_by("student_id").agg("content")
        self._already_seen = defaultdict(set, {student: set(numbers) for student, numbers in seen.iter_rows()})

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
        """Return the first row that is new to the student, trying the concepts in turn, and count it as seen."""
        already_seen = self._already_seen[student]
        for node in nodes:
            for row in self._rows_by_concept[node]:
                if self._content_of_row[row] not in already_seen:
                    already_seen.add(self._content_of_row[row])
                    return row
        return NOTHING_LEFT
