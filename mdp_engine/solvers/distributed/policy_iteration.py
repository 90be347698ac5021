"""Inexact policy iteration (Gargiani, Sieber, Balta, Liao-McPherson and Lygeros, 2024) over the shares.

A round backs up every state, and then corrects the values by a rough Krylov solve of the greedy policy's
system. Nothing here is trusted: the certificate judges the values.
"""

from collections.abc import Iterator
from math import inf
from typing import cast

import numpy as np

from mdp_engine.solvers.backup import back_up, first_rows, sweeper
from mdp_engine.solvers.distributed.halo import Halo
from mdp_engine.solvers.distributed.krylov import correction
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.run import Iterate, Run
from mdp_engine.support.arrays import Indices, Numbers, magnitude

_LOOSEST, _TIGHTEST = 0.1, 1e-10
"""The share of its residual that one Krylov solve may leave. Past the second, rounding limits it anyway."""
_MARGIN = 0.02
"""A Krylov method lowers the mean square, and the largest entry lags. A restart costs more than this does."""
_FIRST_POLICY = 1e-4
"""The share for a policy that is given. If it is proper and its values are close, the next is proper too."""
_LEAST_DAMPING = 1e-14
"""Much less would be lost when it is added to 1."""
_SLOW = 0.5
"""A round that leaves this share of the residual shows a policy that changes along a creeping front."""
_MOST_PASSES = 8
"""Of Gauss-Seidel, forwards and back, after a slow round. So many take about as long as a Krylov solve."""
_MOST_FRUITLESS_ROUNDS = 4
"""Rounds that switch no action and do not lower the residual show that nothing more can be had."""
_MOST_SETBACKS = 40
"""Rounds that lower the values. In so many, the evaluations become ten thousand times as accurate."""


def policy_iteration(run: Run) -> Iterator[Iterate]:
    """From `run.policy` or else `run.values`, until progress stops. `run.residual` is read each round."""
    rounds = _Rounds(run.problem, run.first_values())
    if run.policy is not None:
        rounds.follow(run.policy)
        rounds.correct(_FIRST_POLICY)
    previous = least = ceiling = inf
    fruitless, setbacks, passes, total = 0, 0, 0, -inf
    while fruitless < _MOST_FRUITLESS_ROUNDS and setbacks < _MOST_SETBACKS:
        iterate, has_switched = rounds.improve()
        yield iterate
        if not 0 < (residual := rounds.residual) < inf:
            return
        is_slow = has_switched and residual > _SLOW * previous
        if passes := min(passes + 1, _MOST_PASSES) if is_slow else 0:
            rounds.relax(passes)
        has_risen = total < (total := rounds.halo.ranks.total(float(rounds.values.sum())))
        if residual < 0.9 * least:
            least, fruitless, setbacks = residual, 0, 0
        else:
            fruitless += not has_switched or residual < 1e4 * rounds.rounding
            setbacks += not has_risen
        # The forcing term follows the rate of fall (Eisenstat and Walker, 1996), under a ceiling that always
        # falls, so that in the end every evaluation is exact and no policy can come back.
        ceiling = min(0.8 * ceiling, 8 * least)
        forcing = min(_LOOSEST * residual / previous if previous < inf else _LOOSEST, ceiling / residual)
        enough = _MARGIN * run.residual / residual
        rounds.correct(min(max(forcing if has_switched else 0, enough), _LOOSEST))
        previous = residual


class _Rounds:
    """The values, a policy, and by how much that policy's backup would change them."""

    def __init__(self, problem: Problem, values: Numbers) -> None:
        self.problem, self.halo, self.values = problem, cast(Halo, problem.peers), values
        self.policy, self.gap = first_rows(problem), problem.zeros()
        self.residual = self.rounding = inf
        self._largest_reward = self.halo.largest(magnitude(problem.reward))

    def improve(self) -> tuple[Iterate, bool]:
        """Take the greedy policy. Says whether that is another."""
        before = self.policy.copy()
        change = self._back_up(keeps_policy=False)
        return Iterate(self.values, change), self.halo.any(not np.array_equal(before, self.policy))

    def follow(self, policy: Indices) -> None:
        self.policy[:] = policy
        self._back_up(keeps_policy=True)

    def relax(self, passes: int) -> None:
        """Symmetric Gauss-Seidel within each share, which moves a front far further than a round does."""
        problem = self.problem
        for _ in range(passes):
            values = self.halo.with_ghosts(self.values)
            for order in (problem.states, problem.states[::-1].copy()):
                back_up(problem, order, values, values, self.policy)
            self.values = values[: problem.state_count]
        self._back_up(keeps_policy=False)

    def correct(self, reduction: float) -> None:
        """At discount 1 a policy that never ends has a singular system, so that is damped.

        The damping adds no more to the residual than the solve may leave, unless values more than double.
        """
        if not 0 < self.residual < inf:
            return
        reduction, damping = max(reduction, _TIGHTEST), 0.0
        if self.problem.discount == 1:
            size = max(self.halo.largest(magnitude(self.values)), self._largest_reward)
            damping = max(reduction * self.residual / size, _LEAST_DAMPING)
        self.values = self.values + correction(
            self.problem, self.halo, self.policy, self.gap, reduction, damping
        )

    def _back_up(self, keeps_policy: bool) -> float:
        problem, gap = self.problem, self.gap
        change = sweeper(problem, self.policy, keeps_policy=keeps_policy)(self.values, gap).largest
        with np.errstate(invalid="ignore"):
            gap -= self.values
        # What is mere rounding in a huge value must not drown the errors of the small ones.
        gap[abs(gap) <= float(problem.rounding_error(np.ones(1))) * abs(self.values)] = 0
        self.residual = self.halo.largest(magnitude(gap))
        self.rounding = self.halo.largest(problem.rounding_error(self.values))
        return float(change)
