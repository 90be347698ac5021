"""The best mixture of some known policies: the master program of Dantzig and Wolfe (1960).

It has a row for each budget, so it is tiny, but its columns grow nearly parallel. So it is solved by the
simplex method in fractions, where a library's tolerance of 1e-7 would hide the gaps that remain.
"""

from collections.abc import Sequence
from fractions import Fraction
from operator import mul
from typing import NamedTuple

import numpy as np

_PENALTY = Fraction(10) ** 700
"""For each unit over a limit. It is beyond the ratio of any two doubles, so the limits come first."""


class Column(NamedTuple):
    value: Fraction
    costs: Sequence[Fraction]
    is_ray: bool = False
    """Whether these are the rates of a loop, which may be taken any number of times."""

    def at(self, prices: Sequence[Fraction], limits: Sequence[Fraction]) -> Fraction:
        """Its Lagrangian: its value, less the price of what it spends over the limits."""
        over = (cost - limit for cost, limit in zip(self.costs, limits, strict=True))
        return self.value - sum(map(mul, prices, over))


class Mixture(NamedTuple):
    weights: list[Fraction]
    """Of each column."""
    prices: list[Fraction]
    """The duals of the limits. Where those are not met, the largest is 1 and the value has no weight."""
    excess: list[Fraction] | None
    """How far each total is over its limit; None where the limits are met."""
    value: Fraction
    """The mixture's own or, where the limits are not met, minus the priced excess."""


def best_mixture(columns: Sequence[Column], limits: Sequence[Fraction]) -> Mixture | None:
    """None if it is unbounded. Some column is no ray. The variables are excesses, slacks and columns."""
    count, own = len(limits), np.identity(len(limits), int).astype(object)
    costs = np.array([column.costs for column in columns], object).T
    sums_to_one = [0] * (2 * count) + [int(not column.is_ray) for column in columns] + [1]
    tableau = np.vstack(
        [np.hstack([-own, own, costs, np.array([limits], object).T]), sums_to_one]
    ) * Fraction(1)
    penalties = [-_PENALTY / (abs(limit) or 1) for limit in limits]
    gains = np.array([*penalties, *[0] * count, *(column.value for column in columns), 0], object)
    tableau, first = np.vstack([tableau, -gains]), sums_to_one.index(1)
    basis = [row if costs[row, first - 2 * count] > limits[row] else count + row for row in range(count)] + [
        first
    ]
    for row in reversed(range(count + 1)):
        _pivot(tableau, row, basis[row])
    # Bland's rule, which cannot cycle.
    while (entering := next((at for at, gain in enumerate(tableau[-1, :-1]) if gain < 0), None)) is not None:
        if not (rows := [row for row in range(count + 1) if tableau[row, entering] > 0]):
            return None
        leaving = min(rows, key=lambda row: (tableau[row, -1] / tableau[row, entering], basis[row]))
        _pivot(tableau, leaving, entering)
        basis[leaving] = entering
    levels = np.full(len(gains) - 1, Fraction(0))
    levels[basis] = tableau[:-1, -1]
    weights, prices = list(levels[2 * count :]), tableau[-1, count : 2 * count]
    if min(basis) >= count:
        return Mixture(weights, list(prices), None, tableau[-1, -1])
    prices = prices / prices.max()
    return Mixture(weights, list(prices), list(levels[:count]), -(prices @ levels[:count]))


def _pivot(tableau: np.ndarray, row: int, column: int) -> None:
    scaled = tableau[row] / tableau[row, column]
    tableau -= np.outer(tableau[:, column], scaled)
    tableau[row] = scaled
