"""KT² as a tracer: course tables in, arrays through the kernels, and a folder on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pipeline_lib.concepts.tree import Tree
from pipeline_lib.core.artifacts import read_manifest, read_table, write_folder, write_table
from pipeline_lib.core.messages import UserError, note, progress
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import DIFFICULTIES, Course, codes
from pipeline_lib.tracers.kt2 import em, inference
from pipeline_lib.tracers.kt2.incremental import IncrementalEM
from pipeline_lib.tracers.kt2.inference import Floats
from pipeline_lib.tracers.kt2.patterns import Answers

MEDIUM = DIFFICULTIES.index("medium")


class KT2Settings(Settings):
    prior_weight: PositiveFloat = 5.0
    max_steps: PositiveInt = 500
    tolerance: NonNegativeFloat = 1e-7


def rate_difficulty(course: Course) -> pl.DataFrame:
    """Main questions, with a difficulty for those that have none.

    Answered questions are cut 30:40:30 by their share of right answers, shrunk toward their concept's
    by five answers' worth. An unanswered one is medium.
    """
    totals = course.responses.group_by("question_id").agg(right=pl.col("correct").sum(), answers=pl.len())
    right, answers = pl.col("right"), pl.col("answers")
    share = (right + 5 * (right.sum() / answers.sum()).over("concept_id")) / (answers + 5)
    place = (pl.col("share").rank() - 0.5) / answers.count()
    rated = pl.when(place > 0.7).then(pl.lit("easy")).when(place < 0.3).then(pl.lit("hard"))
    return (
        course.main_questions.join(totals, on="question_id", how="left", maintain_order="left")
        .with_columns(share=share)
        .select("question_id", "concept_id", pl.coalesce("difficulty", rated, pl.lit("medium")))
    )


def _encode(responses: pl.DataFrame, questions: pl.DataFrame, tree: Tree) -> tuple[pl.Series, Answers]:
    """The students, sorted, and their answers in the order given, with node -1 where it is unknown."""
    students = responses["student_id"].unique().sort()
    question = codes(responses["question_id"], questions["question_id"]).to_numpy()
    node = np.append(codes(questions["concept_id"], tree.ids).to_numpy(), np.int32(-1))[question]
    levels = codes(questions["difficulty"], pl.Series(DIFFICULTIES)).to_numpy()
    level = np.append(levels, MEDIUM).astype(np.int8)[question]
    if new := int((question < 0).sum()):
        if "concept_id" in responses:
            node = np.where(question < 0, codes(responses["concept_id"], tree.ids).to_numpy(), node)
        lost = int((node < 0).sum())
        note(
            f"{new} answers are to questions that the model doesn't know. {new - lost} name a known concept "
            f"and count as medium; {lost} are no evidence, and are predicted at the training average."
        )
    student = codes(responses["student_id"], students).to_numpy()
    return students, Answers(student, node, level, responses["correct"].to_numpy())


def _by_student(answers: Answers) -> tuple[NDArray[np.intp], Answers]:
    """The rows with a known node, each student's together and in order."""
    rows = pl.Series(answers.student).to_frame("student").select(pl.arg_sort_by("student", maintain_order=True))
    order = rows.to_series().to_numpy().astype(np.intp)
    order = order[answers.node[order] >= 0]
    return order, Answers(*(column[order] for column in answers))


