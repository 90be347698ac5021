"""By how much each row beats a policy, as a function of a parameter.

    advantage(row) = reward + discount * P V - V(state)

It is a line in a parameter that enters the rewards affinely, and a power series in the discount.
In doubles a row beats the policy only by more than a margin, which covers the rounding of its terms.
"""

from abc import ABC, abstractmethod
from functools import cache
from math import ceil, comb, log
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from mdp_engine.analysis.pivoting import Choices, ExactPolicy, FactoredPolicy
from mdp_engine.model.arrays import ROUNDOFF, Flags, Indices, Number, Numbers

_RESOLUTION = 2e-13
"""The share of a sum's terms below which a difference is a tie."""
_SPILL = 0.02
"""The share of the largest value that counts among every row's terms, as rounding spreads in a solve."""
_HALVINGS = 46


class Outlook(NamedTuple):
    """Every row, seen from one value of the parameter."""

    advantage: Numbers
    margin: Any
    tied: Flags
    """The rows that are as good as the policy not just here but all along."""


class Advantages(ABC):
    policy: ExactPolicy
    end: Number
    """How far they hold."""

    @abstractmethod
    def look(self, at: Number) -> Outlook:
        """The other methods speak of the policy as it was at the last look."""

    @abstractmethod
    def next_winner(self, at: Number) -> tuple[int, Number] | None:
        """The row that is the first to beat the policy by its margin, and where it does."""

    @abstractmethod
    def break_even(self, row: int, at: Number) -> Number | None:
        """Where a row that beats the policy `at` this value drew level with it; None if it is not gaining."""

    @abstractmethod
    def values(self, at: Number) -> Numbers: ...


def _margins(policy: FactoredPolicy, column: int, terms: Numbers) -> Numbers:
    """`column` holds the rewards' sizes, and `terms` those of a row's own. The last column counts steps."""
    sizes = terms + policy.values[:, column][policy.choices.owner] + _SPILL * policy.largest[column]
    margins: Numbers = (_RESOLUTION + 8 * ROUNDOFF * policy.largest[-1]) * sizes
    return margins


class Lines(Advantages):
    """For rewards of `base + parameter * slope`."""

    def __init__(self, choices: Choices, slope: Numbers, rows: Indices, end: Number) -> None:
        problem, self.end = choices.problem, end
        rewards = np.column_stack([choices.padded(problem.reward), choices.padded(slope)])
        if problem.exact:
            self.policy = ExactPolicy(choices, problem.discount, rewards, rows)
        else:
            rewards = np.column_stack([rewards, abs(rewards), np.ones(len(rewards))])
            self.policy = FactoredPolicy(choices, problem.discount, rewards, rows)
        self._rewards = rewards.T.copy()

    def look(self, at: Number) -> Outlook:
        policy, choices = self.policy, self.policy.choices
        values, ahead = policy.values.T, policy.ahead(policy.discount * policy.values[:, :4]).T
        self._base, self._slope = (
            (self._rewards[part] + ahead[part] - values[part][choices.owner]) * choices.sign
            for part in (0, 1)
        )
        self._base_margin, self._slope_margin = (
            _margins(policy, part, self._rewards[part] + ahead[part])
            if isinstance(policy, FactoredPolicy)
            else np.zeros(len(choices.sign), object)
            for part in (2, 3)
        )
        advantage, margin = self._base + at * self._slope, self._base_margin + abs(at) * self._slope_margin
        return Outlook(
            advantage, margin, (abs(advantage) <= margin) & (abs(self._slope) <= self._slope_margin)
        )

    def next_winner(self, at: Number) -> tuple[int, Number] | None:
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
        values: Numbers = self.policy.values[:, 0] + at * self.policy.values[:, 1]
        return values


