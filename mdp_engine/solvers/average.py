"""The average criterion: each state's gain and bias, with a proven bound on the gain.

For any h, the best gain of an end component is at most the largest r + P h - h(s) inside it, and a
policy's gain in a recurrent class is at least the smallest. With those as rewards for stopping, the
collapsed models are total-reward problems, whose certified values bound every gain from both sides.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import inf

import numpy as np

from mdp_engine.model.arrays import Numbers
from mdp_engine.solvers.answer import Answer, Request, beyond_doubles
from mdp_engine.solvers.backup import greedy
from mdp_engine.solvers.driver import solve_total
from mdp_engine.solvers.long_run import (
    LongRun,
    extremes_by_component,
    far_sighted_values,
    howard,
    long_run,
    relative_sweeps,
)
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.reductions import Collapse, Shift
from mdp_engine.solvers.routes import end_components

_MOST_SWEEPS = 2**15


def solve_average(problem: Problem, request: Request) -> Answer:
    changes: list[float] = []
    method = _relative_value_iteration if request.method == "value" else _policy_iteration
    for run in method(problem, request, changes):
        bound = _gain_bound(problem, run, request.tolerance)
        if bound <= request.tolerance:
            return Answer(run.gain, run.policy, bound, True, changes, bias=run.bias)
    failure = beyond_doubles(bound)
    if request.method == "value":
        failure = f"gave up after {len(changes):,} sweeps of relative value iteration: use --method auto"
    return Answer(run.gain, run.policy, bound, False, changes, "" if request.sweeps else failure, run.bias)


def _policy_iteration(problem: Problem, request: Request, changes: list[float]) -> Iterator[LongRun]:
    policy, previous = request.initial_policy, None
    if policy is None:
        rounded = problem.in_doubles()
        policy = greedy(rounded, far_sighted_values(rounded) if request.method == "auto" else rounded.zeros())
    for run in islice(howard(problem, policy), request.sweeps or None):
        _record(request, changes, run.gain, problem.zeros() if previous is None else previous.gain)
        previous = run
        if request.method == "auto" and problem.is_lost_in_rounding(run.bias):
            break
    yield run


def _relative_value_iteration(problem: Problem, request: Request, changes: list[float]) -> Iterator[LongRun]:
    """The greedy policy is evaluated, and offered for proof, whenever the number of sweeps has doubled."""
    start = problem.zeros() if request.initial_values is None else request.initial_values
    last, previous = request.sweeps or _MOST_SWEEPS // (64 if problem.exact else 1), problem.zeros()
    for sweeps, (rise, values) in enumerate(islice(relative_sweeps(problem, start), last), 1):
        _record(request, changes, rise, previous)
        previous = rise
        if sweeps == last or not (request.sweeps or sweeps & (sweeps - 1)):
            yield long_run(problem, greedy(problem, values))


def _record(request: Request, changes: list[float], gain: Numbers, previous: Numbers) -> None:
    change = abs(gain - previous).max()
    changes.append(float(change))
    if request.tracer:
        request.tracer.sweep(len(changes), change, gain)
    if request.progress:
        request.progress(len(changes), changes[-1])


def _gain_bound(problem: Problem, run: LongRun, tolerance: float) -> float:
    """How far the reported gains may be from the best ones, and from the policy's own."""
    if problem.is_lost_in_rounding(run.bias):
        return inf
    upper, upper_error = _gain_limit(problem, run.bias, +1, tolerance)
    lower, lower_error = _gain_limit(problem.following(run.policy), run.bias, -1, tolerance)
    bound = max(abs(upper - run.gain).max() + upper_error, abs(run.gain - lower).max() + lower_error)
    return float(bound + problem.noise(run.gain))


def _gain_limit(problem: Problem, bias: Numbers, side: int, tolerance: float) -> tuple[Numbers, float]:
    shifted = Shift(problem, bias).reduced
    problem = problem.keeping(np.ones(problem.row_count, bool))
    components = end_components(problem, ~problem.may_end)
    rise = shifted.reward if problem.exact else shifted.reward + side * shifted.reward_error
    owner = problem.state_of_row[components.inside]
    prize = extremes_by_component(components, owner, rise[components.inside])[side > 0]
    unpaid = replace(problem, reward=problem.zeros(problem.row_count), reward_error=0.0)
    collapse = Collapse(unpaid, components, prize)
    answer = solve_total(collapse.reduced, Request(tolerance=tolerance / 4))
    return collapse.lift_values(answer.values), answer.error_bound
