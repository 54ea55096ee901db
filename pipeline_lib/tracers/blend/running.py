"""What a student's own earlier answers say, as compiled passes over a log.

Each pass writes a row's figures before it looks at that row's answer, and takes nothing from a probe.
`keys` is [items, k], padded with -1. An item with several keys reads their mean and updates them all.
"""

from math import exp

import numpy as np
from numba import njit
from numpy.typing import NDArray

from pipeline_lib.tracers.log import Floats, Ints, Log

DECAYS = (0.5, 0.8, 0.95, 1.0)
COUNT, PATTERN, STREAK, SHARE, EXPECTED, STEPS_SINCE, TIME_SINCE, SURPRISE = range(8)
# A time stamped on submission includes how long the answer took, which isn't known beforehand.
SHORTEST_GAP = 600.0


@njit(cache=True)
def histories(log: Log, keys: Ints, expected: Floats) -> NDArray[np.float32]:
    """[rows, figures] about the earlier answers that share a key.

    PATTERN is the last three as bits under a leading 1. From SURPRISE on, each of DECAYS has a column of
    answers less their `expected` probabilities.
    """
    figures = np.zeros((len(log.item), SURPRISE + len(DECAYS)), np.float32)
    state, owner = np.empty((keys.max() + 1, figures.shape[1])), np.full(keys.max() + 1, -1)
    for student in range(len(log.answered)):
        start = log.starts[student]
        for row in range(start, log.starts[student + 1]):
            step, right, count = min(row - start, log.answered[student]), log.correct[row], 0
            for key in keys[log.item[row]]:
                if key < 0:
                    break
                own = state[key]
                if owner[key] != student:
                    owner[key], own[:] = student, 0.0
                    own[PATTERN], own[STEPS_SINCE], own[TIME_SINCE] = 1, -10_000, -1e10
                if not count:
                    figures[row, PATTERN], figures[row, STEPS_SINCE] = own[PATTERN], step - own[STEPS_SINCE]
                    figures[row, TIME_SINCE] = np.maximum(log.time[row] - own[TIME_SINCE], SHORTEST_GAP)
                count += 1
                shrunk = own[COUNT] + 2
                figures[row, COUNT] += own[COUNT]
                figures[row, STREAK] += own[STREAK]
                figures[row, SHARE] += (own[SHARE] + 1) / shrunk
                figures[row, EXPECTED] += (own[EXPECTED] + expected[row]) / (own[COUNT] + 1) - expected[row]
                for index, decay in enumerate(DECAYS):
                    figures[row, SURPRISE + index] += own[SURPRISE + index] / (shrunk if decay == 1 else 1)
                if step < log.answered[student]:
                    recent = int(own[PATTERN]) * 2 + right
                    own[PATTERN] = recent if recent < 16 else 8 + recent % 8
                    own[STREAK] = max(own[STREAK], 0) + 1 if right else min(own[STREAK], 0) - 1
                    own[COUNT] += 1
                    own[SHARE] += right
                    own[EXPECTED] += expected[row]
                    own[STEPS_SINCE], own[TIME_SINCE] = step, log.time[row]
                    for index, decay in enumerate(DECAYS):
                        own[SURPRISE + index] = decay * own[SURPRISE + index] + right - expected[row]
            if count > 1:
                for column in range(figures.shape[1]):
                    if column not in (PATTERN, STEPS_SINCE, TIME_SINCE):
                        figures[row, column] /= count
    return figures


@njit(cache=True)
def abilities(log: Log, keys: Ints, loadings: Floats, logit: Floats, drift: float) -> Floats:
    """[rows, 3]: a student's shared and per-key ability in log-odds, on top of `logit`, and their variance.

    An extended Kalman filter with a diagonal covariance. The shared part is a vector of traits, which an item
    draws on by its [items, traits] `loadings`. `drift` is the variance that a key's ability gains per answer.
    """
    figures = np.zeros((len(log.item), 3))
    trait, trait_variance = np.empty((2, loadings.shape[1]))
    skill, variance = np.empty((2, keys.max() + 1))
    owner = np.full(keys.max() + 1, -1)
    for student in range(len(log.answered)):
        trait[:], trait_variance[:] = 0.0, 1.0
        for row in range(log.starts[student], log.starts[student + 1]):
            own, loading = keys[log.item[row]], loadings[log.item[row]]
            shared = specific = shared_spread = specific_spread = 0.0
            for index in range(len(trait)):
                shared += loading[index] * trait[index]
                shared_spread += loading[index] ** 2 * trait_variance[index]
            count = 0
            for key in own:
                if key >= 0:
                    if owner[key] != student:
                        owner[key], skill[key], variance[key] = student, 0.0, 0.5
                    specific, specific_spread, count = specific + skill[key], specific_spread + variance[key], count + 1
            spread = shared_spread + specific_spread / count**2
            figures[row, 0], figures[row, 1], figures[row, 2] = shared, specific / count, spread
            if row - log.starts[student] < log.answered[student]:
                p = 1 / (1 + exp(-(logit[row] + shared + specific / count)))
                gain = 1 / (1 + p * (1 - p) * spread)
                move, shrink = gain * (log.correct[row] - p), gain * p * (1 - p)
                for index in range(len(trait)):
                    reach = trait_variance[index] * loading[index]
                    trait[index] += reach * move
                    trait_variance[index] += drift / 20 - reach**2 * shrink
                for key in own[:count]:
                    reach = variance[key] / count
                    skill[key] += reach * move
                    variance[key] += drift - reach**2 * shrink
    return figures