@dataclass
class KT2:
    tree: Tree
    candidates: NDArray[np.intp]
    questions: pl.DataFrame
    statistics: em.Statistics
    prior_weight: float
    synthetic: bool

    def __post_init__(self) -> None:
        self.parameters = em.maximisation(self.tree.parent, self.statistics, self.prior_weight)

    @classmethod
    def fit(cls, course: Course, candidates: pl.Series, settings: KT2Settings) -> Self:
        """Fit to every student of `course`; `candidates` are concept ids."""
        if course.responses.is_empty():
            raise UserError("There are no training answers to fit a tracer to. Choose a larger module.")
        tree, questions = Tree(course.concepts), rate_difficulty(course)
        _, answers = _by_student(_encode(course.responses, questions, tree)[1])
        fitted = em.fit(tree.parent, answers, **settings.model_dump())
        nodes = np.flatnonzero(tree.ids.is_in(candidates.implode()))
        return cls(tree, nodes, questions, fitted.statistics, settings.prior_weight, course.synthetic)

    @property
    def ceiling(self) -> float:
        return float(self.parameters.emission[MEDIUM])

    def _weights(self, answers: Answers) -> Floats:
        weights: Floats = inference.answer_weights(self.parameters.emission)
        return weights[answers.level, answers.correct]

    def predict(self, responses: pl.DataFrame, adapt: bool = False) -> Floats:
        _, answers = _encode(responses, self.questions, self.tree)
        outcomes = self.statistics.outcomes
        predicted = np.full(responses.height, (outcomes[:, 1].sum() + 1) / (outcomes.sum() + 2))
        if adapt:
            learner = IncrementalEM(self.tree.parent, self.statistics, self.prior_weight)
            for row in progress(np.flatnonzero(answers.node >= 0).tolist(), "Answers"):
                student, node, level, correct = (int(column[row]) for column in answers)
                predicted[row] = learner.p_correct(student, node, level)
                learner.observe(student, node, level, correct)
            return predicted
        rows, answers = _by_student(answers)
        gamma, emission = self.parameters
        mastery = inference.mastery_before_each(
            self.tree.parent, gamma, answers.student, answers.node, self._weights(answers)
        )
        predicted[rows] = emission[3] + (emission[answers.level] - emission[3]) * mastery
        return predicted

    def knowledge(self, responses: pl.DataFrame) -> "KT2Knowledge":
        students, answers = _encode(responses, self.questions, self.tree)
        evidence = np.zeros((len(students), len(self.tree)))
        np.add.at(evidence, (answers.student, answers.node), self._weights(answers) * (answers.node >= 0))
        return KT2Knowledge(students, evidence, self.tree, self.parameters)

    def save(self, path: Path) -> None:
        unmastered, outcomes = self.statistics
        facts = {
            "model": "kt2",
            "synthetic": self.synthetic,
            "prior_weight": self.prior_weight,
            "students": unmastered[-1],
            "outcomes": outcomes.tolist(),
            "emission": dict(zip((*DIFFICULTIES, "guess"), self.parameters.emission, strict=True)),
        }
        concepts = self.tree.concepts.with_columns(
            candidate=np.isin(np.arange(len(self.tree)), self.candidates),
            gamma=self.parameters.gamma,
            unmastered=unmastered[:-1],
        )
        with write_folder(path, "tracer", **facts) as folder:
            write_table(folder / "concepts.parquet", concepts)
            write_table(folder / "questions.parquet", self.questions)

    @classmethod
    def load(cls, path: Path) -> Self:
        facts = read_manifest(path, "tracer")
        tree = Tree(read_table(path / "concepts.parquet"))
        unmastered = np.append(tree.concepts["unmastered"], facts["students"])
        return cls(
            tree,
            np.flatnonzero(tree.concepts["candidate"]),
            read_table(path / "questions.parquet"),
            em.Statistics(unmastered, np.array(facts["outcomes"])),
            facts["prior_weight"],
            facts["synthetic"],
        )


@dataclass
class KT2Knowledge:
    students: pl.Series
    evidence: Floats
    tree: Tree
    parameters: em.Parameters

    def mastery(self) -> Floats:
        return inference.posteriors(self.tree.parent, self.parameters.gamma, self.evidence)

    def p_correct(self) -> Floats:
        emission = self.parameters.emission
        return emission[3] + (emission[MEDIUM] - emission[3]) * self.mastery()

    def values(self) -> Floats:
        gamma, emission = self.parameters
        return inference.education_values(self.tree.parent, gamma, self.evidence, emission[MEDIUM], emission[3])

    def practise(self, nodes: NDArray[np.intp]) -> None:
        weight = inference.answer_weights(self.parameters.emission)[MEDIUM, 1]
        self.evidence[np.arange(len(nodes)), nodes] += weight * (nodes >= 0)
