"""Uncertainty by subject: neighbouring frames are nearly the same, so they are not the unit."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[np.float64]

_RESAMPLES = 2000


class Totals(NamedTuple):
    """For each group (rows) and metric (columns), the sum and the number of values that apply."""

    sums: Values
    counts: Values

    @classmethod
    def of(cls, values: Values, groups: NDArray[np.intp]) -> "Totals":
        sums, counts = np.zeros((2, groups.max() + 1, values.shape[1]))
        np.add.at(sums, groups, np.nan_to_num(values))
        np.add.at(counts, groups, ~np.isnan(values))
        return cls(sums, counts)

    def means(self) -> Values:
        return _divide(self.sums, self.counts)

    def overall(self) -> Values:
        return _divide(self.sums.sum(axis=0), self.counts.sum(axis=0))

    def interval(self) -> Values:
        """(metrics, 2): the 95% bootstrap interval of `overall`; NaN with under two groups."""
        bounds = np.full((self.sums.shape[1], 2), np.nan)
        for metric, (sums, counts) in enumerate(zip(self.sums.T, self.counts.T, strict=True)):
            if len(groups := np.flatnonzero(counts)) > 1:
                drawn = np.random.default_rng(0).choice(groups, (_RESAMPLES, len(groups)))
                means = sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1)
                bounds[metric] = np.quantile(means, (0.025, 0.975))
        return bounds


def _divide(sums: Values, counts: Values) -> Values:
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


class PairedTest(NamedTuple):
    difference: float  #: The mean over the pairs.
    p: float  #: Two-sided; NaN with under two pairs.
    pairs: int


def paired_t_test(first: Values, second: Values) -> PairedTest:
    """Over the pairs in which both values apply."""
    from scipy.stats import ttest_1samp

    differences = (first - second)[~np.isnan(first - second)]
    count = len(differences)
    mean = float(differences.mean()) if count else np.nan
    if count < 2:
        return PairedTest(mean, np.nan, count)
    if np.allclose(differences, mean, rtol=1e-9, atol=0):  # With no spread there is no statistic.
        return PairedTest(mean, float(mean == 0), count)
    return PairedTest(mean, float(ttest_1samp(differences, 0).pvalue), count)
