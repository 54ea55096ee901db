"""Blend's features: what other students did in the same situation, and what this student did before."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from pipeline_lib.tracers.blend.running import COUNT, PATTERN, SHORTEST_GAP, STEPS_SINCE, abilities, histories
from pipeline_lib.tracers.log import Catalogue, Floats, Ints, Log
from pipeline_lib.tracers.protocol import Weights

FOLDS = 8
Effect = Callable[[str, Ints, Floats, float], tuple[Floats, Floats]]
"""From a table's name, each row's key, the log-odds that no table explains, and a shrinkage: how far other
students with that key did better than those and the earlier tables predict, and the evidence for it."""


def learnt_effects(log: Log, seed: int, tables: Weights) -> Effect:
    """Fills `tables` from all students, but gives each row effects learnt without its student's fold.

    Each fold has its own chain of tables. With one chain, a label would reach its own row through the
    residuals that it leaves in other students' rows.
    """
    fold = np.random.default_rng(seed).permutation(len(log.answered))[log.student] % FOLDS
    explained = np.zeros((FOLDS + 1, len(fold)), np.float32)

    def effect(name: str, keys: Ints, logit: Floats, shrinkage: float) -> tuple[Floats, Floats]:
        known, index = np.unique(keys, return_inverse=True)
        found = np.empty((FOLDS + 1, 2, len(known)))
        for left_out, (shift, weight) in enumerate(found):
            p, used = expit(explained[left_out] + logit), fold != left_out
            weight[:] = np.bincount(index, used * p * (1 - p))
            shift[:] = np.bincount(index, used * (log.correct - p)) / (weight + shrinkage)
            explained[left_out] += shift[index]
        tables[f"{name}.keys"], tables[name] = known, found[FOLDS] * [[1], [(FOLDS - 1) / FOLDS]]
        return found[fold, 0, index], found[fold, 1, index]

    return effect


def stored_effects(tables: Weights) -> Effect:
    def effect(name: str, keys: Ints, logit: Floats, shrinkage: float) -> tuple[Floats, Floats]:
        known = tables[f"{name}.keys"]
        index = np.searchsorted(known, keys).clip(max=len(known) - 1)
        shift, weight = tables[name][:, index] * (known[index] == keys)
        return shift, weight

    return effect


def features(catalogue: Catalogue, log: Log, effect: Effect, loadings: Floats) -> tuple[NDArray[np.float32], Floats]:
    """[rows, features], and log-odds for the trees to start from."""
    concepts, items, nodes = catalogue.concepts, len(catalogue.concepts), len(catalogue.tree)
    item = log.item.astype(np.int64)
    concept, student = concepts[item, 0].astype(np.int64), log.student
    step = np.minimum(np.arange(len(item)) - log.starts[student], log.answered[student])

    def before(values: NDArray[np.number], lag: int = 1) -> NDArray[np.number]:
        """Of the student's answer `lag` back, or -1."""
        return np.where(step >= lag, values[np.maximum(log.starts[student] + step - lag, 0)], -1)

    # Difficulty, allowing for the ability of those who answered.
    average = np.full(len(item), np.log(catalogue.average / (1 - catalogue.average)))
    by_concept = effect("concept", concept, average, 3)
    easiness = average + by_concept[0]
    rough = abilities(log, concepts, loadings[:, :1].copy(), easiness, 0.02)[:, :2].sum(axis=1)
    by_item = effect("item", item, average + rough, 1)
    easiness += by_item[0]

    everything, itself = np.zeros((items, 1), np.int32), np.arange(items, dtype=np.int32)[:, None]
    topic = np.maximum(catalogue.tree.parent[concepts[:, :1]], 0)
    overall, on_topic, on_concept, on_item = (
        histories(log, keys, expit(easiness)) for keys in (everything, topic, concepts, itself)
    )
    pattern, last, last_right = on_concept[:, PATTERN].astype(np.int64), before(item), before(log.correct)
    again = np.minimum(on_item[:, STEPS_SINCE], 2).astype(np.int64) * 16 + on_item[:, PATTERN].astype(np.int64)
    practised = np.log2(on_concept[:, COUNT] + 1).astype(np.int64)
    situations = {
        "again": again,
        "item_again": item * 64 + again,
        "after_item": (item * (items + 1) + last + 1) * 2 + (last_right == 1),
        "concept_pattern": (concept * 32 + practised) * 16 + pattern,
        "after_concept": (concept * (nodes + 1) + before(concept) + 1) * 2 + (last_right == 1),
    }
    columns = [easiness.copy(), *by_concept, *by_item, last_right, item == last, concept == before(concept)]
    for name, keys in situations.items():
        shift, weight = effect(name, keys, average + rough, 6)
        easiness += shift
        columns += [shift, weight]

    steady, quick = (abilities(log, concepts, loadings, easiness, drift) for drift in (0.01, 0.15))
    logit = easiness + 0.8 * (steady[:, 0] + steady[:, 1])
    surprise = log.correct - expit(logit)
    columns += [easiness, logit, *steady.T, *quick.T, quick[:, 0] + quick[:, 1], before(easiness)]
    columns += [before(surprise), before(surprise, 2), before(surprise, 3), (concepts >= 0).sum(axis=1)[item]]
    took = [before(log.time, lag) - before(log.time, lag + 1) for lag in (1, 2)]
    columns += [np.where(step > lag, gap, SHORTEST_GAP) for lag, gap in enumerate(took, 1)]
    return np.column_stack([*columns, overall, on_topic, on_concept, on_item]).astype(np.float32), logit
