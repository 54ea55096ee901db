"""Blend's estimate of a student's ability before each answer, which is updated as an Elo rating is.

Ability has two parts. *Traits* are a few general aptitudes that every question draws on, each as strongly as that
question's *loading* on it. A *skill* belongs to one key: a group of questions, such as those on one concept.
"""

from math import exp
from typing import NamedTuple

import numpy as np
from numba import njit

from pipeline_lib.tracers.log import Floats, Ints, Log

INITIAL_TRAIT_VARIANCE = 1.0
INITIAL_SKILL_VARIANCE = 0.5
TRAIT_DRIFT_DIVISOR = 20
"""A trait gains this many times less variance per answer than a skill does."""


class Ability(NamedTuple):
    """A student's estimated ability for each row's item, in log-odds. Each array is [rows]."""

    shared: Floats
    """The part that comes from traits, which all items draw on."""
    specific: Floats
    """The part that comes from skill on the item's own keys."""
    variance: Floats
    """The variance of their sum."""

    def total(self) -> Floats:
        """Return the whole ability."""
        return self.shared + self.specific


@njit(cache=True)
def abilities(log: Log, keys: Ints, loadings: Floats, easiness: Floats, drift: float) -> Ability:
    """Return the student's ability before each row, on top of the [rows] log-odds in `easiness`.

    This is an extended Kalman filter with a diagonal covariance. `keys` is [items, k], padded with -1, and every item
    has at least one. `loadings` is [items, traits], from `trait_loadings`. `drift` is the variance that a skill gains
    with each answer on its own key: the higher it is, the sooner old answers are forgotten.
    """
    rows = len(log.item)
    ability = Ability(np.zeros(rows), np.zeros(rows), np.zeros(rows))
    traits = loadings.shape[1]
    trait_mean = np.empty(traits)
    trait_variance = np.empty(traits)
    skills = keys.max() + 1
    skill_mean = np.empty(skills)
    skill_variance = np.empty(skills)
    last_student = np.full(skills, -1)

    for student in range(len(log.answered)):
        trait_mean[:] = 0.0
        trait_variance[:] = INITIAL_TRAIT_VARIANCE
        first_probe = log.starts[student] + log.answered[student]
        for row in range(log.starts[student], log.starts[student + 1]):
            item_keys = keys[log.item[row]]
            loading = loadings[log.item[row]]

            # 1. Predict: weigh the traits by the item's loadings, and average the skills on its keys.
            shared = 0.0
            shared_variance = 0.0
            for trait in range(traits):
                shared += loading[trait] * trait_mean[trait]
                shared_variance += loading[trait] ** 2 * trait_variance[trait]
            skill_sum = 0.0
            skill_sum_variance = 0.0
            key_count = 0
            for key in item_keys:
                if key < 0:
                    break
                if last_student[key] != student:  # This spares clearing every skill for each student.
                    last_student[key] = student
                    skill_mean[key] = 0.0
                    skill_variance[key] = INITIAL_SKILL_VARIANCE
                skill_sum += skill_mean[key]
                skill_sum_variance += skill_variance[key]
                key_count += 1
            specific = skill_sum / key_count
            variance = shared_variance + skill_sum_variance / key_count**2
            ability.shared[row] = shared
            ability.specific[row] = specific
            ability.variance[row] = variance
            if row >= first_probe:
                continue

            # 2. Update: move each trait and skill in proportion to its covariance with the ability.
            p_right = 1 / (1 + exp(-(easiness[row] + shared + specific)))
            damping = 1 / (1 + p_right * (1 - p_right) * variance)
            damped_error = damping * (log.correct[row] - p_right)
            damped_information = damping * p_right * (1 - p_right)
            for trait in range(traits):
                covariance = trait_variance[trait] * loading[trait]
                trait_mean[trait] += covariance * damped_error
                trait_variance[trait] += drift / TRAIT_DRIFT_DIVISOR - covariance**2 * damped_information
            for key in item_keys[:key_count]:
                covariance = skill_variance[key] / key_count
                skill_mean[key] += covariance * damped_error
                skill_variance[key] += drift - covariance**2 * damped_information
    return ability
