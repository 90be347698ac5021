"""The numbers of a decision process, as raw CSR arrays: SciPy's matrices refuse fractions."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Self

import numpy as np

from mdp_engine.model.goal import Goal
from mdp_engine.model.peers import ALONE, Peers
from mdp_engine.support.arrays import ROUNDOFF, Flags, Indices, Number, Numbers, flagged, magnitude, owners

END = -1
"""The successor of an outcome that ends the episode."""
_is_array = np.ndarray.__instancecheck__
"""`isinstance` with no Python around it: a tiny model is built and solved in a few thousand instructions."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tensors:
    """One row for each (state, action) pair, rows grouped by state, and transitions grouped by row.

    Every state has at least one row. A terminal state has exactly one, which pays its reward and
    ends the episode, so no algorithm needs a case for it.
    """

    row_start: Indices
    """(states + 1,): state s has the rows from `row_start[s]` up to `row_start[s + 1]`."""
    transition_start: Indices
    """(rows + 1,): likewise, the transitions of each row."""
    successor: Indices
    """(transitions,): the next state, at most once in a row."""
    probability: Numbers
    """(transitions,): above 0. Those of a row sum to 1, less its chance of ending the episode."""
    reward: Numbers
    """(rows,): R(s) plus the expected reward of the outcomes."""
    may_end: Flags
    """(rows,): whether some outcome ends the episode."""
    goal: Goal
    opponent: Flags | None = None
    """(states,): where a second player picks the action, against the objective."""
    target: Flags | None = None
    """(states,): the terminal states until which rewards are counted, if that was asked."""
    probability_error: float = 4 * ROUNDOFF
    """A bound on the relative error of a probability or a reward, against the world as written."""
    reward_error: float | Numbers = 0.0
    """A bound, for all rows or for each, on the further absolute error of a reward whose terms cancel."""
    peers: Peers = ALONE
    """The processes that hold the other states, where these are a share of a distributed model."""

    def __post_init__(self) -> None:
        for array in filter(_is_array, vars(self).values()):
            array.setflags(write=False)

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        """Pickled without what is cached, and read-only again once unpickled."""
        return partial(type(self), **{member.name: getattr(self, member.name) for member in fields(self)}), ()

    @property
    def discount(self) -> Number:
        return self.goal.discount

    @property
    def state_count(self) -> int:
        return len(self.row_start) - 1

    @property
    def row_count(self) -> int:
        return len(self.reward)

    @property
    def transition_count(self) -> int:
        return len(self.successor)

    @property
    def exact(self) -> bool:
        return self.reward.dtype.hasobject

    @property
    def must_arrive(self) -> bool:
        """Whether a policy that may never get to the `target` earns infinity."""
        goal = self.goal
        return self.target is not None and goal.discount == 1 and goal.horizon is None and not goal.is_average

    @cached_property
    def state_of_row(self) -> Indices:
        return owners(self.row_start)

    def with_discount(self, discount: Number) -> Self:
        return replace(self, goal=replace(self.goal, discount=discount))

    def rounding_error(self, values: Numbers) -> Number:
        """About how far rounding moves one backup of these values."""
        if self.exact:
            return Fraction(0)
        return 8 * ROUNDOFF * magnitude(values)

    def flags(self, rows: Indices) -> Flags:
        return flagged(rows, self.row_count)

    def rows_of(self, state: int) -> range:
        return range(self.row_start[state], self.row_start[state + 1])


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What can happen in each row, with each outcome's own reward: for traces, simulation and learning.

    A next state may repeat. A terminal state's row has one outcome, which ends the episode and pays 0.
    """

    start: Indices
    """(rows + 1,)"""
    successor: Indices
    """(outcomes,): the next state, or `END`."""
    probability: Numbers
    """(outcomes,): above 0. Those of a row sum to 1."""
    reward: Numbers
    """(outcomes,): without R(s)."""
    state_reward: Numbers
    """(states,): R(s)."""
    stages: int = 1
    """The most that one step goes through. With several, some successors are chance nodes (`stages.py`)."""


def flushed_to_zero(total: Numbers, magnitude: Numbers, roundings: int = 5) -> tuple[Numbers, float]:
    """Expected rewards, and their `reward_error`, from the sums of their terms and of the terms' sizes.

    A total within its rounding error of 0 becomes 0: at discount 1 a fair bet left at 1e-17 would be worth
    infinity. It is then off by that error twice, once for the rounding and once for what was taken away.
    """
    if total.dtype == object:
        return total, 0.0
    relative = 2 * roundings * ROUNDOFF
    flushed = np.where(np.abs(total) <= relative * magnitude, 0.0, total)
    return flushed, 2 * relative * float((magnitude - np.abs(flushed)).max(initial=0))
