"""A finite horizon, by backward induction (Puterman, 1994, section 4.5): V_k is the backup of V_(k-1).

A backup shrinks the distance between any two sets of values by the discount. So once a step has changed the
values by at most c, the next m change them by at most c * (discount + ... + discount^m) together. When
that is next to nothing beside the rounding that those backups would bring, the values have *settled*.

One bound serves for all states until it comes near what some state is allowed. From then on each has its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import expm1, inf, log
from typing import NamedTuple

import numpy as np

from mdp_engine.model.policy import Policy
from mdp_engine.solvers.answer import Answer, beyond_doubles
from mdp_engine.solvers.backup import action_values, expected_next, first_rows, greedy, near_best
from mdp_engine.solvers.criteria.induced import Induced
from mdp_engine.solvers.methods.value import value_iteration
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.request import Monitor, Request
from mdp_engine.solvers.run import Run
from mdp_engine.support.arrays import ROUNDOFF, Number, Numbers
from mdp_engine.support.errors import refusal

_ALWAYS_TAKEN = 1_000
"""Steps that are taken even if the values have settled, so that a short horizon is shown whole."""
_NEGLIGIBLE = 1 / 16
"""A change of this share of a backup's rounding bound is about one unit in the last place."""
_MOST_STEPS, _MOST_EXACT_STEPS = 10_000_000, 100_000
"""Either takes minutes on the smallest world."""
_ROUNDING_OF_A_BOUND = 1e-6
"""A rounding in the discount's logarithm, taken 2^31 times, is below this."""
_TRIAL_STEPS = 20_000
"""About a second's worth on a small world. Without a discount, only a trial shows that values settle."""


class Stage(NamedTuple):
    problem: Problem
    """That of this step: the induced one, under a given policy."""
    induced: Induced | None
    values: Numbers
    next_values: Numbers
    """Those with one step fewer, by which actions are chosen. Both arrays are soon overwritten."""
    change: Number = 0
    error_bound: float = 0
    steps_left: int = 0
    state_bounds: Numbers | None = None

    def answer(self, request: Request) -> Answer:
        problem, bound, by_state = self.problem, self.error_bound, self.state_bounds
        if by_state is not None:
            # The rounding of a huge value must not make ties among small ones.
            rounding = float(problem.rounding_error(np.ones(1))) * abs(self.values)
            rows = problem.first(near_best(problem, action_values(problem, self.next_values), rounding))
        else:
            has_choice = problem.peers.any(problem.row_count > problem.state_count)
            rows = greedy(problem, self.next_values) if has_choice else first_rows(problem)
        is_proven = request.accepts(self.values, bound if by_state is None else by_state)
        failure = "" if is_proven else beyond_doubles(bound)
        answer = Answer(problem, self.values, problem.policy(rows), bound, is_proven, (), failure)
        answer = replace(answer, next_values=self.next_values, state_bounds=by_state)
        return self.induced.lift(answer) if self.induced else answer


def backward_induction(
    problem: Problem, request: Request, policy: Policy | None, skips: bool = True, done: Stage | None = None
) -> Iterator[Stage]:
    """Each number of steps left in turn, in the memory of two. The bound adds up the backups' rounding.

    With `skips`, the stage at which the values settle is followed at once by the last.
    It goes on after a stage that is `done`, if one is given.
    """
    run = Run(problem, 0, done.values if done else request.initial_values, tracer=request.tracer)
    sweeps, values, rule, induced = value_iteration(run), run.first_values(), None, None
    largest = problem.peers.largest
    bound, size, relative = done.error_bound if done else 0.0, largest(abs(values)), backup_error(problem)
    horizon, discount, true_change, rounding = problem.goal.horizon or 0, float(problem.discount), inf, 0.0
    always = _ALWAYS_TAKEN if horizon <= _ALWAYS_TAKEN or not problem.peers.any(not problem.is_small) else 0
    first_skip = max(always, len(policy.later) + 1 if policy else 0) if skips else horizon
    errors = done.state_bounds if done else None
    patience = _TRIAL_STEPS
    for steps_left in range(done.steps_left + 1 if done else 1, horizon + 1):
        if policy and policy.at(steps_left) is not rule:
            induced, true_change = Induced(problem, rule := policy.at(steps_left)), inf
            run.problem, relative = induced.problem, backup_error(induced.problem)
        iterate, next_values, next_size, shrink = next(sweeps), values, size, discount * (1 + relative)
        values, next_bound = iterate.values, bound
        if not problem.exact:
            # A row that comes near the best has a reward no larger than the two values together.
            size = largest(abs(values))
            rounding = relative * (size + 2 * next_size) + largest(run.problem.reward_error)
            bound = shrink * bound + rounding
            true_change = min(
                iterate.change * (1 + relative) + bound + next_bound, (shrink or 1) * true_change
            )
            if errors is None and _is_tight(request, values, bound):
                errors = np.full(problem.state_count, next_bound)
            if errors is not None:
                errors = np.minimum(_backed_up_errors(run.problem, next_values, values, errors), bound)
        stage = Stage(run.problem, induced, values, next_values, iterate.change, bound, steps_left, errors)
        yield stage
        if not first_skip <= steps_left < horizon - 1:
            continue
        # Rounding may keep the computed values flickering after the true ones have come to rest.
        if (change := min(iterate.change, true_change)) <= _NEGLIGIBLE * rounding:
            if errors is not None:
                # Errors that a backup of the same values does not raise hold for any number of steps.
                holds = _backed_up_errors(run.problem, values, values, 2 * errors) <= 2 * errors
                is_closed = not problem.peers.any(not holds.all())
                if not is_closed and (patience := patience - 1):
                    continue
                errors = 2 * errors if is_closed else None
            if errors is not None:
                bound = largest(errors)
            elif not problem.exact:
                last = _bound_after(horizon - steps_left, shrink, bound, rounding + shrink * iterate.change)
                if patience and not request.accepts(values, last):
                    errors = np.full(problem.state_count, bound)
                    continue
                bound = last
            yield stage._replace(error_bound=bound, steps_left=horizon, state_bounds=errors)
            return
        if steps_left == (first_skip if problem.exact else max(first_skip, _TRIAL_STEPS)):
            _check_length(problem, change, _NEGLIGIBLE * rounding)


