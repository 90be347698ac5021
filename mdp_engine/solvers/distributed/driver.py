"""Solve or evaluate a share: which goals can be, when to prove, and when to keep a checkpoint."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan
from time import perf_counter

import numpy as np

from mdp_engine.model.goal import Goal
from mdp_engine.model.model import Model
from mdp_engine.model.peers import ALONE, Peers
from mdp_engine.model.policy import Policy
from mdp_engine.solvers.answer import Answer, beyond_doubles
from mdp_engine.solvers.backup import first_rows, sweep
from mdp_engine.solvers.certificate import Certificate, certify
from mdp_engine.solvers.criteria.horizon import Stage, backward_induction, solve_horizon
from mdp_engine.solvers.criteria.induced import Induced
from mdp_engine.solvers.distributed.attractor import attractor, made_proper
from mdp_engine.solvers.distributed.checkpoints import Checkpoint, Saved
from mdp_engine.solvers.distributed.policy_iteration import policy_iteration
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.request import Monitor, Request
from mdp_engine.solvers.run import Run
from mdp_engine.support.arrays import Flags, Indices, Numbers, reduce_runs
from mdp_engine.support.errors import refusal

IN_ONE_PROCESS = "leave out --distributed"
_STALLED = (
    "the Krylov solves have stalled: choose a stronger preconditioner, as with PETSC_OPTIONS='-pc_type hypre', "
    f"or {IN_ONE_PROCESS}"
)
_OVERFLOW = "the values are too large for double precision: scale the rewards down"
_ROUNDING_ALONE = 1e3
"""A residual within so many times a backup's rounding error is no fault of the Krylov method."""


@dataclass(frozen=True, eq=False)
class SharedRequest(Request):
    """One on which every rank comes to the same verdict."""

    peers: Peers = ALONE
    checkpoint: Checkpoint | None = None

    def accepts(self, values: Numbers, errors: float | Numbers) -> bool:
        return not self.peers.any(not super().accepts(values, errors))

    def accuracy(self) -> "SharedRequest":
        return replace(self, progress=None, checkpoint=None)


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
    if final is not None and len(free := np.flatnonzero(_free_rows(problem, final))):
        state, action = model.states[problem.owner(free[:1])[0]], model.action_name(free[0])
        cause = (
            "at discount 1, a distributed solve needs every step to cost something unless it may end the "
            f"episode, and '{action}' in state '{state}' does not"
        )
        raise refusal(cause, f"give a discount below 1 or a horizon, or {IN_ONE_PROCESS}")


def _free_rows(problem: Problem, final: Flags) -> Flags:
    """Those that break the stochastic shortest path condition."""
    may_finish = reduce_runs(np.logical_or, final[problem.successor], problem.transition_start, False)
    free: Flags = (problem.reward >= 0) & ~(may_finish | problem.stops)
    return free


def solve_share(problem: Problem, request: Request, policy: Policy | None = None) -> Answer:
    """This share's part of the optimal answer, or of a policy's. Its bound and verdict are the whole's."""
    assert isinstance(request, SharedRequest)
    monitor = Monitor(request)
    if problem.goal.horizon is not None:
        since, answer = perf_counter(), _induce_backwards(problem, request, monitor, policy)
        monitor.strategy.note("backward-induction", problem.state_count, since)
    elif policy:
        induced = Induced(problem, policy)
        answer = induced.lift(_solve_total(induced.problem, request, monitor))
    else:
        answer = _solve_total(problem, request, monitor)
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


def _solve_total(problem: Problem, request: SharedRequest, monitor: Monitor) -> Answer:
    peers, since = problem.peers, perf_counter()
    if problem.discount < 1:
        way_out = attractor(problem).policy if peers.any(problem.stops.any()) else None
        monitor.strategy.note("policy-iteration", 0, since)
        return _solve_proper(problem, way_out, request, monitor)
    proper = made_proper(problem)
    monitor.strategy.note("policy-iteration", 0, since)
    answer = _solve_proper(proper.problem, proper.policy, request, monitor)
    doomed = -inf
    if peers.any(proper.is_doomed.any()):
        free = _free_rows(problem, peers.with_ghosts(problem.final)) & proper.is_doomed[problem.state_of_row]
        # A named reward that is only reported need not cost at every step, so its endless total is unknown.
        doomed = nan if peers.any(free.any()) else -inf
    values, rows = np.where(proper.is_doomed, doomed, answer.values), proper.rows[answer.policy.rows]
    return replace(answer, problem=problem, values=values, policy=problem.policy(rows))


def _solve_proper(
    problem: Problem, first_policy: Indices | None, request: SharedRequest, monitor: Monitor
) -> Answer:
    """With a discount, or with a first policy that is sure to end."""
    run = Run(problem, request.tolerance * float(1 - problem.discount or 1e-3) / 2, strategy=monitor.strategy)
    checkpoint = request.checkpoint
    if checkpoint and (saved := checkpoint.load()):
        run.values = saved.values
        monitor.changes.extend([nan] * (saved.steps - 1))
    elif first_policy is not None:
        run.policy = first_policy
    else:
        run.values = _perpetuities(problem)

    def proof(or_nothing: bool) -> Certificate:
        since, allowance = perf_counter(), None if or_nothing else request.allowance(values)
        tie = min(float(change), run.residual)
        found = certify(problem, values, request.tolerance, tie, _solve_roughly, or_nothing, allowance)
        run.strategy.note("certificate", problem.state_count, since)
        return replace(found, bound=problem.peers.largest(found.bound))

    for values, change, *_ in run.step("policy-iteration", policy_iteration(run)):
        monitor.sweep(change, values)
        if checkpoint:
            checkpoint.save_if_due(Saved(monitor.sweeps, values))
        if change <= run.residual:
            if (certificate := proof(or_nothing=True)).bound <= request.tolerance:
                break
            run.residual = float(change) * min(0.5, max(0.9 * request.tolerance / certificate.bound, 0.01))
    else:
        certificate = proof(or_nothing=False)
    if checkpoint:
        checkpoint.save(Saved(monitor.sweeps, values))
    answer = Answer(problem, values, problem.policy(certificate.policy), certificate.bound, True, ())
    if not request.accepts(values, certificate.errors):
        return replace(answer, is_proven=False, failure=_failure(certificate))
    return replace(
        answer, state_bounds=certificate.state_bounds if certificate.bound > request.tolerance else None
    )


def _failure(certificate: Certificate) -> str:
    if not certificate.residual + certificate.rounding < inf:
        return _OVERFLOW
    is_rounding = certificate.residual <= _ROUNDING_ALONE * certificate.rounding
    return beyond_doubles(certificate.bound, IN_ONE_PROCESS) if is_rounding else _STALLED


def _perpetuities(problem: Problem) -> Numbers:
    """Each state's best reward, for ever."""
    sweep(problem, problem.zeros(), best := problem.zeros(), first_rows(problem))
    return best / (1 - problem.discount)


def _solve_roughly(problem: Problem, residual: float, start: Numbers | None = None) -> Numbers:
    """For the certificate's weights."""
    for iterate in policy_iteration(Run(problem, residual, start)):
        if iterate.change <= residual or problem.peers.any(problem.is_lost_in_rounding(iterate.values)):
            break
    return iterate.values
