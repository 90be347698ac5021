"""The `auto` method, which chooses by the model's structure and by its own progress."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from math import inf
from time import perf_counter

import numpy as np

from mdp_engine.solvers.auto.banded_gauss_seidel import banded_gauss_seidel, suits_a_band
from mdp_engine.solvers.auto.best_first import best_first
from mdp_engine.solvers.auto.first_values import (
    perpetuities,
    pessimistic,
    sampled_values,
    suits_sampling,
    towards_rare_rewards,
)
from mdp_engine.solvers.auto.greedy import Greedy
from mdp_engine.solvers.auto.modified_policy_iteration import (
    ACTIONS_WORTH_ELIMINATING,
    modified_policy_iteration,
)
from mdp_engine.solvers.auto.newton import newton
from mdp_engine.solvers.auto.subproblems import subproblem
from mdp_engine.solvers.backup import back_up, first_rows, greedy
from mdp_engine.solvers.evaluation.linear_systems import MOST_DENSE
from mdp_engine.solvers.graph.components import Components
from mdp_engine.solvers.methods.multichain import multichain_policy_iteration
from mdp_engine.solvers.methods.policy import policy_iteration
from mdp_engine.solvers.methods.topological import TopologicalSolver
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.run import Iterate, Run, values_within
from mdp_engine.solvers.weights import longest_episodes, needs_longest_episodes
from mdp_engine.support.arrays import Numbers
from mdp_engine.support.threads import Returned, alongside, share_count

_MARGIN = 32
"""One more round of policy iteration gains about this, and saves a second pass if the proof falls short."""
_TINY = 2_000
"""Up to this size the kernel is quicker than NumPy's calls, even before it is compiled."""
_SWEEPS_IN_A_PASS = 3
"""At least: it visits the states out of order, and sweeps each cycle several times."""
_MOST_COPIED = 50_000_000
"""A larger problem is not worth the memory of a renumbered copy."""
_ROUNDS_BEFORE_A_SEARCH = 3
"""They take as long as a search and a copy would, so waiting for them at most doubles the loss."""
_VANISHING_DISCOUNT = 1 - 1e-7
"""Its values are 1e7 times the gain, which leaves nine digits for the bias."""


def automatic(run: Run) -> Iterator[Iterate]:
    """Component by component where there are several, and otherwise the steps for one large component."""
    problem, components = run.problem, run.problem.components
    if components and not components.on_cycles:
        return run.step("topological", _in_one_pass(problem, components))
    if problem.exact or problem.opponent is not None:
        return run.step("policy-iteration", _by_textbook_policy_iteration(run))
    # Uncompiled, sweeps of a small problem are affordable if it is tiny or, being dense, needs only a few.
    suits_sweeps = problem.size <= _TINY or not problem.is_small or problem.graph.is_dense
    if suits_sweeps and components and run.policy is None:
        return _by_components(run, components)
    return _as_a_whole(run)


def _in_one_pass(problem: Problem, acyclic: Components) -> Iterator[Iterate]:
    values, eliminate_loops = problem.zeros(), acyclic.self_loops > len(problem.absorbing)
    back_up(problem, acyclic.order, values, values, first_rows(problem), eliminate_loops)
    yield Iterate(values, 0)


def _by_textbook_policy_iteration(run: Run) -> Iterator[Iterate]:
    """In fractions, it starts from the best policy in doubles, which is nearly always the last."""
    if run.problem.exact:
        rounded = run.problem.in_doubles()
        run = replace(run, policy=greedy(rounded, solve_roughly(rounded, 0)))
    yield from policy_iteration(run)


def _by_components(run: Run, components: Components) -> Iterator[Iterate]:
    """Passes over the components. One that converges too slowly is solved as a problem of its own."""
    since, problem, values, cycles = perf_counter(), run.problem, run.first_values(), components.cycles
    solver, previous, states = TopologicalSolver(problem, components, values), inf, problem.state_count
    while True:
        residual = 0.0 if problem.is_small else run.residual
        cycle, largest = _beside_the_weights(run, partial(solver.advance, 0, residual, _MARGIN))
        run.strategy.note("topological", states, since)
        while cycle < len(cycles):
            members = np.sort(components.order[cycles[cycle, 0] : cycles[cycle, 1]])
            if 2 * len(members) > problem.state_count:
                yield from _as_a_whole(run)
                return
            part = Run(subproblem(problem, members, values), residual / _MARGIN, strategy=run.strategy)
            values[members] = values_within(_as_a_whole(part), part.problem, part.residual)
            since = perf_counter()
            cycle, change = solver.advance(int(cycles[cycle, 1]), residual, _MARGIN)
            run.strategy.note("topological", 0, since)
            largest = max(largest, change, part.residual)
        yield Iterate(values, largest)
        if not largest < previous:
            return
        previous, states, since = largest, 0, perf_counter()


