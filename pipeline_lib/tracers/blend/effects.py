"""What other students did in the same situation, as tables from a key to a shift in the log-odds of a right answer.

A key is an integer for a situation, such as a question, or a question after a certain other one. The tables form a
chain: each is fitted to what the earlier ones leave unexplained, so the order in which they are asked for matters.

A table is saved as two weights: `NAME.keys`, which is sorted, and `NAME`, which is [2, keys] and holds an `Effect`.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from pipeline_lib.tracers.log import Floats, Ints, Log
from pipeline_lib.tracers.protocol import Weights

FOLDS = 8
NO_FOLD = FOLDS
"""The number of the chain that leaves no fold out, which is the one that is saved."""


class Effect(NamedTuple):
    """What a table says of each row. Both arrays are [rows], and are zero where no other student had the key."""

    shift: Floats
    """How much better other students with the key did than predicted, in log-odds."""
    evidence: Floats
    """The Fisher information behind that shift: the sum of p (1 − p) over those students' answers."""


class Effects(Protocol):
    """A source of effects. Training and prediction build the same features, and differ only in which one they use."""

    def effect(self, name: str, keys: Ints, baseline: Floats, shrinkage: float) -> Effect:
        """Return the effect in table `name` of each row's key.

        `baseline` is each row's log-odds before any table. `shrinkage` is the evidence at which a shift is halved.
        """


class CrossFittedEffects:
    """Effects for training. Each row gets effects that were fitted without its student's fold.

    Each fold has its own chain of tables. With one chain, a label would reach its own row through the residuals that
    it leaves in other students' rows. `tables` collects the chain that is fitted to all students.
    """

    def __init__(self, log: Log, seed: int) -> None:
        self.tables: Weights = {}
        self._correct = log.correct
        student_fold = np.random.default_rng(seed).permutation(log.student_count) % FOLDS
        self._fold = student_fold[log.student]
        # For each chain and row, the sum of the shifts in the tables so far.
        self._explained = np.zeros((FOLDS + 1, len(log.item)), np.float32)

    def effect(self, name: str, keys: Ints, baseline: Floats, shrinkage: float) -> Effect:
        """Add a table to every chain, by one Newton step of a ridge logistic regression, and return its effect."""
        known_keys, key_index = np.unique(keys, return_inverse=True)
        shifts = np.empty((FOLDS + 1, len(known_keys)))
        evidence = np.empty((FOLDS + 1, len(known_keys)))
        for left_out in range(FOLDS + 1):
            p_right = expit(self._explained[left_out] + baseline)
            row_weight = self._fold != left_out  # A row of the fold that is left out has a weight of zero.
            evidence[left_out] = np.bincount(key_index, row_weight * p_right * (1 - p_right))
            residual = np.bincount(key_index, row_weight * (self._correct - p_right))
            shifts[left_out] = residual / (evidence[left_out] + shrinkage)
            self._explained[left_out] += shifts[left_out][key_index]

        # The trees learn from evidence that lacks one fold, so the saved evidence is scaled down to match.
        saved_evidence = evidence[NO_FOLD] * ((FOLDS - 1) / FOLDS)
        self.tables[f"{name}.keys"] = known_keys
        self.tables[name] = np.stack([shifts[NO_FOLD], saved_evidence])
        return Effect(shifts[self._fold, key_index], evidence[self._fold, key_index])


class StoredEffects:
    """Effects for prediction, which are looked up in the tables that training saved."""

    def __init__(self, tables: Weights) -> None:
        self._tables = tables

    def effect(self, name: str, keys: Ints, baseline: Floats, shrinkage: float) -> Effect:
        """Return the saved effect of each key. Only fitting needs `baseline` and `shrinkage`."""
        known_keys = self._tables[f"{name}.keys"]
        key_index = np.searchsorted(known_keys, keys).clip(max=len(known_keys) - 1)
        known_mask = known_keys[key_index] == keys
        shift, evidence = self._tables[name][:, key_index] * known_mask  # An unknown key has no effect.
        return Effect(shift, evidence)