class Series(Advantages):
    """For discounts from `origin` to `end`: V(origin + t) = sum of (t (I - origin P)^-1 P)^k V(origin).

    Each term is at most t / (1 - origin) times the one before, so the terms left out are below rounding.
    """

    policy: FactoredPolicy

    def __init__(self, choices: Choices, rows: Indices, origin: float, end: float) -> None:
        reward = choices.padded(choices.problem.reward)
        rewards = np.column_stack([reward, abs(reward), np.ones(len(reward))])
        self.policy, self.end = FactoredPolicy(choices, origin, rewards, rows), end
        self._origin, self._width = origin, end - origin
        self._degree = max(ceil(log(10 * ROUNDOFF) / log(self._width / (1 - origin))), 2)

    def look(self, at: Number) -> Outlook:
        policy, choices = self.policy, self.policy.choices
        terms, earned = [policy.values[:, 0]], policy.rewards[:, 0]
        self._terms = np.empty((self._degree + 1, len(choices.sign)))
        for power in range(self._degree + 1):
            if power:
                terms.append(policy.solve(earned[policy.rows]))
            ahead = policy.ahead(terms[-1])
            self._terms[power] = (earned + self._origin * ahead - terms[-1][choices.owner]) * choices.sign
            earned = self._width * ahead
        self._values, sizes = np.array(terms), policy.values[:, 1]
        self._margin = _margins(policy, 1, policy.rewards[:, 1] + self.end * policy.ahead(sizes))
        self._hull = _bernstein(self._degree, self._share(at)) @ self._terms
        return Outlook(self._hull[0], self._margin, abs(self._hull).max(axis=0) <= self._margin)

    def next_winner(self, at: Number) -> tuple[int, Number] | None:
        """Halve the way, nearer half first. A polynomial stays below its largest Bernstein coefficient."""
        left, right = _halves(self._degree)
        pending = [(self._hull - self._margin, np.arange(len(self._margin)), 0.0, 0)]
        while pending:
            hull, rows, start, depth = pending.pop()
            if not (may_win := hull.max(axis=0) > 0).any():
                continue
            hull, rows = hull[:, may_win], rows[may_win]
            if depth == _HALVINGS:
                return int(rows[hull[-1].argmax()]), at + (start + 0.5**depth) * (self.end - at)
            pending.append((right @ hull, rows, start + 0.5 ** (depth + 1), depth + 1))
            pending.append((left @ hull, rows, start, depth + 1))
        return None

    def break_even(self, row: int, at: Number) -> Number | None:
        """By Newton's method, which may go back a little before the origin."""
        terms, share = self._terms[:, row], self._share(at)
        slopes = polyder(terms)
        for _ in range(_HALVINGS):
            if (slope := polyval(share, slopes)) <= 0 or share < -1:
                break
            share -= (step := polyval(share, terms) / slope)
            if abs(step) < 1e-12:
                break
        return float(self._origin + max(share, -1) * self._width) if share < self._share(at) else None

    def values(self, at: Number) -> Numbers:
        values: Numbers = self._share(at) ** np.arange(self._degree + 1) @ self._values
        return values

    def _share(self, at: Number) -> float:
        return float(at - self._origin) / self._width


@cache
def _binomials(degree: int) -> Numbers:
    return np.array([[comb(n, k) for k in range(degree + 1)] for n in range(degree + 1)], float)


def _bernstein(degree: int, start: float) -> Numbers:
    """From a polynomial's coefficients to its Bernstein coefficients from `start` to 1."""
    binomials, powers = _binomials(degree), np.arange(degree + 1)
    shift = binomials * start ** np.maximum(powers[:, np.newaxis] - powers, 0) * (1 - start) ** powers
    matrix: Numbers = (binomials / binomials[-1]) @ shift.T
    return matrix


@cache
def _halves(degree: int) -> tuple[Numbers, Numbers]:
    """De Casteljau's split of Bernstein coefficients at the middle."""
    left = _binomials(degree) / 2.0 ** np.arange(degree + 1)[:, np.newaxis]
    return left, left[::-1, ::-1].copy()
