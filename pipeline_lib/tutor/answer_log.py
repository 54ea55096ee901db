"""The answers that a tutor knows of: for as long as the process lives, or in a class's memory.

All tables here have the columns of ANSWERS_WITH_CONCEPTS. A row with no question only enrols its student.
"""

import polars as pl

from pipeline_lib.course.overlap import combine_answers, not_yet_in, with_their_repeats
from pipeline_lib.course.tables import ANSWERS_WITH_CONCEPTS
from pipeline_lib.memory.store import ANSWERS, Memory

_MOST_CHUNKS = 200  # Each addition makes a chunk, and many chunks slow every later step.


def _of_student(answers: pl.DataFrame, student: str | None) -> pl.DataFrame:
    return answers if student is None else answers.filter(student_id=student)


class AnswerLog:
    """Answers in the order in which they were added. Nothing is written to disk."""

    def __init__(self) -> None:
        self._answers = ANSWERS_WITH_CONCEPTS.to_frame()

    def of(self, student: str | None) -> pl.DataFrame:
        """Return one student's answers, or with None everyone's."""
        return _of_student(self._answers, student)

    def add(self, answers: pl.DataFrame) -> None:
        self._answers = pl.concat([self._answers, answers], rechunk=self._answers.n_chunks() > _MOST_CHUNKS)

    def add_export(self, answers: pl.DataFrame) -> int:
        """Add those of the answers that the log doesn't have yet, and return how many it did have."""
        new = not_yet_in(self._answers, answers)
        self.add(new)
        return answers.height - new.height


class RememberedAnswerLog(AnswerLog):
    """The answers in a course's files, and those added since, which are written to its memory at once.

    The two are combined as several files are, so an export that is later put in the course's folder counts once.
    """

    def __init__(self, from_files: pl.DataFrame, memory: Memory) -> None:
        self._from_files = from_files
        self._memory = memory

    def of(self, student: str | None) -> pl.DataFrame:
        remembered = self._memory.read(ANSWERS)
        return combine_answers([_of_student(self._from_files, student), _of_student(remembered, student)])

    def add(self, answers: pl.DataFrame) -> None:
        self._memory.append(ANSWERS, answers)

    def add_export(self, answers: pl.DataFrame) -> int:
        with self._memory.locked():
            unknown = not_yet_in(self.of(None), answers)
            # What the files hold is not copied, so that editing them still counts. But a second attempt that looks
            # the same as one of theirs is stored with that first one, or it would be taken for it.
            self.add(not_yet_in(self._memory.read(ANSWERS), with_their_repeats(unknown, answers)))
        return answers.height - unknown.height
