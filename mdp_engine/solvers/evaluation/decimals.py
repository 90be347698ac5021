"""A problem in decimals of any length, and its chains, solved by state elimination.

The arithmetic is that of the current `decimal` context. Each pivot is the sum of the chances of leaving, so
nothing cancels, however slowly the chain mixes (Grassmann, Taksar and Heyman, 1985).
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, getcontext, localcontext
from fractions import Fraction
from functools import cached_property
from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np

from mdp_engine.solvers.problem import Problem
from mdp_engine.support.arrays import Indices, Numbers, owners, pick_runs, reduce_runs

ZERO = Decimal(0)
_MOST_WORK = 200_000_000
"""Multiplications for one solve: about a minute's worth."""
_BOOKKEEPING = 30
"""To choose a pivot, or to make a decimal of a number, takes about as long as this many multiplications."""
_SHORT_DIGITS = 120
"""At this length, multiplying costs as much as Python's overhead. It grows with the square."""


class OutOfWork(Exception):
    """Decimals are too slow for this problem."""


@dataclass
class Budget:
    left: int = _MOST_WORK

    def spend(self, products: int, other_work: int = 0) -> None:
        self.left -= products * (1 + getcontext().prec ** 2 // _SHORT_DIGITS**2) + other_work
        if self.left < 0:
            raise OutOfWork


def precision(digits: int) -> AbstractContextManager[Context]:
    """A context that owes nothing to the caller's, and in which nothing overflows."""
    return localcontext(Context(digits, Emin=MIN_EMIN, Emax=MAX_EMAX))


def as_decimals(numbers: Numbers) -> Numbers:
    """Doubles or fractions, rounded once."""
    ratios = (number.as_integer_ratio() for number in numbers.tolist())
    return np.array([Decimal(above) / below for above, below in ratios], object)


def as_fractions(numbers: Numbers) -> Numbers:
    return np.array([Fraction(number) for number in numbers.tolist()], object)


class DecimalRows:
    """A problem's rows as their chances of leaving. What these lack of 1 is the chance of staying put.

    The discount counts as a chance of ending. An idle row stays put for ever.
    """

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        budget.spend(0, _BOOKKEEPING * problem.size)
        self.source = problem.state_of_row[owners(problem.transition_start)]
        discount = Fraction(problem.discount)
        self.chance = as_decimals(problem.probability) * discount.numerator / discount.denominator
        self.chance[problem.successor == self.source] = ZERO
        self.reward = as_decimals(problem.reward)
        going_on = np.full(problem.row_count, Fraction(1), object)
        start, moves = pick_runs(problem.transition_start, np.flatnonzero(problem.may_end))
        going_on[problem.may_end] = reduce_runs(
            np.add, as_fractions(problem.probability[moves]), start, Fraction(0)
        )
        self.leak = as_decimals(np.maximum(1 - discount * going_on, 0))

    def advantages(self, reward: Numbers, values: Numbers, leak: Decimal = ZERO) -> Numbers:
        """Each row's r + P V - V(s), if every step may also end with a chance of `leak`."""
        problem = self.problem
        self.budget.spend(0, problem.size * (2 + getcontext().prec // _SHORT_DIGITS))
        rises = self.chance * (values[problem.successor] - values[self.source])
        expected = reduce_runs(np.add, rises, problem.transition_start, ZERO)
        advantages: Numbers = reward + expected - (self.leak + leak) * values[problem.state_of_row]
        return advantages

    def chain(self, policy: Indices, leak: Decimal = ZERO) -> "EliminatedChain":
        start, successor, chance = self.problem.transition_start, self.problem.successor, self.chance
        spans = zip(start[policy].tolist(), start[policy + 1].tolist(), strict=True)
        moves = [dict(zip(successor[a:b].tolist(), chance[a:b].tolist(), strict=True)) for a, b in spans]
        return EliminatedChain(moves, (self.leak[policy] + leak).tolist(), self.budget)


class _Pivot(NamedTuple):
    state: int
    leaving: Decimal
    entering: list[tuple[int, Decimal]]
    """The states that led to it when it was eliminated, with their chances."""
    moves: list[tuple[int, Decimal]]
    """Where it led then, given that it left."""


class EliminatedChain:
    """The state that brings the fewest new terms goes first (Markowitz, 1957). The lists are used up."""

    def __init__(self, moves: list[dict[int, Decimal]], leak: list[Decimal], budget: Budget) -> None:
        self._pivots: list[_Pivot] = []
        self._references: list[int] = []
        """The last state of each recurrent class, which has nowhere left to go."""
        sources: list[set[int]] = [set() for _ in moves]
        for state, own in enumerate(moves):
            own.pop(state, None)
            for target in own:
                sources[target].add(state)

        def fill_in(state: int) -> int:
            return len(sources[state]) * len(moves[state])

        queue, is_gone = [(fill_in(state), state) for state in range(len(moves))], [False] * len(moves)
        heapify(queue)
        while queue:
            cost, state = heappop(queue)
            if is_gone[state] or cost != fill_in(state):
                continue
            budget.spend((len(sources[state]) + 1) * (len(moves[state]) + 1), _BOOKKEEPING)
            is_gone[state], leaving = True, sum(moves[state].values(), leak[state])
            if not leaving:
                self._references.append(state)
                continue
            onward = [(target, chance / leaving) for target, chance in moves[state].items()]
            entering = [(source, moves[source].pop(state)) for source in sources[state]]
            ending = leak[state] / leaving
            for source, share in entering:
                own = moves[source]
                for target, chance in onward:
                    own[target] = own.get(target, ZERO) + share * chance
                own.pop(source, None)
                leak[source] += share * ending
            for target in moves[state]:
                sources[target] |= sources[state]
                sources[target] -= {state, target}
            for neighbour in sources[state].union(moves[state]):
                heappush(queue, (fill_in(neighbour), neighbour))
            self._pivots.append(_Pivot(state, leaving, entering, onward))

    @property
    def is_proper(self) -> bool:
        return not self._references

    @property
    def longest_trip(self) -> Decimal:
        """The most steps that a state expects to take, to the end or to a reference state."""
        steps = self._steps.copy()
        steps[self._references] = ZERO
        longest: Decimal = self._spread(steps).max()
        return longest

    def totals(self, reward: Numbers) -> Numbers:
        """The expected sum of a reward by state, up to the end or to a recurrent class's reference state."""
        gathered = self._gathered(reward)
        gathered[self._references] = ZERO
        return self._spread(gathered)

    def means(self, reward: Numbers) -> Numbers:
        """Its long-run mean: in a recurrent class, a round trip's reward over the trip's length."""
        means, references = np.full(len(reward), ZERO, object), self._references
        means[references] = self._gathered(reward)[references] / self._steps[references]
        return self._spread(means)

    def deviations(self, reward: Numbers) -> Numbers:
        """For a reward whose long-run mean is 0, the h = r + P h of which that is true as well."""
        relative = self.totals(reward)
        return relative - self.means(relative)

    @cached_property
    def _steps(self) -> Numbers:
        return self._gathered(np.full(len(self._pivots) + len(self._references), Decimal(1), object))

    def _gathered(self, reward: Numbers) -> Numbers:
        """What each state collects until it comes to one that was eliminated later, or ends a round trip."""
        gathered = reward.tolist()
        for state, leaving, entering, _ in self._pivots:
            gathered[state] /= leaving
            for source, share in entering:
                gathered[source] += share * gathered[state]
        return np.array(gathered, object)

    def _spread(self, constants: Numbers) -> Numbers:
        values = constants.tolist()
        for state, _, _, moves in reversed(self._pivots):
            values[state] = sum([chance * values[target] for target, chance in moves], values[state])
        return np.array(values, object)
