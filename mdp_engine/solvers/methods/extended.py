"""Policy iteration in extended precision, for chains that mix too slowly for doubles.

A few transitions of 1e-9 in a row make values of 1e27 or more, whose differences still matter.

A problem in doubles has been rounded already. But a policy's visits to a state are a ratio of sums of
products, each with at most one chance of leaving from any state (the Markov chain tree theorem; O'Cinneide,
1993). So if the chances of n states are each off by a share e, the visits are off by about 2 n e at most,
however rare a move is. To move each reward by that share of itself therefore covers the rounding.
"""

from collections.abc import Iterator
from decimal import Decimal, getcontext

import numpy as np

from mdp_engine.solvers.backup import near_best
from mdp_engine.solvers.evaluation.decimals import ZERO, DecimalRows, EliminatedChain, as_decimals
from mdp_engine.solvers.problem import Problem
from mdp_engine.support.arrays import ROUNDOFF, Indices, Numbers, reduce_runs

_FIRST_PLACES = 32
"""Enough for two moves of 1e-9 in a row, and hardly dearer than fewer."""
_MOST_ATTEMPTS = 8
"""The last has 4,096 places, which is over 400 moves of 1e-9 in a row."""
_GUARD_DIGITS = 20
"""They keep the rounding of an elimination, and the scale of the rewards, clear of the margin."""
_LARGEST_SHARE = 1e-3
"""Below this, the terms of second order in the rounding of the visits add less than a hundredth."""


def precisions() -> Iterator[tuple[int, Decimal]]:
    """Ever more digits, each with a small number whose square they resolve."""
    for places in (_FIRST_PLACES * 2**doublings for doublings in range(_MOST_ATTEMPTS)):
        yield 2 * places + _GUARD_DIGITS, Decimal(f"1e-{places}")


def rounding_of_visits(problem: Problem) -> float | None:
    """The share by which any policy's visits, times a reward, may be off. None if it is too large to use."""
    if problem.exact:
        return 0.0
    going_on = problem.discount * reduce_runs(np.add, problem.probability, problem.transition_start)
    error = problem.probability_error + (problem.discount < 1) * ROUNDOFF
    # A chance of ending is known only as what the others lack of 1.
    ending = 1 - going_on * (1 + error + ROUNDOFF * (np.diff(problem.transition_start) + 2))
    with np.errstate(divide="ignore"):
        by_row = error / np.where(problem.may_end | (problem.discount < 1), np.maximum(ending, 0), 1)
    share = 2 * float(np.maximum.reduceat(by_row, problem.row_start[:-1]).sum()) + error
    return 1.01 * share if share < _LARGEST_SHARE else None


def reward_slack(rows: DecimalRows, share: float) -> Numbers:
    """Raised by this, the rewards pay every policy at least its due. Lowered, they pay it at most that."""
    error = 0.0 if rows.problem.exact else 1.01 * rows.problem.reward_error
    slack: Numbers = as_decimals(np.array([share])) * abs(rows.reward) + as_decimals(np.array(error, ndmin=1))
    return slack


def improved_policy(
    rows: DecimalRows, reward: Numbers, policy: Indices, margin: Decimal, leak: Decimal = ZERO
) -> tuple[Indices, EliminatedChain, Numbers]:
    """A policy that no row beats by the margin, its chain and its values; or the last that could be had.

    With a `leak`, every step may end the episode with that chance, as under a discount.
    """
    problem, tried = rows.problem, set()
    while True:
        tried.add(hash(policy.tobytes()))
        chain = rows.chain(policy, leak)
        values = chain.totals(reward[policy])
        advantages = rows.advantages(reward, values, leak)
        best = problem.first(near_best(problem, advantages, 0))
        # A poor policy may have values so large that their rounding is above the margin.
        is_better = advantages[best] > margin + 2 * advantage_error(rows, reward, values)[best]
        improved = np.where(is_better, best, policy)
        if hash(improved.tobytes()) in tried or not chain.is_proper:
            return policy, chain, values
        policy = improved


def advantage_error(rows: DecimalRows, reward: Numbers, values: Numbers) -> Numbers:
    """A bound on the rounding of each row's advantage, that of making decimals of its numbers included."""
    problem, size = rows.problem, abs(values)
    ahead = reduce_runs(np.add, rows.chance * size[problem.successor], problem.transition_start, ZERO)
    roundings = int(np.diff(problem.transition_start).max()) + 10
    relative = Decimal(roundings).scaleb(1 - getcontext().prec)
    error: Numbers = relative * (abs(reward) + ahead + size[problem.state_of_row])
    return error


def advantage_limit(rows: DecimalRows, reward: Numbers, values: Numbers, side: int) -> Numbers:
    """An upper (+1) or a lower (-1) limit on each row's r + P V - V(s)."""
    limit: Numbers = rows.advantages(reward, values) + side * advantage_error(rows, reward, values)
    return limit
