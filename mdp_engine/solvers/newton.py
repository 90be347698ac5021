"""Policy iteration as Newton's method: solve an easier problem, only as closely as it deserves, and repeat.

The easier problem is the greedy policy's chain or a shortlist of the nearly best rows. A full sweep after
each round brings back any action that was wrongly left out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import inf, log

import numpy as np

from mdp_engine.model.arrays import Indices, Numbers
from mdp_engine.solvers.backup import back_up, new_policy, sweep
from mdp_engine.solvers.chains import chain_values
from mdp_engine.solvers.easier import shortlist, within, without_future
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.routes import ending_chain
from mdp_engine.solvers.run import Iterate, Run, values_within

_MANY_ACTIONS = 6
_NEGLIGIBLE = 50
"""A problem this many times smaller than another is solved for next to nothing."""
_MOST_FRUITLESS_ROUNDS = 4
_SLOW_ROUNDS = 5
_MOST_ROUNDS_OF_SWEEPS = 30
_SWEEPS_TO_JUDGE = 5
_SWEEPS_IN_A_LINEAR_SOLVE = 40
_LEFT_BY_SWEEPS, _LEFT_BY_A_SHORTLIST, _MOST_LEFT_BY_A_LINEAR_SOLVE = 0.1, 0.01, 0.5
"""The share of a round's residual that its easier problem may leave."""
_SETTLED_POLICY = 1e-4


def newton(
    problem: Problem, aim: Run, values: Numbers | None, policy: Indices | None, mixes: bool
) -> Iterator[Iterate]:
    """Iterates, until rounding stops all progress. `aim.residual` is read afresh each round.

    With `mixes`, threaded sweeps solve the easier problems for as long as they converge quickly.
    """
    actions = problem.row_count / problem.state_count
    patience = _SLOW_ROUNDS if mixes and actions <= _NEGLIGIBLE else 0
    q = problem.zeros(problem.row_count if patience and actions >= _MANY_ACTIONS else 0)
    best, greedy, is_cold = problem.zeros(), new_policy(problem), values is None
    if values is None:
        change, values = sweep(without_future(problem), problem.zeros(), best, greedy), best.copy()
    if len(q) or not is_cold:
        change = sweep(problem, values, best, greedy, q)
    policy, course = greedy if policy is None else policy, _Course(float(change.largest))
    while course.fruitless < _MOST_FRUITLESS_ROUNDS:
        final = aim.residual / 2
        if not patience:
            rough = final and actions <= _NEGLIGIBLE
            values = _evaluated(problem, policy, values, max(course.accuracy(), final) if rough else final)
        elif len(q):
            easier, is_ample = shortlist(problem, q, best, policy, (change.high - change.low) / 2)
            values, reached = _mix(
                easier, best, max(0 if is_ample else _LEFT_BY_A_SHORTLIST * course.residual, final)
            )
            if is_ample and reached:
                yield Iterate(values, final, is_checked=False)
            patience = patience - 1 if reached else 0
        else:
            values, reached = _mix(
                problem.following(policy), values, max(_LEFT_BY_SWEEPS * course.residual, final)
            )
            patience -= not reached
        previous, policy = policy, new_policy(problem)
        change = sweep(problem, values, best, policy, q if patience else None)
        yield Iterate(values, change.largest)
        course.note(float(change.largest), float(np.mean(policy != previous)), float(problem.noise(values)))
        if course.fruitless or course.rounds > _MOST_ROUNDS_OF_SWEEPS:
            patience = 0


@dataclass
class _Course:
    """How the rounds have gone."""

    residual: float
    ratio: float = 1
    least: float = inf
    ceiling: float = inf
    """Always falls, so that in the end every evaluation is exact and no policy can come back."""
    switched: float = 1
    rounds: int = 0
    fruitless: int = 0

    def accuracy(self) -> float:
        """The faster the residual falls, the more a close evaluation pays (Eisenstat and Walker, 1996)."""
        share = min(max(self.ratio, 1e-3), _MOST_LEFT_BY_A_LINEAR_SOLVE)
        return min(share * self.residual, self.ceiling) * (1e-4 if self.switched < _SETTLED_POLICY else 1)

    def note(self, residual: float, switched: float, noise: float) -> None:
        if residual < 0.9 * self.least:
            self.fruitless, self.least = 0, residual
        else:
            self.fruitless += not (switched and residual > 1e4 * noise)
        self.ratio, self.residual, self.switched = residual / (self.residual or inf), residual, switched
        self.ceiling, self.rounds = min(0.8 * self.ceiling, 8 * self.least), self.rounds + 1


def _evaluated(problem: Problem, policy: Indices, values: Numbers, residual: float) -> Numbers:
    """The policy's values or better. Where it cycles among a few states, those are optimised at once."""
    chain = ending_chain(problem, policy)[1]
    values = chain_values(chain, values, residual)
    components = chain.graph.components
    core = components.order[components.cyclic]
    if not (residual and 0 < len(core) * _NEGLIGIBLE < problem.state_count):
        return values
    around = problem.graph.flood(core, 2 * len(core) + problem.state_count // _NEGLIGIBLE**2).order
    if len(around) * _NEGLIGIBLE <= 4 * problem.state_count:
        part = within(problem, around, values)
        closely = Run(part, residual / 1e4)
        values[around] = values_within(
            newton(part, closely, values[around], None, False), part, closely.residual
        )
        back_up(problem, components.order, values, values, new_policy(problem))
    return values


def _mix(problem: Problem, values: Numbers, residual: float) -> tuple[Numbers, bool]:
    """Sweep down to the residual, unless a linear solve would be quicker; and whether it was reached.

    Where no row ends, a change that all states share goes on as a geometric series, which is summed.
    """
    sums_to_one = problem.discount < 1 and not problem.may_end.any()
    values, updated, policy = values.copy(), problem.zeros(), new_policy(problem)
    earlier, residual = inf, max(residual, 1e-300)
    for sweeps in count():
        change = sweep(problem, values, updated, policy)
        values, updated = updated, values
        left = float((change.high - change.low) / 2 if sums_to_one else change.largest)
        if not residual < left < inf:
            break
        if sweeps % _SWEEPS_TO_JUDGE == 0:
            if _SWEEPS_TO_JUDGE * log(left / residual) > _SWEEPS_IN_A_LINEAR_SOLVE * log(earlier / left):
                break
            earlier = left
    if sums_to_one:
        values += problem.discount / (1 - problem.discount) * (change.high + change.low) / 2
    return values, left <= residual
