"""KT² on simulated students: `python -m benchmarks.kt2`."""

import subprocess
import sys
import tempfile
from functools import partial
from math import exp, log, log1p
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import compare, seconds
from pipeline_lib.tracers.kt2 import em, inference
from pipeline_lib.tracers.kt2.patterns import Answers
from pipeline_lib.tracers.log import Floats, Ints

PRIOR_WEIGHT, STEPS = 5.0, 20


def random_tree(nodes: int) -> Ints:
    """A third of the nodes are inner ones, as in the Application module's 99 with 66 leaves."""
    rng, inner = np.random.default_rng(0), nodes // 3
    above = [rng.integers(-(-node // 4)) for node in range(1, inner)]
    return np.array([-1, *above, *np.arange(nodes - inner) % inner], np.int32)


def simulate(parent: Ints, students: int, length: int) -> Answers:
    """Each answer is on a random leaf. Real students stay on a concept, which would favour us."""
    rng, mastered = np.random.default_rng(0), np.zeros((students, len(parent) + 1), bool)
    for node, above in enumerate(parent):
        mastered[:, node] = mastered[:, above] | (rng.random(students) < 0.2)
    student = np.arange(students, dtype=np.int32).repeat(length)
    leaf = rng.integers(len(parent) // 3, len(parent), len(student), np.int32)
    level = rng.integers(0, 3, len(student), np.int8)
    right = rng.random(len(student)) < np.where(mastered[student, leaf], 0.9 - 0.1 * level, 0.2)
    return Answers(student, leaf, level, right.astype(np.int8))


def _log_add(a: float, b: float) -> float:
    return max(a, b) + log1p(exp(-abs(a - b)))


def _plain_posteriors(parent: list[int], gamma: list[float], emission: list[float], history: list[list[int]]) -> Floats:
    """The textbook upward-downward pass in logs, for one student."""
    beta = [[0.0, 0.0] for _ in parent]
    for node, level, correct in history:
        for state, p in enumerate((emission[3], emission[level])):
            beta[node][state] += log(p if correct else 1 - p)
    message = [[0.0, 0.0] for _ in parent]
    for node in reversed(range(len(parent))):
        unmastered = _log_add(log(1 - gamma[node]) + beta[node][0], log(gamma[node]) + beta[node][1])
        message[node] = [unmastered, beta[node][1]]
        if node:
            for state in (0, 1):
                beta[parent[node]][state] += message[node][state]
    alpha, mastery = [[log(1 - gamma[0]), log(gamma[0])]], []
    for node, above in enumerate(parent):
        if node:
            outside = [alpha[above][state] + beta[above][state] - message[node][state] for state in (0, 1)]
            alpha.append([outside[0] + log(1 - gamma[node]), _log_add(outside[0] + log(gamma[node]), outside[1])])
        mastery.append(exp(alpha[node][1] + beta[node][1] - message[0][0]))
    return np.array(mastery)


def plain_em(parent: Ints, answers: Answers) -> em.Parameters:
    """A loop over students in Python, with our own M-step."""
    rows = np.column_stack(answers[1:])
    histories = [part.tolist() for part in np.split(rows, np.flatnonzero(np.diff(answers.student)) + 1)]
    parameters = em.Parameters(np.full(len(parent), em.PRIOR_GAMMA), em.PRIOR_EMISSION)
    for _ in range(STEPS):
        unmastered, outcomes = np.zeros(len(parent)), np.zeros((4, 2))
        lists = parent.tolist(), parameters.gamma.tolist(), parameters.emission.tolist()
        for history in histories:
            mastery = _plain_posteriors(*lists, history)
            unmastered += 1 - mastery
            for node, level, correct in history:
                outcomes[level, correct] += mastery[node]
                outcomes[3, correct] += 1 - mastery[node]
        statistics = em.Statistics(np.append(unmastered, len(histories)), outcomes)
        parameters = em.maximisation(parent, statistics, PRIOR_WEIGHT)
    return parameters


def our_em(parent: Ints, answers: Answers) -> em.Parameters:
    fitted = em.fit(parent, answers, PRIOR_WEIGHT, STEPS, -np.inf)
    return em.maximisation(parent, fitted.statistics, PRIOR_WEIGHT)


def choosing() -> None:
    parent, (r, guess) = random_tree(99), (0.8, 0.2)
    answers, gamma, evidence = simulate(parent, 1500, 30), np.full(99, 0.2), np.zeros((1500, 99))
    weights = inference.answer_weights(np.array([0.9, r, 0.7, guess]))
    np.add.at(evidence, (answers.student, answers.node), weights[answers.level, answers.correct])

    def each_candidate() -> Floats:
        values = []
        for leaf in range(33, 99):
            evidence[:, leaf] += weights[1, 1]
            values.append(inference.posteriors(parent, gamma, evidence).sum(axis=1))
            evidence[:, leaf] -= weights[1, 1]
        return np.column_stack(values)

    one_pass = partial(inference.education_values, parent, gamma, evidence, r, guess, np.ones(len(parent)))
    np.testing.assert_allclose(one_pass()[:, 33:], each_candidate())
    compare("Choosing among 66, 1,500 students", seconds(one_pass, 9), seconds(each_candidate), "a pass per candidate")


def large_log() -> None:
    """Through the commands, from CSV files, each in a process of its own."""
    parent = random_tree(865)
    answers, ids = simulate(parent, 18_000, 306), np.arange(865)
    question = answers.node * 12 + answers.level * 4 + np.arange(len(answers.node)) % 4
    with tempfile.TemporaryDirectory() as folder:
        tables = {
            "responses": {"student_id": answers.student, "question_id": question, "correct": answers.correct},
            "questions": {"question_id": np.unique(question), "concept_id": np.unique(question) // 12},
            "concepts": {"concept_id": ids, "parent_id": [None, *parent[1:].tolist()]},
        }
        for name, table in tables.items():
            pl.DataFrame(table).write_csv(Path(folder, f"{name}.csv"))
        for command in (
            "fit . --out m",
            *(f"{verb} m responses.csv --out o.parquet" for verb in ("predict", "recommend")),
        ):
            script = (
                "from benchmarks.timing import *; from pipeline_lib.cli.main import app; import os, sys;"
                "os.chdir(sys.argv[1]); took = seconds(lambda: app(sys.argv[2:], standalone_mode=False), 1);"
                "print(f'{sys.argv[2]}, 18,000 students and 5.5 M answers: {took:.1f} s, {peak_gb():.2f} GB')"
            )
            subprocess.run([sys.executable, "-c", script, folder, *command.split()], check=True)


def main() -> None:
    parent = random_tree(99)
    for students, length in ((100, 10), (300, 10), (300, 50)):
        ours, plain = (partial(em_kind, parent, simulate(parent, students, length)) for em_kind in (our_em, plain_em))
        np.testing.assert_allclose(ours().gamma, plain().gamma)
        what = f"{STEPS} EM steps, 99 nodes, {students} students of {length} answers"
        compare(what, seconds(ours, 9), seconds(plain, 2), "plain Python")
    choosing()
    for nodes, students in ((99, 1000), (99, 10_000), (990, 1000)):
        tree = random_tree(nodes)
        took = seconds(partial(our_em, tree, simulate(tree, students, nodes // 2)))
        print(f"EM, {nodes} nodes, {students} students, an answer per two nodes: {took:.4f} s")
    large_log()


if __name__ == "__main__":
    main()
