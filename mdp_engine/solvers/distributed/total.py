"""The total reward of a share: when to prove, when to refine, and when to keep a checkpoint."""

from dataclasses import replace
from math import inf, nan
from time import perf_counter

import numpy as np

from mdp_engine.solvers.answer import Answer, beyond_doubles
from mdp_engine.solvers.backup import first_rows, sweep
from mdp_engine.solvers.certificate import Certificate, certify
from mdp_engine.solvers.criteria.refinement import refinements
from mdp_engine.solvers.distributed.attractor import attractor, made_proper, without_idling
from mdp_engine.solvers.distributed.checkpoints import Saved
from mdp_engine.solvers.distributed.policy_iteration import policy_iteration
from mdp_engine.solvers.distributed.request import IN_ONE_PROCESS, SharedRequest
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.request import Monitor
from mdp_engine.solvers.run import Run
from mdp_engine.support.arrays import Flags, Indices, Numbers, magnitude, reduce_runs

_STALLED = (
    "the Krylov solves have stalled: choose a stronger preconditioner, "
    f"as with PETSC_OPTIONS='-pc_type hypre', or {IN_ONE_PROCESS}"
)
_OVERFLOW = "the values are too large for double precision: scale the rewards down"
_ROUNDING_ALONE = 1e3
"""A residual within so many times a backup's rounding error is no fault of the Krylov method."""


def free_rows(problem: Problem, final: Flags) -> Flags:
    """Those that break the stochastic shortest path condition."""
    may_finish = reduce_runs(np.logical_or, final[problem.successor], problem.transition_start, False)
    free: Flags = (problem.reward >= 0) & ~(may_finish | problem.stops)
    return free


def solve_total(problem: Problem, request: SharedRequest, monitor: Monitor) -> Answer:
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
        free = free_rows(problem, peers.with_ghosts(problem.final)) & proper.is_doomed[problem.state_of_row]
        # A named reward that is only reported need not cost at every step, so its endless total is unknown.
        doomed = nan if peers.any(free.any()) else -inf
    values, rows = np.where(proper.is_doomed, doomed, answer.values), proper.rows[answer.policy.rows]
    return replace(answer, problem=problem, values=values, policy=problem.policy(rows))


def _solve_proper(
    problem: Problem, first_policy: Indices | None, request: SharedRequest, monitor: Monitor
) -> Answer:
    """With a discount, or with a first policy that is sure to end."""
    run = Run(problem, request.tolerance * float(1 - problem.discount or 1e-3) / 2, strategy=monitor.strategy)
    if request.checkpoint and (saved := request.checkpoint.load()):
        run.values = saved.values
        monitor.changes.extend([nan] * (saved.steps - 1))
    elif first_policy is not None:
        run.policy = first_policy
    else:
        run.values = _perpetuities(problem)
    values, certificate = _iterate(run, request, monitor)
    if request.checkpoint:
        request.checkpoint.save(Saved(monitor.sweeps, values))
    if certificate.bound > request.tolerance and not _has_stalled(certificate):
        since = perf_counter()
        values, certificate = _refined(problem, values, certificate, request)
        run.strategy.note("refinement", problem.state_count, since)
    answer = Answer(problem, values, problem.policy(certificate.policy), certificate.bound, True, ())
    if not request.accepts(values, certificate.errors):
        return replace(answer, is_proven=False, failure=_failure(certificate))
    return replace(
        answer, state_bounds=certificate.state_bounds if certificate.bound > request.tolerance else None
    )


def _iterate(run: Run, request: SharedRequest, monitor: Monitor) -> tuple[Numbers, Certificate]:
    """The first values that are proved to the tolerance, or else the last."""

    def proof(or_nothing: bool) -> Certificate:
        since, allowance = perf_counter(), None if or_nothing else request.allowance(values)
        # As wide as the proof can bear, so that a tie goes to its first action whatever the ranks' rounding.
        tie = run.residual / 2
        found = certify(run.problem, values, request.tolerance, tie, _solve_roughly, or_nothing, allowance)
        run.strategy.note("certificate", run.problem.state_count, since)
        return found

    for values, change, *_ in run.step("policy-iteration", policy_iteration(run)):
        monitor.sweep(change, values)
        if request.checkpoint:
            request.checkpoint.save_if_due(Saved(monitor.sweeps, values))
        if change <= run.residual:
            if (certificate := proof(or_nothing=True)).bound <= request.tolerance:
                return values, certificate
            shortfall = request.tolerance / certificate.bound if certificate.bound < inf else 0.1
            run.residual = max(float(change), run.residual / 2) * min(0.9 * shortfall, 0.5)
    return values, proof(or_nothing=False)


def _refined(
    problem: Problem, values: Numbers, certificate: Certificate, request: SharedRequest
) -> tuple[Numbers, Certificate]:
    """Closer values if they are good enough, or at least better where these are not."""
    found, will_do = (values, certificate), request.accepts(values, certificate.errors)
    weights = certificate.state_bounds
    for closer, proof in refinements(without_idling(problem), values, weights, request, _solve_roughly):
        proof = replace(proof, bound=problem.peers.largest(proof.bound))
        if request.accepts(closer, proof.errors) or (not will_do and proof.bound < found[1].bound):
            found = closer, proof
    return found


def _has_stalled(certificate: Certificate) -> bool:
    return certificate.residual > _ROUNDING_ALONE * certificate.rounding


def _failure(certificate: Certificate) -> str:
    if not certificate.residual + certificate.rounding < inf:
        return _OVERFLOW
    return _STALLED if _has_stalled(certificate) else beyond_doubles(certificate.bound, IN_ONE_PROCESS)


def _perpetuities(problem: Problem) -> Numbers:
    """Each state's best reward, for ever."""
    sweep(problem, problem.zeros(), best := problem.zeros(), first_rows(problem))
    with np.errstate(over="ignore"):
        return best / (1 - problem.discount)


def _solve_roughly(problem: Problem, residual: float, start: Numbers | None = None) -> Numbers:
    """For the certificate's weights, and for refinement."""
    largest = problem.peers.largest
    dearest = largest(magnitude(problem.reward))
    for values, change, *_ in policy_iteration(Run(problem, residual, start)):
        rounding = largest(problem.rounding_error(values))
        if change <= max(residual, rounding) or 100 * rounding > dearest:
            break
    return values
