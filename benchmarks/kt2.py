"""KT²'s speed on simulated students, beside plain implementations: `python -m benchmarks.kt2`."""

import subprocess
import sys
import tempfile
from functools import partial
from math import ceil, exp, log, log1p
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import compare, seconds
from pipeline_lib.tracers.kt2 import em, inference
from pipeline_lib.tracers.kt2.inference import (
    EMISSIONS,
    GUESS,
    LEVELS,
    MEDIUM,
    OUTCOMES,
    RIGHT,
    ROOT,
    Answers,
    Parameters,
)
from pipeline_lib.tracers.log import Floats, Ints

PRIOR_WEIGHT = 5.0
EM_STEPS = 20
MODULE_NODES = 99
"""The size of the Application module's tree, which has 66 leaves."""

# The parameters that the simulated students follow.
TRUE_GAMMA = 0.2
TRUE_EMISSION = np.array([0.9, 0.8, 0.7, 0.2])

UNMASTERED, MASTERED = range(2)

TIMED_COMMAND = """
import os
import sys

from benchmarks.timing import peak_gb, seconds
from pipeline_lib.cli.main import app

folder, *command = sys.argv[1:]
os.chdir(folder)
took = seconds(lambda: app(command, standalone_mode=False), 1)
print(f"{command[0]}, 18,000 students and 5.5 M answers: {took:.1f} s, {peak_gb():.2f} GB")
"""


def inner_nodes(nodes: int) -> int:
    """Return how many of a random tree's nodes are inner ones: a third, as in the Application module."""
    return nodes // 3


def random_tree(nodes: int) -> Ints:
    """Return each node's parent. The inner nodes come first, and the leaves are spread evenly over them."""
    rng = np.random.default_rng(0)
    inner = inner_nodes(nodes)
    # A parent is among the first quarter of the earlier nodes, which keeps the tree shallow.
    inner_parents = [rng.integers(ceil(node / 4)) for node in range(1, inner)]
    leaf_parents = np.arange(nodes - inner) % inner
    return np.array([-1, *inner_parents, *leaf_parents], np.int32)


def simulate(parent: Ints, students: int, answers_each: int) -> Answers:
    """Return answers that are each on a random leaf. Real students stay on a concept, which would favour us."""
    rng = np.random.default_rng(0)
    nodes = len(parent)
    mastered = np.zeros((students, nodes + 1), bool)  # The last column is the root's parent, never mastered.
    for node, above in enumerate(parent):
        mastered[:, node] = mastered[:, above] | (rng.random(students) < TRUE_GAMMA)
    student = np.arange(students, dtype=np.int32).repeat(answers_each)
    leaf = rng.integers(inner_nodes(nodes), nodes, len(student), np.int32)
    level = rng.integers(0, LEVELS, len(student), np.int8)
    p_right = np.where(mastered[student, leaf], TRUE_EMISSION[level], TRUE_EMISSION[GUESS])
    correct = rng.random(len(student)) < p_right
    return Answers(student, leaf, level, correct.astype(np.int8))


def _log_add(a: float, b: float) -> float:
    return max(a, b) + log1p(exp(-abs(a - b)))


def _plain_mastery(parent: list[int], gamma: list[float], emission: list[float], history: list[list[int]]) -> Floats:
    """Return one student's posterior mastery, by the textbook upward-downward pass in logs.

    `history` has a node, a level and a correctness for each answer. The three tables are by node and then by state.
    """
    # `inside` is log P(the answers in the node's subtree | its state).
    inside = [[0.0, 0.0] for _ in parent]
    for node, level, correct in history:
        for state, p_right in ((UNMASTERED, emission[GUESS]), (MASTERED, emission[level])):
            inside[node][state] += log(p_right if correct else 1 - p_right)

    # `message` is the same, given the state of the node's parent.
    message = [[0.0, 0.0] for _ in parent]
    for node in reversed(range(len(parent))):
        node_unmastered = log(1 - gamma[node]) + inside[node][UNMASTERED]
        node_mastered = log(gamma[node]) + inside[node][MASTERED]
        message[node] = [_log_add(node_unmastered, node_mastered), inside[node][MASTERED]]
        if node != ROOT:
            for state in (UNMASTERED, MASTERED):
                inside[parent[node]][state] += message[node][state]
    marginal_loglik = message[ROOT][UNMASTERED]

    # `outside` is log P(the node's state, and the answers outside its subtree).
    outside = [[log(1 - gamma[ROOT]), log(gamma[ROOT])]]
    mastery = []
    for node, above in enumerate(parent):
        if node != ROOT:
            parent_unmastered, parent_mastered = [
                outside[above][state] + inside[above][state] - message[node][state] for state in (UNMASTERED, MASTERED)
            ]
            node_unmastered = parent_unmastered + log(1 - gamma[node])
            node_mastered = _log_add(parent_unmastered + log(gamma[node]), parent_mastered)
            outside.append([node_unmastered, node_mastered])
        mastery.append(exp(outside[node][MASTERED] + inside[node][MASTERED] - marginal_loglik))
    return np.array(mastery)


