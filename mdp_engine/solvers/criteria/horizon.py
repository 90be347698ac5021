"""A finite horizon, by backward induction (Puterman, 1994, section 4.5): V_k is the backup of V_(k-1)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mdp_engine.model.policy import Policy
from mdp_engine.solvers.answer import Answer, beyond_doubles
from mdp_engine.solvers.backup import first_rows, greedy
from mdp_engine.solvers.criteria.induced import Induced
from mdp_engine.solvers.methods.value import value_iteration
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.request import Monitor, Request
from mdp_engine.solvers.run import Run
from mdp_engine.support.arrays import ROUNDOFF, Number, Numbers


class Stage(NamedTuple):
    problem: Problem
    """That of this step: the induced one, under a given policy."""
    induced: Induced | None
    values: Numbers
    next_values: Numbers
    """Those with one step fewer, by which actions are chosen. Both arrays are soon overwritten."""
    change: Number = 0
    error_bound: float = 0

    def answer(self, request: Request) -> Answer:
        problem, bound = self.problem, self.error_bound
        has_choice = problem.row_count > problem.state_count
        policy = problem.policy(greedy(problem, self.next_values) if has_choice else first_rows(problem))
        failure = "" if request.accepts(self.values, bound) else beyond_doubles(bound)
        answer = Answer(problem, self.values, policy, bound, not failure, (), failure, None, self.next_values)
        return self.induced.lift(answer) if self.induced else answer


def backward_induction(problem: Problem, request: Request, policy: Policy | None) -> Iterator[Stage]:
    """Each number of steps left in turn, in the memory of two. The bound adds up the backups' rounding."""
    run = Run(problem, 0, request.initial_values, tracer=request.tracer)
    sweeps, values, rule, induced = value_iteration(run), run.first_values(), None, None
    bound, size, relative = 0.0, float(abs(values).max()), _relative_error(problem)
    for steps_left in range(1, (problem.goal.horizon or 0) + 1):
        if policy and policy.at(steps_left) is not rule:
            induced = Induced(problem, rule := policy.at(steps_left))
            run.problem, relative = induced.problem, _relative_error(induced.problem)
        iterate, next_values, next_size = next(sweeps), values, size
        values = iterate.values
        if not problem.exact:
            # A row that comes near the best has a reward no larger than the two values together.
            size = float(abs(values).max())
            rounding = relative * (size + 2 * next_size) + float(np.max(run.problem.reward_error))
            bound = float(problem.discount) * bound * (1 + relative) + rounding
        yield Stage(run.problem, induced, values, next_values, iterate.change, bound)


def solve_horizon(
    problem: Problem, request: Request, monitor: Monitor, policy: Policy | None = None
) -> Answer:
    stage = None
    for stage in backward_induction(problem, request, policy):
        monitor.sweep(stage.change, stage.values)
    if stage is None:
        induced = Induced(problem, policy) if policy else None
        values = Run(problem, 0, request.initial_values).first_values()
        stage = Stage(induced.problem if induced else problem, induced, values, values)
    return replace(stage.answer(request), changes=monitor.changes)


def _relative_error(problem: Problem) -> float:
    """Of one backup."""
    return (int(np.diff(problem.transition_start).max()) + 4) * ROUNDOFF + problem.probability_error
