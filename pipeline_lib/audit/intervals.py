"""Means with 95% confidence intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_RESAMPLES = 2000
_TAIL_QUANTILES = (0.025, 0.975)
_STANDARD_ERRORS = 1.96


class Interval(NamedTuple):
    """A mean and its bounds. There are no bounds where there was only one independent value."""

    mean: float
    low: float | None = None
    high: float | None = None

    def to_json(self) -> dict[str, float]:
        if self.low is None or self.high is None:
            return {"mean": self.mean}
        return {"mean": self.mean, "low": self.low, "high": self.high}


def normal_interval(values: NDArray[np.float64]) -> Interval:
    """Return the mean of independent values, with bounds from their standard error."""
    mean = float(values.mean())
    if len(values) < 2:
        return Interval(mean)
    margin = _STANDARD_ERRORS * values.std(ddof=1) / len(values) ** 0.5
    return Interval(mean, mean - margin, mean + margin)


def bootstrap_interval(values: NDArray[np.float64], clusters: NDArray[np.intp], seed: int) -> Interval:
    """Return the values' mean, with percentile bounds from resampling whole clusters.

    `clusters` gives each value's cluster, numbered from 0 without gaps.
    """
    mean = float(values.mean())
    totals = np.bincount(clusters, values)
    sizes = np.bincount(clusters)
    if len(sizes) < 2:
        return Interval(mean)
    drawn = np.random.default_rng(seed).integers(len(sizes), size=(_RESAMPLES, len(sizes)))
    resampled_means = totals[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)
    low, high = np.quantile(resampled_means, _TAIL_QUANTILES)
    return Interval(mean, low, high)