def plain_em(parent: Ints, answers: Answers) -> Parameters:
    """Fit by a loop over students in Python, with our own M-step."""
    rows = np.column_stack([answers.node, answers.level, answers.correct])
    student_starts = np.flatnonzero(np.diff(answers.student)) + 1
    histories = [part.tolist() for part in np.split(rows, student_starts)]
    parent_list = parent.tolist()
    parameters = Parameters(np.full(len(parent), em.PRIOR_GAMMA), em.PRIOR_EMISSION)
    for _ in range(EM_STEPS):
        gamma = parameters.gamma.tolist()
        emission = parameters.emission.tolist()
        unmastered = np.zeros(len(parent))
        outcomes = np.zeros((EMISSIONS, OUTCOMES))
        for history in histories:
            mastery = _plain_mastery(parent_list, gamma, emission, history)
            unmastered += 1 - mastery
            for node, level, correct in history:
                outcomes[level, correct] += mastery[node]
                outcomes[GUESS, correct] += 1 - mastery[node]
        statistics = em.Statistics(np.append(unmastered, len(histories)), outcomes)
        parameters = em.maximisation(parent, statistics, PRIOR_WEIGHT)
    return parameters


def our_em(parent: Ints, answers: Answers) -> Parameters:
    """Fit by the library's EM, for the same number of steps as `plain_em`."""
    fitted = em.fit(parent, answers, PRIOR_WEIGHT, EM_STEPS, tolerance=-np.inf)
    return em.maximisation(parent, fitted.statistics, PRIOR_WEIGHT)


def compare_em() -> None:
    """Time our EM against the plain one on classes of three sizes, once they are seen to agree."""
    parent = random_tree(MODULE_NODES)
    for students, answers_each in ((100, 10), (300, 10), (300, 50)):
        answers = simulate(parent, students, answers_each)
        ours = partial(our_em, parent, answers)
        plain = partial(plain_em, parent, answers)
        np.testing.assert_allclose(ours().gamma, plain().gamma)
        title = f"{EM_STEPS} EM steps, {MODULE_NODES} nodes, {students} students of {answers_each} answers"
        compare(title, seconds(ours, 9), seconds(plain, 2), "plain Python")


def compare_education_values() -> None:
    """Time finding every leaf's education value in one pass against a pass for each, once they are seen to agree."""
    students = 1500
    parent = random_tree(MODULE_NODES)
    leaves = range(inner_nodes(MODULE_NODES), MODULE_NODES)
    answers = simulate(parent, students, answers_each=30)
    gamma = np.full(MODULE_NODES, TRUE_GAMMA)
    ratios = inference.log_likelihood_ratios(TRUE_EMISSION)
    evidence = np.zeros((students, MODULE_NODES))
    np.add.at(evidence, (answers.student, answers.node), ratios[answers.level, answers.correct])
    node_weights = np.ones(MODULE_NODES)

    def one_pass() -> Floats:
        return inference.education_values(
            parent, gamma, evidence, TRUE_EMISSION[MEDIUM], TRUE_EMISSION[GUESS], node_weights
        )

    def pass_per_leaf() -> Floats:
        values = []
        for leaf in leaves:
            evidence[:, leaf] += ratios[MEDIUM, RIGHT]
            values.append(inference.posterior_mastery(parent, gamma, evidence).sum(axis=1))
            evidence[:, leaf] -= ratios[MEDIUM, RIGHT]
        return np.column_stack(values)

    np.testing.assert_allclose(one_pass()[:, leaves], pass_per_leaf())
    title = f"Choosing among {len(leaves)}, {students:,} students"
    compare(title, seconds(one_pass, 9), seconds(pass_per_leaf), "a pass per candidate")


def time_em_at_scale() -> None:
    """Time our EM with ten times the students, and with ten times the nodes."""
    for nodes, students in ((99, 1000), (99, 10_000), (990, 1000)):
        parent = random_tree(nodes)
        answers = simulate(parent, students, answers_each=nodes // 2)
        took = seconds(partial(our_em, parent, answers))
        print(f"EM, {nodes} nodes, {students} students, an answer per two nodes: {took:.4f} s")


def write_course(folder: Path, parent: Ints, answers: Answers) -> None:
    """Write simulated answers as a course in CSV files, with four questions for each leaf and level."""
    questions_per_level = 4
    questions_per_node = LEVELS * questions_per_level
    variant = np.arange(len(answers.node)) % questions_per_level
    question = answers.node * questions_per_node + answers.level * questions_per_level + variant
    asked = np.unique(question)
    tables = {
        "responses": {"student_id": answers.student, "question_id": question, "correct": answers.correct},
        "questions": {"question_id": asked, "concept_id": asked // questions_per_node},
        "concepts": {"concept_id": np.arange(len(parent)), "parent_id": [None, *parent[1:].tolist()]},
    }
    for name, table in tables.items():
        pl.DataFrame(table).write_csv(folder / f"{name}.csv")


def time_commands_on_a_large_log() -> None:
    """Time the commands from CSV files. Each runs in a process of its own, so that its peak memory can be read."""
    parent = random_tree(865)
    commands = (
        "fit . --out model",
        "predict model responses.csv --out out.parquet",
        "recommend model responses.csv --out out.parquet",
    )
    with tempfile.TemporaryDirectory() as folder:
        write_course(Path(folder), parent, simulate(parent, students=18_000, answers_each=306))
        for command in commands:
            subprocess.run([sys.executable, "-c", TIMED_COMMAND, folder, *command.split()], check=True)


def main() -> None:
    compare_em()
    compare_education_values()
    time_em_at_scale()
    time_commands_on_a_large_log()


if __name__ == "__main__":
    main()
