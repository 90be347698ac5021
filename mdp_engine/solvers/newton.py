"""Policy iteration as Newton's method: solve an easier problem, only as closely as it deserves, and repeat.

The easier problem is the greedy policy's chain or a shortlist of the nearly best rows. A full sweep after
each round brings back any action that was wrongly left out.
"""

from collections.abc import Iterator
from itertools import count
from math import inf, log

import numpy as np

from mdp_engine.model.arrays import Indices, Numbers
from mdp_engine.solvers.backup import back_up, new_policy, sweep
from mdp_engine.solvers.chains import chain_values
from mdp_engine.solvers.easier import shortlist, within, without_future
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.routes import made_to_end
from mdp_engine.solvers.run import Iterate, Run, values_within

_FORCING = 0.1
"""The share of a round's residual that its easier problem may leave."""
_MANY_ACTIONS = 6
_NEGLIGIBLE = 50
"""A problem this many times smaller than another is solved for next to nothing."""
_MOST_FRUITLESS_ROUNDS = 4
_SLOW_ROUNDS = 5
_SWEEPS_TO_JUDGE = 5
_SWEEPS_IN_A_LINEAR_SOLVE = 40


def newton(problem: Problem, aim: Run, values: Numbers | None, policy: Indices | None, mixes: bool) -> Iterator[Iterate]:
    """Iterates, until rounding stops all progress. `aim.residual` is read afresh each round.

    With `mixes`, threaded sweeps solve the easier problems for as long as they converge quickly.
    """
    is_wide = problem.row_count > _NEGLIGIBLE * problem.state_count
    patience = _SLOW_ROUNDS if mixes and not is_wide else 0
    q = problem.zeros(problem.row_count if patience and problem.row_count >= _MANY_ACTIONS * problem.state_count else 0)
    best, greedy, knows_q = problem.zeros(), new_policy(problem), len(q) > 0
    is_cold = values is None
    if values is None:
        change, values = sweep(without_future(problem), problem.zeros(), best, greedy), best.copy()
    if knows_q or not is_cold:
        change = sweep(problem, values, best, greedy, q)
    policy = greedy if policy is None else policy
    accuracy, least, fruitless = inf, inf, 0
    while fruitless < _MOST_FRUITLESS_ROUNDS:
        final = aim.residual / 2
        accuracy = max(min(_FORCING * float(change.largest), accuracy / 2), final) if final else 0
        if not patience:
            values = _evaluated(problem, policy, values, final if is_wide else accuracy)
        elif knows_q:
            easier, is_ample = shortlist(problem, q, best, policy, (change.high - change.low) / 2)
            values, reached = _mix(easier, best, final if is_ample else _FORCING * accuracy)
            if is_ample and reached:
                yield Iterate(values, final, is_checked=False)
            patience = patience - 1 if reached else 0
        else:
            values, reached = _mix(problem.following(policy), values, accuracy)
            patience -= not reached
        previous, policy, knows_q = policy, new_policy(problem), len(q) > 0
        change = sweep(problem, values, best, policy, q if patience else None)
        yield Iterate(values, change.largest)
        if change.largest < 0.9 * least:
            fruitless, least = 0, float(change.largest)
        elif change.largest <= 1e4 * problem.noise(values) or np.array_equal(policy, previous):
            fruitless, patience = fruitless + (not patience), 0


def _evaluated(problem: Problem, policy: Indices, values: Numbers, residual: float) -> Numbers:
    """The policy's values. Where it cycles among a few states the rest wait on those, so they are optimised."""
    chain = problem.following(made_to_end(problem, policy))
    values = chain_values(chain, values, residual)
    core = chain.graph.components.order[chain.graph.components.cyclic]
    if not (residual and 0 < len(core) * _NEGLIGIBLE < problem.state_count):
        return values
    around = problem.graph.flood(core, 2 * len(core) + problem.state_count // _NEGLIGIBLE**2).order
    if len(around) * _NEGLIGIBLE > 4 * problem.state_count:
        return values
    part = within(problem, around, values)
    values[around] = values_within(newton(part, Run(part, residual / 1e4), values[around], None, False), part, residual / 1e4)
    order = chain.graph.components.order
    back_up(problem, order, values, values, new_policy(problem))
    return values


def _mix(problem: Problem, values: Numbers, residual: float) -> tuple[Numbers, bool]:
    """Sweep down to the residual, unless that turns out slower than a linear solve; and whether it was reached.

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
