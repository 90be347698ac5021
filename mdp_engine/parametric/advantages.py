"""Each row's advantage over a policy, as a function of a parameter.

    advantage(row) = reward + discount * P V - V(state)

It is a line in a parameter that enters the rewards affinely; for the discount, see `series.py`.
In doubles a row beats the policy only by more than a margin, which covers the rounding of its terms.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from mdp_engine.parametric.pivoting import ExactPolicy, FactoredPolicy, SignedRows
from mdp_engine.support.arrays import ROUNDOFF, Flags, Indices, Number, Numbers

RESOLUTION = 2e-13
"""A difference below this share of the size of its terms counts as a tie."""
_SPILL = 0.02
"""A linear solve spreads rounding error, so this share of the largest value is added to each row's terms."""


class RowAdvantages(NamedTuple):
    """At one value of the parameter."""

    advantage: Numbers
    margin: Numbers
    """A bound on the rounding error of each advantage."""
    tied: Flags
    """The rows whose advantage is 0 for every value of the parameter up to `end`."""


class Advantages(ABC):
    policy: ExactPolicy
    end: Number
    """The value of the parameter up to which these functions are valid."""

    @abstractmethod
    def evaluate_at(self, at: Number) -> RowAdvantages:
        """The other methods describe the policy as it was at the last call of this one."""

    @abstractmethod
    def next_entering(self, at: Number) -> tuple[int, Number] | None:
        """The row that is the first to beat the policy by its margin, and where it does."""

    @abstractmethod
    def break_even(self, row: int, at: Number) -> Number | None:
        """The root of a row's advantage just below `at`; None if the advantage is not rising."""

    @abstractmethod
    def values(self, at: Number) -> Numbers: ...

    def following(self) -> "Advantages | None":
        """The advantages that are valid from `end` on; None if the search ends there."""
        return None

    def after_switch(self, at: Number) -> "Advantages":
        """The advantages to go on with after a switch of policy: these, or cheaper ones valid from `at`."""
        return self


def margins(policy: FactoredPolicy, column: int, terms: Numbers) -> Numbers:
    """A bound on the rounding of each advantage: the size of its terms, times the system's condition.

    In the policy's values, `column` is for the rewards' absolute values, and the last for expected steps.
    """
    sizes = terms + policy.values[:, column][policy.signed.owner] + _SPILL * policy.largest[column]
    margins: Numbers = (RESOLUTION + 8 * ROUNDOFF * policy.largest[-1]) * sizes
    return margins


class LinearAdvantages(Advantages):
    """For rewards of `base + parameter * slope`, whose values and advantages are linear too."""

    def __init__(self, signed: SignedRows, slope: Numbers, rows: Indices, end: Number) -> None:
        problem, self.end = signed.problem, end
        rewards = np.column_stack([signed.padded(problem.reward), signed.padded(slope)])
        if problem.exact:
            self.policy = ExactPolicy(signed, problem.discount, rewards, rows)
        else:
            rewards = np.column_stack([rewards, abs(rewards), np.ones(len(rewards))])
            self.policy = FactoredPolicy(signed, problem.discount, rewards, rows)
        self._rewards = rewards.T.copy()

    def evaluate_at(self, at: Number) -> RowAdvantages:
        policy, signed = self.policy, self.policy.signed
        values, expected = policy.values.T, policy.expected_next(policy.discount * policy.values[:, :4]).T
        gaps = (self._rewards[part] + expected[part] - values[part][signed.owner] for part in (0, 1))
        self._base, self._slope = (gap * signed.sign for gap in gaps)
        self._base_margin, self._slope_margin = (
            margins(policy, part, self._rewards[part] + expected[part])
            if isinstance(policy, FactoredPolicy)
            else np.zeros(len(signed.sign), object)
            for part in (2, 3)
        )
        advantage, margin = self._base + at * self._slope, self._base_margin + abs(at) * self._slope_margin
        tied = (abs(advantage) <= margin) & (abs(self._slope) <= self._slope_margin)
        return RowAdvantages(advantage, margin, tied)

    def next_entering(self, at: Number) -> tuple[int, Number] | None:
        if not len(rising := np.flatnonzero(self._slope > self._slope_margin)):
            return None
        slope = self._slope[rising]
        level = -self._base[rising] / slope
        wins = level + (self._base_margin[rising] + abs(level) * self._slope_margin[rising]) / slope
        first = wins.argmin()
        return (int(rising[first]), max(wins[first], at)) if wins[first] < self.end else None

    def break_even(self, row: int, at: Number) -> Number | None:
        return -self._base[row] / self._slope[row] + 0 if self._slope[row] > self._slope_margin[row] else None

    def values(self, at: Number) -> Numbers:
        return self.policy.values[:, 0] + at * self.policy.values[:, 1]
