"""What the tutor, the exam and the commands need from any tracer."""

from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_lib.concepts.tree import Tree


class Knowledge(Protocol):
    """What some students know now. Arrays have a row per student; concepts are nodes of the tracer's tree."""

    students: pl.Series

    def mastery(self) -> NDArray[np.float64]:
        """[students, nodes]: the probability that the concept is mastered."""

    def p_correct(self) -> NDArray[np.float64]:
        """[students, nodes]: the probability of a right answer to a question of medium difficulty."""

    def values(self) -> NDArray[np.float64]:
        """[students, nodes]: the education value (Eq. 4), the sum of all masteries after a right answer."""

    def practise(self, nodes: NDArray[np.intp]) -> None:
        """Take in one right answer per student, on the node given for them; -1 for no answer."""


class Tracer(Protocol):
    tree: Tree
    candidates: NDArray[np.intp]
    """The nodes that may be chosen for practice."""
    synthetic: bool
    """Whether it was fitted to a synthetic course."""

    @property
    def ceiling(self) -> float:
        """The highest `p_correct` it can give."""

    def predict(self, responses: pl.DataFrame, adapt: bool = False) -> NDArray[np.float64]:
        """For each row, the probability of a right answer, from that student's earlier rows.

        With `adapt`, the parameters also learn from all students' earlier rows.
        """

    def knowledge(self, responses: pl.DataFrame) -> Knowledge:
        """The state of each student in `responses` after their last answer, sorted by id."""

    def save(self, path: Path) -> None: ...
