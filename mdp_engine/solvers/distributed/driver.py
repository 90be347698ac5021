"""Solve or evaluate a share: which goals can be, and the driver for each."""

from dataclasses import replace
from functools import cached_property
from math import nan
from time import perf_counter

import numpy as np

from mdp_engine.model.goal import Goal
from mdp_engine.model.model import Model
from mdp_engine.model.policy import Policy
from mdp_engine.solvers.answer import Answer, beyond_doubles
from mdp_engine.solvers.criteria.horizon import Stage, backward_induction, solve_horizon
from mdp_engine.solvers.criteria.induced import Induced
from mdp_engine.solvers.distributed.checkpoints import Saved
from mdp_engine.solvers.distributed.request import IN_ONE_PROCESS, SharedRequest
from mdp_engine.solvers.distributed.total import free_rows, solve_total
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.request import Monitor, Request
from mdp_engine.support.arrays import Flags
from mdp_engine.support.errors import refusal


class _SharedAnswer(Answer):
    @cached_property
    def optimal(self) -> Flags:
        """Where every step costs something, the only loops that never collect the value are idle rows."""
        problem, rows = self.problem, self.conserving.copy()
        if problem.discount == 1 and problem.goal.horizon is None:
            rows[problem.idle] &= self.values[problem.owner(problem.idle)] <= self._margin
        return rows | self.policy.support


def check_goal(goal: Goal, is_game: bool) -> None:
    if is_game:
        raise refusal("a game is not distributed, as its policy iteration may cycle", IN_ONE_PROCESS)
    if goal.is_average:
        fix = f"use --criterion total with a discount or a horizon, or {IN_ONE_PROCESS}"
        raise refusal("the criterion 'average' is not distributed, as it needs the whole graph", fix)


def check_share(model: Model) -> None:
    """Refuse what this share shows cannot be solved. The ghosts' part is collective, and comes first."""
    problem, goal = Problem.of(model), model.goal
    is_endless = goal.discount == 1 and goal.horizon is None
    final = problem.peers.with_ghosts(problem.final) if is_endless else None
    check_goal(goal, problem.opponent is not None)
    if final is not None and len(free := np.flatnonzero(free_rows(problem, final))):
        state, action = model.states[problem.owner(free[:1])[0]], model.action_name(free[0])
        cause = (
            "at discount 1, a distributed solve needs every step to cost something unless it may end the "
            f"episode, and '{action}' in state '{state}' does not"
        )
        raise refusal(cause, f"give a discount below 1 or a horizon, or {IN_ONE_PROCESS}")


def solve_share(problem: Problem, request: Request, policy: Policy | None = None) -> Answer:
    """This share's part of the optimal answer, or of a policy's. Its bound and verdict are the whole's."""
    assert isinstance(request, SharedRequest)
    monitor = Monitor(request)
    if problem.goal.horizon is not None:
        since, answer = perf_counter(), _induce_backwards(problem, request, monitor, policy)
        monitor.strategy.note("backward-induction", problem.state_count, since)
    elif policy:
        induced = Induced(problem, policy)
        answer = induced.lift(solve_total(induced.problem, request, monitor))
    else:
        answer = solve_total(problem, request, monitor)
    steps = tuple(step._replace(states=problem.peers.count(step.states)) for step in monitor.strategy.steps)
    return _SharedAnswer(**vars(replace(answer, strategy=steps, changes=monitor.changes)))


def _induce_backwards(
    problem: Problem, request: SharedRequest, monitor: Monitor, policy: Policy | None
) -> Answer:
    if not (horizon := problem.goal.horizon):
        return solve_horizon(problem, request, monitor, policy)
    checkpoint, done = request.checkpoint, None
    if checkpoint and (saved := checkpoint.load()):
        values, bounds = saved.values, saved.state_bounds
        done = Stage(problem, None, values, values, 0, saved.error_bound, saved.steps, bounds)
        monitor.changes.extend([nan] * saved.steps)
    for stage in backward_induction(problem, request, policy, done=done):
        if stage.steps_left == monitor.sweeps + 1:
            monitor.sweep(stage.change, stage.values)
        if checkpoint and stage.steps_left < horizon:
            checkpoint.save_if_due(
                Saved(stage.steps_left, stage.values, stage.error_bound, stage.state_bounds)
            )
    answer = stage.answer(request)
    return replace(answer, failure=answer.failure and beyond_doubles(answer.error_bound, IN_ONE_PROCESS))
