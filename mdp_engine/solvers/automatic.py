"""The `auto` method, which chooses by the model's structure and by its own progress."""

from collections.abc import Iterator
from dataclasses import replace

from mdp_engine.model.arrays import Numbers
from mdp_engine.solvers.backup import back_up, greedy, new_policy, sweep
from mdp_engine.solvers.easier import without_future
from mdp_engine.solvers.newton import newton
from mdp_engine.solvers.policy_methods import policy_iteration
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.run import Iterate, Run, values_within
from mdp_engine.solvers.waves import goal_states, waves

_SMALL = 20_000
"""Up to this size every policy is evaluated to full precision, so that ties come out as ties."""


def automatic(run: Run) -> Iterator[Iterate]:
    problem, values = run.problem, run.values
    if acyclic := problem.graph.acyclic:
        values, settle = problem.zeros(), acyclic.self_loops > len(problem.absorbing)
        back_up(problem, acyclic.order, values, values, new_policy(problem), settle)
        yield Iterate(values, 0)
    elif problem.exact:
        rounded = problem.in_doubles()
        yield from policy_iteration(replace(run, policy=greedy(rounded, solve_roughly(rounded, 0))))
    elif problem.opponent is not None:
        yield from policy_iteration(run)
    elif problem.size <= _SMALL:
        yield from newton(problem, Run(problem, 0), values, run.policy, mixes=False)
    else:
        deep = problem.graph.is_deep
        if deep and values is None and run.policy is None and len(goals := goal_states(problem)):
            for iterate in waves(run, goals):
                yield iterate
                values = iterate.values
        if deep and values is None and problem.discount < 1:
            values = _perpetuity(problem)
        yield from newton(problem, run, values, run.policy, mixes=not deep)


def _perpetuity(problem: Problem) -> Numbers:
    """Where moves are short, a state is worth about its best reward for ever."""
    values = problem.zeros()
    sweep(without_future(problem), problem.zeros(), values, new_policy(problem))
    return values / (1 - problem.discount)


def solve_roughly(problem: Problem, residual: float) -> Numbers:
    """Values with at most that residual, if it can be had, and no proof."""
    return values_within(automatic(Run(problem, residual)), problem, residual)
