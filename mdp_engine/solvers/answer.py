"""What a solve answers, and what follows from it: the action values, and which actions are optimal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context
from functools import cached_property
from math import inf, isfinite

import numpy as np

from mdp_engine.model.model import Start
from mdp_engine.model.policy import Policy
from mdp_engine.solvers.backup import action_values, expected_next, near_best
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.strategy import Step
from mdp_engine.solvers.traps import futile_rows
from mdp_engine.support.arrays import Flags, Indices, Number, Numbers

_USE_EXACT = "use --exact if the world is small and its numbers are fractions"


@dataclass(eq=False)
class Answer:
    """Its numbers are to be maximised; `Goal.signed` turns them back into costs."""

    problem: Problem
    values: Numbers
    """NaN where undetermined. Under `average`, the gains."""
    policy: Policy
    """With a horizon, the first step's. A given policy gains an opponent's best replies."""
    error_bound: float
    is_proven: bool
    """Whether the bound is within the tolerance. It says nothing of undetermined values."""
    changes: Sequence[float]
    """The largest change of each sweep."""
    failure: str = ""
    """Why it gave up, and the remedy. Empty if it converged, or stopped where it was asked to."""
    bias: Numbers | None = None
    next_values: Numbers | None = None
    """With a horizon, the values with one step fewer."""
    state_bounds: Numbers | None = None
    """Each value's own error bound, where `error_bound`, the largest, is above the absolute tolerance."""
    strategy: tuple[Step, ...] = ()

    @property
    def errors(self) -> float | Numbers:
        """The error bound of each value, or one for them all."""
        return self.error_bound if self.state_bounds is None else self.state_bounds

    def error_at(self, start: Start) -> Number:
        """The error bound of the start's value. A zero is the whole number, which keeps fractions exact."""
        return start.mean(np.broadcast_to(self.errors, len(self.values))) or 0

    @property
    def undetermined(self) -> Indices:
        states: Indices = (self.values != self.values).nonzero()[0]
        return states

    @cached_property
    def q(self) -> Numbers:
        """Each row's action value. Under `average` it is relative to the gain, as the bias is."""
        if self.bias is not None:
            return action_values(self.problem, self.bias) - self.values[self.problem.state_of_row]
        q = action_values(self.problem, self.values if self.next_values is None else self.next_values)
        if self.problem.must_arrive:
            q[self.problem.dead_ends] = self.problem.goal.sense * inf
        return q

    @cached_property
    def conserving(self) -> Flags:
        """The rows that are not provably worse than the best, for one step with these values to follow."""
        problem, q, margin = self.problem, self.q, self._margin
        if self.is_proven and self.state_bounds is not None and self.bias is None:
            return near_best(problem, q, self._margins(self.state_bounds))
        if self.bias is not None:
            q = np.where(near_best(problem, expected_next(problem, self.values), margin), q, -inf)
            margin += 8 * problem.rounding_error(self.bias)
        return near_best(problem, q, margin)

    @cached_property
    def optimal(self) -> Flags:
        """The policy's rows, and the conserving ones but for those that would never collect the value."""
        problem, rows, goal = self.problem, self.conserving | self.policy.support, self.problem.goal
        if not self.is_proven or goal.discount < 1 or goal.is_average or goal.horizon is not None:
            return rows
        if problem.opponent is None:
            outstanding = (self.values > float(self._margin)) | (problem.must_arrive)
            futile = futile_rows(problem, rows, self.values, outstanding)
        else:  # Its only loops are idle rows, which earn 0.
            futile = (
                problem.flags(problem.idle) & (abs(self.values) > float(self._margin))[problem.state_of_row]
            )
        return rows & ~futile | self.policy.support

    def improved(self) -> "Answer":
        """The same values with their greedy policy: one step of policy improvement."""
        return replace(self, policy=self.problem.policy(self.problem.first(self.conserving)))

    @cached_property
    def _margin(self) -> Number:
        """Within this, two values may be equal. An exact 0 is an integer: 0.0 would round fractions."""
        margin: Number = 2 * self.error_bound if self.is_proven else 0
        if not self.problem.exact:
            margin += 2 * self.problem.rounding_error(self.values[abs(self.values) < inf])
        return margin or 0

    def _margins(self, bounds: Numbers) -> Numbers:
        """In each state, how far apart errors and rounding can put two action values that are equal."""
        problem = self.problem.in_doubles()
        size = np.nan_to_num(abs(self.values.astype(float)), posinf=0)
        errors = bounds + problem.rounding_error(np.ones(1)) * size
        ahead = np.maximum.reduceat(expected_next(problem, errors), problem.row_start[:-1])
        margins: Numbers = 2 * (errors + ahead)
        return margins


def rounded_up(bound: float) -> str:
    """To two digits, and still a bound."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(repr(float(bound)))):.2g}"


def beyond_doubles(bound: float, remedy: str = _USE_EXACT) -> str:
    """The failure of a solve whose best bound is too wide for reasons of precision."""
    if not isfinite(bound):
        return (
            "double precision cannot prove any bound for this world, whose episodes can be astronomically "
            f"long: {remedy}, or a discount such as 0.9999"
        )
    return (
        f"double precision proves no better bound than {rounded_up(bound)} for this world: "
        f"{remedy}, or --tolerance {rounded_up(2 * bound)}"
    )
