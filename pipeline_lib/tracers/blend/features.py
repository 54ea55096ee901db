"""Blend's features: what other students did in the same situation, and what this student did before."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from pipeline_lib.tracers.blend.running import COUNT, PATTERN, SHARE, SURPRISE, abilities, histories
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


def features(catalogue: Catalogue, log: Log, effect: Effect, weights: Weights) -> tuple[NDArray[np.float32], Floats]:
    """[rows, features], and log-odds for the trees to start from. `weights` has items' `loadings` and `sets`."""
    concepts, loadings, sets = catalogue.concepts, weights["loadings"], weights["sets"][:, None]
    items, nodes, student = len(concepts), len(catalogue.tree), log.student
    item, concept, in_set = (ids.astype(np.int64) for ids in (log.item, concepts[log.item, 0], sets[log.item, 0]))
    first = log.starts[student]
    step = np.minimum(np.arange(len(item)) - first, log.answered[student])

    def before(values: NDArray[Any], lag: int = 1) -> NDArray[Any]:
        """Of the student's answer `lag` back, or -1."""
        return np.where(step >= lag, values[np.maximum(first + step - lag, 0)], -1)

    # How easy the question is, allowing for the ability of those who answered it.
    average = np.full(len(item), np.log(catalogue.average / (1 - catalogue.average)))
    by_concept = effect("concept", concept, average, 3)
    able = average + abilities(log, concepts, loadings[:, :1].copy(), average + by_concept[0], 0.02)[:, :2].sum(axis=1)
    by_set, by_item = effect("set", in_set, able, 5), effect("item", item, able, 1)
    easiness = average + by_concept[0] + by_set[0] + by_item[0]
    columns = [easiness.copy(), *by_concept, *by_set, *by_item]

    topic = np.maximum(catalogue.tree.parent[concepts[:, :1]], 0)
    everything, itself = np.zeros((items, 1), np.int32), np.arange(items, dtype=np.int32)[:, None]
    _, _, on_concept, on_set, on_item = pasts = [
        histories(log, keys, expit(easiness)) for keys in (everything, topic, concepts, sets, itself)
    ]

    # How easy the situation is: the question after that one, or the concept after these answers.
    def progress(past: NDArray[np.float32]) -> Ints:
        return np.log2(past[:, COUNT] + 1).astype(np.int64) * 16 + past[:, PATTERN].astype(np.int64)

    last, last_right = before(item), before(log.correct) == 1
    again = ((item == last) * 16 + on_item[:, PATTERN]).astype(np.int64)
    situations = {
        "again": again,
        "item_again": item * 32 + again,
        "after_item": (item * (items + 1) + last + 1) * 2 + last_right,
        "concept_progress": concept * 512 + progress(on_concept),
        "set_progress": in_set * 512 + progress(on_set),
        "after_concept": (concept * (nodes + 1) + before(concept) + 1) * 2 + last_right,
    }
    for name, keys in situations.items():
        shift, weight = effect(name, keys, able, 6)
        easiness += shift
        columns += [shift, weight]

    # How able the student is, slowly and quickly changing.
    finer = np.hstack([nodes + sets, concepts])
    steady, quick = abilities(log, finer, loadings, easiness, 0.02), abilities(log, sets, loadings, easiness, 0.15)
    logit = easiness + 0.8 * steady[:, :2].sum(axis=1)
    surprise = log.correct - expit(logit)
    columns += [easiness, logit, steady, quick, quick[:, :2].sum(axis=1), before(easiness), last_right]
    columns += [*(before(surprise, lag) for lag in (1, 2, 3)), (concepts >= 0).sum(axis=1)[item]]

    # How the student does on retries, and on questions this easy.
    retry = (item == last) * (1 + last_right) * 2 + (on_item[:, COUNT] > 0)
    for kind in (retry, np.digitize(easiness, [-0.5, 0.3, 1.2])):
        like = histories(log._replace(item=kind.astype(np.int32)), np.arange(6, dtype=np.int32)[:, None], expit(logit))
        columns += [like[:, SHARE], like[:, SURPRISE:]]
    columns += [np.where(step > lag, before(log.time, lag) - before(log.time, lag + 1), -1) for lag in (1, 2)]
    return np.hstack([column.reshape(len(item), -1) for column in columns + pasts], dtype=np.float32), logit
