"""Policy iteration as Newton's method: solve an easier problem, only as closely as it deserves, and repeat.

The easier problem is the greedy policy's chain or, where states have many actions, a shortlist of the
nearly best. A full sweep after each round brings back any action that was wrongly left out.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from mdp_engine.model.arrays import Indices, Numbers
from mdp_engine.model.kernels import Kernel
from mdp_engine.solvers.backup import Change, new_policy, over_states, sweep
from mdp_engine.solvers.chains import chain_values
from mdp_engine.solvers.problem import Problem, Rows
from mdp_engine.solvers.routes import made_to_end
from mdp_engine.solvers.run import Iterate, Run

_LEAST_SHORTLISTED = 20_000
_FORCING = 0.05
_MIXES_FAST = 0.75
_MANY_ACTIONS = 6
_FEW_ACTIONS = 2.5
_SHORTLISTED_SHARE = 1 / 16
_NEGLIGIBLE_SHARE = 1 / 50
_SAMPLED_ROWS = 2_000
_MOST_FRUITLESS_ROUNDS = 4


class Newton:
    def __init__(self, may_mix_fast: bool) -> None:
        self._mixes = may_mix_fast
        """Whether threaded sweeps still beat solving linear systems."""

    def iterates(self, problem: Problem, aim: Run, values: Numbers | None, policy: Indices | None = None) -> Iterator[Iterate]:
        """They end when rounding stops all progress. `aim.residual` is read afresh each round."""
        shortlists = problem.size > _LEAST_SHORTLISTED and problem.row_count >= _MANY_ACTIONS * problem.state_count
        q = problem.zeros(problem.row_count if shortlists else 0)
        best, greedy = problem.zeros(), new_policy(problem)
        informed = values is not None and policy is None
        if values is None:
            change, values = sweep(_without_future(problem), problem.zeros(), best, greedy), best.copy()
        else:
            change = sweep(problem, values, best, greedy, q)
        policy = greedy if policy is None else policy
        accuracy, least, fruitless = inf, inf, 0
        while fruitless < _MOST_FRUITLESS_ROUNDS:
            final = aim.residual / 2
            accuracy = max(min(_FORCING * float(change.largest), accuracy / 2), final) if final else 0
            policy = made_to_end(problem, policy)
            if shortlists and informed:
                shortlist, is_ample = _shortlist(problem, q, best, policy, change)
                is_final = is_ample or shortlist.state_count < _NEGLIGIBLE_SHARE * problem.row_count
                values, left = self.solve(shortlist, best, final if is_final else accuracy)
                if is_ample and left <= aim.residual:
                    yield Iterate(values, left, is_checked=False)
            else:
                chain = problem.following(policy)
                is_cheap = chain.size < _NEGLIGIBLE_SHARE * problem.size
                values = self._evaluate(chain, values, final if is_cheap else accuracy)
            evaluated, policy, informed = policy, new_policy(problem), True
            change = sweep(problem, values, best, policy, q)
            yield Iterate(values, change.largest)
            stuck = change.largest <= 1e4 * problem.noise(values) or np.array_equal(policy, evaluated)
            fruitless = 0 if change.largest < 0.9 * least else fruitless + bool(stuck)
            least = min(least, float(change.largest))

    def solve(self, problem: Problem, values: Numbers, residual: float) -> tuple[Numbers, float]:
        """Values with at most that residual, if it can be had, and the residual that they have."""
        if self._mixes and problem.row_count <= _FEW_ACTIONS * problem.state_count:
            values, self._mixes = _mix(problem, values, residual)
            if self._mixes:
                return values, residual
        for iterate in self.iterates(problem, Run(problem, residual), values):
            if iterate.is_checked and iterate.change <= max(residual, problem.noise(iterate.values)):
                break
        return iterate.values, float(iterate.change)

    def _evaluate(self, chain: Problem, values: Numbers, residual: float) -> Numbers:
        if self._mixes:
            values, self._mixes = _mix(chain, values, residual)
        return values if self._mixes else chain_values(chain, values, residual)


def _without_future(problem: Problem) -> Problem:
    """A sweep from zeros needs only the rewards."""
    nothing = {"successor": problem.successor[:0], "probability": problem.probability[:0]}
    return replace(problem, transition_start=np.zeros_like(problem.transition_start), **nothing)  # type: ignore[arg-type]


def _mix(problem: Problem, values: Numbers, residual: float) -> tuple[Numbers, bool]:
    """Sweep down to the residual, or report that this is slow.

    Where no row ends, a change that all states share goes on as a geometric series, which is summed.
    """
    sums_to_one = problem.discount < 1 and not problem.may_end.any()
    values, updated, policy = values.copy(), problem.zeros(), new_policy(problem)
    allowance = inf
    while True:
        change = sweep(problem, values, updated, policy)
        values, updated = updated, values
        left = (change.high - change.low) / 2 if sums_to_one else change.largest
        done = left <= max(residual, problem.noise(values[:64]))
        if done or not left <= allowance:
            if sums_to_one:
                values += problem.discount / (1 - problem.discount) * (change.high + change.low) / 2
            return values, bool(done)
        allowance = _MIXES_FAST * min(allowance, 2 * left)


def _shortlist(problem: Problem, q: Numbers, best: Numbers, policy: Indices, change: Change) -> tuple[Problem, bool]:
    """The policy's rows and the nearly best, and whether that is all that the last change leaves in doubt."""
    sample = np.linspace(0, problem.row_count - 1, _SAMPLED_ROWS).astype(problem.row_start.dtype)
    gaps = np.sort(best[problem.owner(sample)] - q[sample])
    affordable = gaps[int(_SAMPLED_ROWS * max(_SHORTLISTED_SHARE, 2 * problem.state_count / problem.row_count))]
    doubt = (change.high - change.low) / 2
    near, mark = np.empty(problem.row_count, bool), _mark_near.sized(problem.row_count)
    over_states(problem, lambda first, stop: mark(problem.rows, first, stop, q, best, min(doubt, affordable), near))
    near[policy] = True
    return problem.keeping(near), bool(doubt <= affordable)


@Kernel
def _mark_near(rows: Rows, first: int, stop: int, q: Any, best: Any, margin: float, near: Any) -> None:
    for state in range(first, stop):
        floor = best[state] - margin
        for row in range(rows.row_start[state], rows.row_start[state + 1]):
            near[row] = q[row] > floor
