"""Means over many runs, and how far to trust them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mdp_engine.support.arrays import Numbers


@dataclass
class Moments:
    """The mean and the sum of squared deviations, merged a block at a time (Chan and others, 1979)."""

    count: int = 0
    mean: Any = 0
    squares: Any = 0

    def add(self, samples: Numbers) -> None:
        """The first axis counts the samples."""
        deviations = samples - samples[0]  # So that equal samples have no spread at all.
        gap, total = samples[0] + deviations.mean(axis=0) - self.mean, self.count + len(samples)
        self.squares += (deviations.var(axis=0) + gap**2 * self.count / total) * len(samples)
        self.mean, self.count = self.mean + gap * (len(samples) / total), total

    @property
    def sd(self) -> Any:
        """Of one sample. NaN if there is only one."""
        return np.sqrt(self.squares / (self.count - 1 or np.nan))


def margin_of(sd: Numbers, runs: int) -> Numbers:
    """Half the width of a mean's 95% confidence interval, by Student's t."""
    from scipy.special import stdtrit

    margin: Numbers = stdtrit(runs - 1, 0.975) * sd / np.sqrt(runs)
    return margin
