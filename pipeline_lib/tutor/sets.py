"""Sets of practice. A set is one handing-out: asked for again it is the same, and no other set repeats it."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from pipeline_lib.course.tables import conform
from pipeline_lib.memory.store import SETS
from pipeline_lib.tutor.inventory import Inventory

Choose = Callable[[pl.Series, pl.DataFrame], pl.DataFrame]
"""From some students and all that they have been handed, to each one's next `student_id, question_id, reason`."""

_PLACE = pl.int_range(1, pl.len() + 1).over("student_id")


class Request(NamedTuple):
    """What a set is asked for with."""

    name: str | None
    """With no name, all its questions are new."""
    students: pl.Series
    size: int
    ready_ids: pl.Series
    """The questions that may still be served. One that was in the set but isn't among them is replaced."""
    choose: Choose


class PracticeSet(NamedTuple):
    """Both tables have the columns of SETS."""

    recalled: pl.DataFrame
    """The questions that were handed out under the set's name before."""
    new: pl.DataFrame
    withdrawn: int = 0
    """How many of the questions that it had may no longer be served, and so are replaced now."""

    def rows(self) -> pl.DataFrame:
        """Return all its questions, with the `round` that numbers each student's from 1."""
        return pl.concat([self.recalled, self.new]).with_columns(round=_PLACE).sort("student_id", "round")


class Handouts:
    """What a class has been handed. Named sets are kept in its memory, and the rest there or in this process."""

    def __init__(self, inventory: Inventory, remembers_unnamed: bool) -> None:
        self._inventory = inventory
        self._memory = inventory.memory
        self._remembers_unnamed = remembers_unnamed
        self._in_process = SETS.schema.to_frame()

    def hand_out(self, request: Request) -> PracticeSet:
        """Make the set, and record its new questions. Two writers that ask at once take turns."""
        if request.name is None and not self._remembers_unnamed:
            practice_set = self.preview(request)
            self._in_process = pl.concat([self._in_process, practice_set.new])
            return practice_set
        with self._memory.locked():
            practice_set = self.preview(request)
            self._inventory.keep(practice_set.new["question_id"].to_list())
            self._memory.append(SETS, practice_set.new)
        return practice_set

    def preview(self, request: Request) -> PracticeSet:
        """Make the set and record nothing. A student gets what the set has for them, and then new questions."""
        name, students, size, ready_ids, choose = request
        handed_out = pl.concat([self._memory.read(SETS), self._in_process])
        handed_out = handed_out.filter(pl.col("student_id").is_in(students.implode()))

        recalled = handed_out.clear() if name is None else handed_out.filter(set_name=name)
        is_ready = pl.col("question_id").is_in(ready_ids.implode())
        # A question that the inventory doesn't list at all may be another module's, and still be in the set.
        withdrawn = recalled.filter(~is_ready).join(self._inventory.table(), on="question_id", how="semi")
        recalled = recalled.filter(is_ready)
        recalled = recalled.filter(size >= _PLACE)
        counts = recalled.group_by("student_id").len("recalled")
        with_a_full_set = counts.filter(pl.col("recalled") == size)["student_id"]
        wanting = students.filter(~students.is_in(with_a_full_set.implode()))
        if wanting.is_empty():
            return PracticeSet(recalled, handed_out.clear())

        new = choose(wanting, handed_out).join(counts, on="student_id", how="left", maintain_order="left")
        new = new.filter(size >= _PLACE + pl.col("recalled").fill_null(0))
        replaced = withdrawn.filter(pl.col("student_id").is_in(wanting.implode())).height
        return PracticeSet(recalled, conform(new.with_columns(set_name=pl.lit(name)), SETS.schema), replaced)
