"""The `auto` method, which chooses by the model's structure and by its own progress."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

import numpy as np

from mdp_engine.model.arrays import Indices, Numbers
from mdp_engine.solvers.backup import back_up, greedy, new_policy, sweep
from mdp_engine.solvers.chains import chain_values
from mdp_engine.solvers.policy_methods import policy_iteration
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.routes import made_to_end
from mdp_engine.solvers.run import Iterate, Run
from mdp_engine.solvers.waves import distance_from_goals, nearest_first, waves

_SMALL = 20_000
"""Up to this size every policy is evaluated to full precision, so that ties come out as ties."""
_MIXES_FAST = 0.75
_FORCING = 0.03


def automatic(run: Run) -> Iterator[Iterate]:
    problem = run.problem
    if acyclic := problem.graph.acyclic:
        values = problem.zeros()
        back_up(problem, acyclic.order, values, values, new_policy(problem), settle=True)
        yield Iterate(values, 0)
    elif problem.exact:
        rounded = problem.in_doubles()
        yield from policy_iteration(replace(run, policy=greedy(rounded, solve_roughly(rounded, 0))))
    elif problem.opponent is not None:
        yield from policy_iteration(run)
    elif problem.size <= _SMALL:
        yield from _inexact_policy_iteration(replace(run, residual=0), _Evaluator(None, False), forcing=0)
    else:
        yield from _large(run)


def solve_roughly(problem: Problem, residual: float) -> Numbers:
    """Values with at most that residual, if it can be had, and no proof."""
    for iterate in automatic(Run(problem, residual)):
        if iterate.change <= max(residual, problem.noise(iterate.values)):
            break
    return iterate.values


def _large(run: Run) -> Iterator[Iterate]:
    problem, values = run.problem, run.values
    flood = distance_from_goals(problem)
    if flood and values is None:
        previous = inf
        for iterate in waves(problem, flood):
            yield iterate
            values = iterate.values
            if iterate.change > previous / 4:
                break
            previous = float(iterate.change)
    evaluator = _Evaluator(nearest_first(flood) if flood else None, mixes=not flood)
    yield from _inexact_policy_iteration(replace(run, values=values), evaluator, _FORCING, run)


class _Evaluator:
    """Evaluates by threaded sweeps for as long as the chains mix fast, and as linear systems from then on."""

    def __init__(self, rank: Indices | None, mixes: bool) -> None:
        self._rank, self._mixes = rank, mixes

    def __call__(self, chain: Problem, values: Numbers, residual: float) -> Numbers:
        if self._mixes:
            values, self._mixes = _mix(chain, values, residual)
        return values if self._mixes else chain_values(chain, values, residual, self._rank)


def _mix(chain: Problem, values: Numbers, residual: float) -> tuple[Numbers, bool]:
    """Sweep down to the residual, or report that this is slow.

    Where no row ends, a change that all states share goes on as a geometric series, which is summed.
    """
    sums_to_one = not chain.may_end.any()
    values, updated, policy = values.copy(), chain.zeros(), new_policy(chain)
    allowance = inf
    while True:
        change = sweep(chain, values, updated, policy)
        values, updated = updated, values
        left = (change.high - change.low) / 2 if sums_to_one else change.largest
        done = chain.discount * left <= max(residual, chain.noise(values[:64]))
        if done or left > allowance:
            if sums_to_one:
                values += chain.discount / (1 - chain.discount) * (change.high + change.low) / 2
            return values, bool(done)
        allowance = _MIXES_FAST * min(allowance, 2 * left)


def _inexact_policy_iteration(
    run: Run, evaluate: _Evaluator, forcing: float, aim: Run | None = None
) -> Iterator[Iterate]:
    """Newton's method: evaluate each policy only as closely as its distance from the optimum deserves."""
    problem, values, aim = run.problem, run.first_values(), aim or run
    updated, policy = problem.zeros(), new_policy(problem)
    change = sweep(problem, values, updated, policy).largest
    policy = policy if run.policy is None else run.policy
    accuracy, least, fruitless = inf, inf, 0
    while fruitless < 4:
        accuracy = max(min(forcing * float(change), accuracy / 2), aim.residual / 2)
        evaluated = made_to_end(problem, policy)
        values = evaluate(problem.following(evaluated), values, accuracy)
        policy = new_policy(problem)
        change = sweep(problem, values, updated, policy).largest
        yield Iterate(values, change)
        stuck = change < 1e4 * problem.noise(values) or np.array_equal(policy, evaluated)
        fruitless = 0 if change < 0.9 * least else fruitless + stuck
        least = min(least, float(change))