def _is_tight(request: Request, values: Numbers, bound: float) -> bool:
    """Whether one bound for all has used up half of what the smallest value is allowed."""
    return bool(request.relative_tolerance) and bound < inf and not request.accepts(values, 2 * bound)


def _backed_up_errors(problem: Problem, values: Numbers, updated: Numbers, errors: Numbers) -> Numbers:
    """How far `updated` may be from the backup of the true values, which are within `errors` of `values`."""
    relative, owner, starts = backup_error(problem), problem.state_of_row, problem.row_start[:-1]
    by_row = expected_next(problem, errors + relative * abs(values)) + relative * abs(problem.reward)
    by_row = (by_row + problem.reward_error) * (1 + 2 * relative)
    lead = action_values(problem, values) - updated[owner]
    if problem.opponent is not None:
        lead = np.where(problem.opponent[owner], -lead, lead)
    # A row's error counts only as far as it can make that row the best.
    by_row += 2 * ROUNDOFF * abs(lead)
    above, below = np.maximum.reduceat(lead + by_row, starts), np.minimum.reduceat(by_row - lead, starts)
    return np.maximum(above, below)


def _bound_after(steps: int, shrink: float, bound: float, drift: float) -> float:
    """The error of values that are kept for more steps, each of which may add `drift` to it."""
    growth = expm1(steps * log(shrink)) if shrink else -1
    total = steps if shrink == 1 else growth / (shrink - 1)
    return float((1 + growth + ROUNDOFF) * bound + total * drift) * (1 + _ROUNDING_OF_A_BOUND)


def _check_length(problem: Problem, change: Number, settled: float) -> None:
    """Refuse a horizon past the limit, unless the discount is sure to settle the values within that."""
    most, horizon = _MOST_EXACT_STEPS if problem.exact else _MOST_STEPS, problem.goal.horizon or 0
    if horizon > most and (problem.exact or not change * problem.discount**most <= settled):
        cause = f"these values keep changing, and {horizon:,} steps are past the limit of {most:,} for that"
        other = "leave out --exact" if problem.exact else "use --criterion average for the reward per step"
        raise refusal(cause, f"shorten the horizon, leave it out, or {other}")


def solve_horizon(
    problem: Problem, request: Request, monitor: Monitor, policy: Policy | None = None
) -> Answer:
    stage = None
    for stage in backward_induction(problem, request, policy):
        if stage.steps_left == monitor.sweeps + 1:
            monitor.sweep(stage.change, stage.values)
    if stage is None:
        induced = Induced(problem, policy) if policy else None
        values = Run(problem, 0, request.initial_values).first_values()
        stage = Stage(induced.problem if induced else problem, induced, values, values)
    return replace(stage.answer(request), changes=monitor.changes)


def backup_error(problem: Problem) -> float:
    """The relative error of one backup."""
    longest = int(np.diff(problem.transition_start).max())
    return problem.peers.largest((longest + 4) * ROUNDOFF + problem.probability_error)