def _beside_the_weights(run: Run, one_pass: Callable[[], Returned]) -> Returned:
    """A pass uses one core. Where the proof will need a pass of its own, another core makes it."""
    work = _SWEEPS_IN_A_PASS * run.problem.size
    if run.is_to_be_proved and share_count(work) > 1 and needs_longest_episodes(run.problem):
        return alongside(one_pass, partial(longest_episodes, run.problem))
    return one_pass()


def _as_a_whole(run: Run) -> Iterator[Iterate]:
    """Whichever cheap step suits the structure, for as long as it pays, and then policy iteration."""
    problem, values, since = run.problem, run.values, perf_counter()
    actions, patience = problem.row_count / problem.state_count, _ROUNDS_BEFORE_A_SEARCH
    if problem.is_small or run.policy is not None:
        yield from _small_or_from_a_policy(run)
        return
    if (is_sampled := suits_sampling(problem)) and values is None:
        values = sampled_values(problem, solve_roughly)
        run.strategy.note("sampled-actions", problem.state_count, since)
        since = perf_counter()
    if is_sampled or not problem.graph.is_deep:
        start = Greedy(problem, values, keeps_q=actions >= ACTIONS_WORTH_ELIMINATING)
        yield from run.step(
            "modified-policy-iteration", modified_policy_iteration(start, run, solve_roughly), since
        )
    elif values is not None:
        start = Greedy(problem, values)
    elif ranking := best_first(problem):
        is_banded = suits_a_band(problem, ranking)
        values = pessimistic(run, ranking, solve_roughly)
        patience = patience if is_banded else 0
        run.strategy.note("best-first", problem.state_count, since)
        if is_banded:
            yield from run.step("banded-gauss-seidel", banded_gauss_seidel(run, ranking, values))
        start = Greedy(problem, values)
    else:
        start = towards_rare_rewards(run, solve_roughly) or perpetuities(problem)
        run.strategy.note("policy-iteration", 0, since)
    yield from _by_newton(start, run, patience)


def _small_or_from_a_policy(run: Run) -> Iterator[Iterate]:
    """Policy iteration. A small problem is evaluated to full precision, so that its ties come out as ties.

    Where that takes a sparse LU, a random network is swept first, as its factors would be nearly dense.
    """
    problem, values, since = run.problem, run.values, perf_counter()
    is_factored = run.policy is None and problem.state_count > MOST_DENSE and problem.discount < 1
    is_deep, aim = is_factored and problem.graph.is_deep, Run(problem, 0) if problem.is_small else run
    if is_deep and values is None and (ranking := best_first(problem)):
        values = ranking.values
        run.strategy.note("best-first", problem.state_count, since)
    start = Greedy(problem, values)
    start.policy = start.policy if run.policy is None else run.policy
    if is_factored and not is_deep:
        yield from run.step("modified-policy-iteration", modified_policy_iteration(start, aim, solve_roughly))
    yield from run.step("policy-iteration", newton(start, aim))


def _by_newton(start: Greedy, run: Run, patience: int) -> Iterator[Iterate]:
    """Where the numbering hides that moves are short, it takes a breadth-first copy after so many rounds."""
    problem, rounds = run.problem, newton(start, run)
    if not (problem.is_scattered and problem.size <= _MOST_COPIED and problem.graph.is_deep):
        yield from run.step("policy-iteration", rounds)
        return
    yield from run.step("policy-iteration", islice(rounds, patience))
    since, values = perf_counter(), start.values.copy()
    search = problem.graph.breadth_first(problem.states[[values.argmin()]])
    order = np.concatenate([search.order, problem.states[~search.reached]])
    start = Greedy(subproblem(problem, order, values), values[order])
    run.strategy.note("renumbering", problem.state_count, since)
    for iterate in run.strategy.timed("policy-iteration", 0, newton(start, run)):
        values[order] = iterate.values
        yield iterate._replace(values=values)


def solve_roughly(problem: Problem, residual: float, start: Numbers | None = None) -> Numbers:
    """Values with at most that Bellman residual, if it can be had, and no proof."""
    return values_within(automatic(Run(problem, residual, start)), problem, residual)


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
