"""The `auto` method, which chooses by the model's structure and by its own progress."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import inf

import numpy as np

from mdp_engine.solvers.auto.action_elimination import is_wide, with_sampled_actions
from mdp_engine.solvers.auto.banded_gauss_seidel import banded_gauss_seidel
from mdp_engine.solvers.auto.best_first import Ranking, best_first
from mdp_engine.solvers.auto.newton import newton, solve_by_newton
from mdp_engine.solvers.auto.subproblems import myopic, subproblem
from mdp_engine.solvers.backup import back_up, first_rows, greedy, sweep
from mdp_engine.solvers.graph.components import Components
from mdp_engine.solvers.methods.multichain import multichain_policy_iteration
from mdp_engine.solvers.methods.policy import policy_iteration
from mdp_engine.solvers.methods.topological import TopologicalSolver
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.run import Iterate, Run, values_within
from mdp_engine.support.arrays import Numbers

_MARGIN = 32
"""One more round of policy iteration gains about this, and saves a second pass if the proof falls short."""
_MOST_COPIED = 50_000_000
_ROUNDS_BEFORE_A_COPY = 2
_VANISHING_DISCOUNT = 1 - 1e-7


def automatic(run: Run) -> Iterator[Iterate]:
    """One pass in topological order if there are no cycles, and otherwise some form of policy iteration."""
    problem, values = run.problem, run.values
    if acyclic := problem.graph.acyclic:
        values, eliminate_loops = problem.zeros(), acyclic.self_loops > len(problem.absorbing)
        back_up(problem, acyclic.order, values, values, first_rows(problem), eliminate_loops)
        yield Iterate(values, 0)
    elif problem.exact:
        rounded = problem.in_doubles()
        yield from policy_iteration(replace(run, policy=greedy(rounded, solve_roughly(rounded, 0))))
    elif problem.opponent is not None:
        yield from policy_iteration(run)
    elif not problem.is_small and problem.components and run.policy is None:
        yield from _by_components(run, problem.components)
    else:
        yield from _as_a_whole(run)


def _by_components(run: Run, components: Components) -> Iterator[Iterate]:
    """Passes over the components. One that converges too slowly is solved as a problem of its own."""
    problem, values, cycles = run.problem, run.first_values(), components.cycles
    solver, previous = TopologicalSolver(problem, components, values), inf
    while True:
        cycle, largest = solver.advance(0, residual := run.residual, _MARGIN)
        while cycle < len(cycles):
            members = np.sort(components.order[cycles[cycle, 0] : cycles[cycle, 1]])
            if 2 * len(members) > problem.state_count:
                yield from _as_a_whole(run)
                return
            part, closer = subproblem(problem, members, values), residual / _MARGIN
            values[members] = values_within(_as_a_whole(Run(part, closer)), part, closer)
            cycle, change = solver.advance(int(cycles[cycle, 1]), residual, _MARGIN)
            largest = max(largest, change, closer)
        yield Iterate(values, largest)
        if not largest < previous:
            return
        previous = largest


def _as_a_whole(run: Run) -> Iterator[Iterate]:
    """A small problem has every policy evaluated to full precision, so that ties come out as ties."""
    if not run.problem.is_small:
        return _at_scale(run)
    return newton(run.problem, Run(run.problem, 0), run.values, run.policy, mixes_fast=False)


def _at_scale(run: Run) -> Iterator[Iterate]:
    """Inexact policy iteration, after banded Gauss-Seidel where the graph is deep and has goals."""
    problem, values, deep = run.problem, run.values, run.problem.graph.is_deep
    if values is None and is_wide(problem):
        few = with_sampled_actions(problem)
        values = solve_by_newton(few, None, np.abs(few.reward).mean() / 100)
    if not deep or values is not None or run.policy is not None:
        yield from newton(problem, run, values, run.policy, mixes_fast=not deep)
        return
    if ranking := best_first(problem):
        values = ranking.values
        if ranking.goals_are_final:
            for iterate in banded_gauss_seidel(run, ranking, _pessimistic(run, ranking)):
                yield iterate
                values = iterate.values
    elif problem.discount < 1:
        values = _perpetuity(problem)
    yield from _newton_renumbered(run, values)


def _newton_renumbered(run: Run, values: Numbers | None) -> Iterator[Iterate]:
    """Newton's rounds, on a copy in breadth-first order if the numbering hides that moves are short."""
    problem = run.problem
    rounds = newton(problem, run, values, None, mixes_fast=False)
    is_worth_a_copy = problem.is_scattered and problem.size <= _MOST_COPIED
    for iterate in islice(rounds, _ROUNDS_BEFORE_A_COPY if is_worth_a_copy else None):
        yield iterate
    if not is_worth_a_copy:
        return
    search = problem.graph.breadth_first(problem.states[[iterate.values.argmin()]])
    values = iterate.values.copy()
    order = np.concatenate([search.order, problem.states[~search.reached]])
    for iterate in newton(subproblem(problem, order, values), run, values[order], None, mixes_fast=False):
        values[order] = iterate.values
        yield iterate._replace(values=values)


def _pessimistic(run: Run, ranking: Ranking) -> Numbers:
    """Initial values below the optimal ones. From above, value iteration gains only one cost a sweep."""
    problem, worst = run.problem, min(run.problem.reward.min(), 0)
    floor = 2 * ranking.values.min() - ranking.values.max()
    if problem.discount < 1 or worst == 0:
        floor = max(floor, worst / (1 - problem.discount or 1))
    values = ranking.values  # They have served, and on a huge model there is no room for both.
    values[:] = floor
    if len(unreached := ranking.unreached):
        values[unreached] = solve_roughly(subproblem(problem, unreached, values), run.residual / 2)
    return values


def _perpetuity(problem: Problem) -> Numbers:
    """max r / (1 - discount): near the values, where transitions lead only to similar states."""
    values = problem.zeros()
    sweep(myopic(problem), problem.zeros(), values, first_rows(problem))
    return values / (1 - problem.discount)


def solve_roughly(problem: Problem, residual: float) -> Numbers:
    """Values with at most that Bellman residual, if it can be had, and no proof."""
    return values_within(automatic(Run(problem, residual)), problem, residual)


def automatic_average(run: Run) -> Iterator[Iterate]:
    """Multichain policy iteration from the best policy under a vanishing discount.

    From a short-sighted start it may pass through policies whose chains mix too slowly for doubles.
    """
    if run.policy is None:
        rounded = run.problem.in_doubles()
        run = replace(run, policy=greedy(rounded, vanishing_discount_values(rounded)))
    for iterate in multichain_policy_iteration(run):
        yield iterate
        if iterate.bias is not None and run.problem.is_lost_in_rounding(iterate.bias):
            return


def vanishing_discount_values(problem: Problem) -> Numbers:
    """Optimal values at a discount near 1, in doubles. But for a constant in each class, nearly a bias."""
    discounted = problem.in_doubles().with_discount(_VANISHING_DISCOUNT)
    return solve_roughly(discounted, (1 - _VANISHING_DISCOUNT) * float(np.abs(discounted.reward).max()))
