"""The driver for total reward: it runs a method, and decides when to stop, to prove and to give up."""

from dataclasses import replace
from itertools import chain
from math import inf, log
from time import perf_counter
from typing import NamedTuple

import numpy as np

from mdp_engine.model.policy import Policy
from mdp_engine.solvers.answer import Answer, beyond_doubles
from mdp_engine.solvers.auto.choice import solve_roughly
from mdp_engine.solvers.backup import first_rows, greedy
from mdp_engine.solvers.certificate import Certificate, certify
from mdp_engine.solvers.criteria.refinement import refinements
from mdp_engine.solvers.criteria.two_sided import two_sided_proofs
from mdp_engine.solvers.criteria.undiscounted import Reduced
from mdp_engine.solvers.criteria.value_range import within_range
from mdp_engine.solvers.request import Monitor, Request
from mdp_engine.solvers.run import Iterate, Run
from mdp_engine.support.arrays import ROUNDOFF, Indices, Numbers, largest

_NEARLY_UNDISCOUNTED = 1 - 1e-8
"""Below this, episodes are short enough for weights to exist."""
_USE_AUTO = "use --method auto"
_INFINITE = f"sweeps never reach the infinite or undetermined values here: {_USE_AUTO}, or --sweeps K"
_FALSE_FIXED_POINT = (
    f"the sweeps have settled on values that no policy earns (a false fixed point): {_USE_AUTO}"
)
_NO_ITERATE = f"the linear program is too ill-conditioned for HiGHS: {_USE_AUTO}"
_OVERFLOW = "the values are too large for double precision: scale the rewards down, or use --exact"


class _Proof(NamedTuple):
    values: Numbers
    rows: Indices
    errors: float | Numbers
    """One bound for all the values, or one for each."""
    at_a_fixed_point: bool
    """Whether the reduced problem's backup leaves the values as they are, up to rounding."""

    @property
    def bound(self) -> float:
        return largest(self.errors)


def solve_total(reduced: Reduced, request: Request, monitor: Monitor) -> Answer:
    return _Driver(reduced, request, monitor).answer()


class _Driver:
    def __init__(self, reduced: Reduced, request: Request, monitor: Monitor) -> None:
        self.reduced, self.request, self.monitor = reduced, request, monitor
        self.method, self.textbook = request.method, request.method.is_textbook
        values = request.initial_values
        policy = request.initial_policy.likeliest if request.initial_policy else None
        if not self.textbook:
            values = None if values is None else reduced.lower_values(values)
            policy = None if policy is None else reduced.lower_policy(policy)
        problem = reduced.original if self.textbook else reduced.problem
        residual = request.tolerance * float(1 - problem.discount or 1e-3) / 2
        options = request.tracer, request.seed, monitor.strategy
        self.run = Run(problem, residual, values, policy, *options, is_to_be_proved=True)
        self._unproved = problem.state_count
        self._weights: Numbers | None = None
        self._may_rescue = self.method.is_adaptive and not (request.stops_early or problem.exact)

    def answer(self) -> Answer:
        iterate, proof, failure = self._iterate()
        proof = proof or self._prove(iterate)
        if self._may_rescue and proof.bound > self.request.tolerance:
            since = perf_counter()
            proof = self._rescued(iterate, proof)
            self.run.strategy.note("refinement", self.run.problem.state_count, since)
        problem, changes, steps = self.reduced.original, self.monitor.changes, self.run.strategy.steps
        policy = problem.policy(proof.rows)
        if self.request.accepts(proof.values, proof.errors):
            answer = Answer(problem, proof.values, policy, proof.bound, True, changes, strategy=steps)
            if proof.bound > self.request.tolerance and isinstance(proof.errors, np.ndarray):
                return replace(answer, state_bounds=proof.errors)
            return answer
        if failure is None:
            is_false = self.textbook and not proof.at_a_fixed_point
            failure = _FALSE_FIXED_POINT if is_false else beyond_doubles(proof.bound)
        if self.textbook:
            policy = problem.policy(greedy(problem, iterate.values))
        elif iterate.improved is not None:
            policy = self._lifted(iterate.improved)
        values = proof.values if self.textbook or not failure else within_range(problem, proof.values)
        return Answer(problem, values, policy, proof.bound, False, changes, failure, strategy=steps)

    def _iterate(self) -> tuple[Iterate, _Proof | None, str | None]:
        """The last iterate, its proof if one was made, and why it is the last (None if it has stalled)."""
        request, run, rounding_error = self.request, self.run, 0.0
        iterate = Iterate(run.first_values(), inf)
        if request.sweeps == 0 or not run.problem.state_count:
            return iterate, None, ""
        for iterate in self.method.total(run):
            self._record(iterate)
            sweeps = self.monitor.sweeps
            if sweeps == request.sweeps or (request.stop_change and iterate.change < request.stop_change):
                return iterate, None, ""
            if request.sweeps is not None:
                continue
            if sweeps < 64 or sweeps % 64 == 0:
                rounding_error = float(run.problem.rounding_error(iterate.values))
            if not rounding_error < inf:
                return iterate, None, _OVERFLOW
            if iterate.is_checked and iterate.change <= rounding_error and not request.stop_change:
                return iterate, None, None
            if self._is_worth_a_proof(iterate):
                if (proof := self._prove(iterate, or_nothing=True)).bound <= request.tolerance:
                    return iterate, proof, ""
                if iterate.is_checked:
                    shortfall = request.tolerance / proof.bound if proof.bound < inf else 0.1
                    run.residual = float(iterate.change) * min(0.9 * shortfall, 0.7)
            if failure := self._reason_to_give_up():
                return iterate, None, failure
        return iterate, None, ("" if request.stops_early else None) if self.monitor.sweeps else _NO_ITERATE

    def _is_worth_a_proof(self, iterate: Iterate) -> bool:
        # In fractions, `auto` is policy iteration.
        terminates = self.method.terminates or (self.method.is_adaptive and self.run.problem.exact)
        return iterate.change <= self.run.residual and not (self.request.stops_early or terminates)

    def _record(self, iterate: Iterate) -> None:
        """Only a trace needs the iterate lifted back to the original problem."""
        if self.textbook or not self.monitor.tracer:
            self.monitor.sweep(iterate.change, iterate.values)
        elif iterate.policy is None or iterate.improved is None:
            self.monitor.sweep(iterate.change, self.reduced.lift_values(iterate.values))
        else:
            policies = self._lifted(iterate.policy), self._lifted(iterate.improved)
            self.monitor.round(iterate.change, self.reduced.lift_values(iterate.values), *policies)

    def _lifted(self, rows: Indices) -> Policy:
        return self.reduced.original.policy(self.reduced.lift_policy(self.reduced.problem.flags(rows)))

    def _reason_to_give_up(self) -> str:
        """Empty, unless at its present rate of convergence the method would go on for too long."""
        sweeps, changes, problem = self.monitor.sweeps, self.monitor.changes, self.run.problem
        if self.textbook and not self.reduced.is_finite and (not self.request.stop_change or sweeps == 1000):
            return _INFINITE
        if sweeps < 256 or sweeps & (sweeps - 1):
            return ""
        longest_way = int(problem.graph.components.height.max()) + problem.distance_to_stop.depth
        affordable = 2_000 if problem.exact else min(10**6, max(20_000, 10**11 // problem.size))
        allowed = 100 * longest_way + affordable
        aim = float(self.request.stop_change or self.run.residual)
        earlier, now = min(changes[: sweeps // 2]), min(changes)
        needed = sweeps + sweeps / 2 * log(now / aim) / log(earlier / now) if 0 < now < earlier else inf
        if sweeps < allowed / 20 or (needed < allowed and sweeps < allowed):
            return ""
        pace = f"it would take about {needed:.0e} sweeps" if needed < inf else "the changes are not shrinking"
        remedy = "use --exact or a larger --tolerance" if self.method.is_adaptive else _USE_AUTO
        return f"gave up after {sweeps:,} sweeps, as {pace}: {remedy}"

    def _prove(self, iterate: Iterate, or_nothing: bool = False) -> _Proof:
        reduced, values, since = self.reduced, iterate.values, perf_counter()
        if self.textbook and not reduced.is_finite:
            return _Proof(values, first_rows(reduced.original), inf, False)
        lowered = reduced.lower_values(values) if self.textbook else values
        tie = 0 if self.textbook else min(float(iterate.change), self.run.residual)
        request = self.request
        # `auto` leaves the bounds by state until it has refined its values.
        allowance = None if or_nothing or self._may_rescue else request.allowance(lowered)
        certificate = certify(
            reduced.problem, lowered, request.tolerance, tie, solve_roughly, or_nothing, allowance
        )
        proof = self._lifted_proof(lowered, certificate)
        self.run.strategy.note("certificate", self._unproved, since)
        self._unproved, self._weights = 0, certificate.state_bounds
        if not self.textbook:
            return proof
        gaps = abs((proof.values - values).astype(float))
        fixed = certificate.residual + gaps.max() <= 100 * certificate.rounding
        return _Proof(values, proof.rows, proof.errors + gaps if gaps.max() < inf else inf, fixed)

    def _lifted_proof(self, values: Numbers, certificate: Certificate) -> _Proof:
        """From the reduced problem's values and certificate."""
        reduced, errors = self.reduced, certificate.errors
        lifted, rows = reduced.lift(values, certificate)
        if isinstance(errors, np.ndarray):
            # Lifting copies values and adds offsets, which are infinite where a value has no error.
            offset = reduced.lift_values(np.zeros_like(errors)).astype(float)
            with np.errstate(invalid="ignore"):
                errors = reduced.lift_values(errors).astype(float) - offset + 4 * ROUNDOFF * abs(offset)
            errors = np.minimum(np.nan_to_num(errors), certificate.bound)
        return _Proof(lifted, rows, errors + reduced.rounding(lifted), True)

    def _rescued(self, iterate: Iterate, proof: _Proof) -> _Proof:
        """The best of a proof that fell short of the tolerance, and of the dearer ones."""
        problem, request = self.reduced.problem, self.request

        def shortfall(proof: _Proof) -> tuple[float, float]:
            return max(float(np.max(proof.errors / request.allowance(proof.values))), 1), proof.bound

        attempts = [refinements(problem, iterate.values, self._weights, request)]
        if problem.discount > _NEARLY_UNDISCOUNTED and problem.opponent is None:
            # Refinement mends values, and is of little use where it is weights that are lacking.
            attempts.insert(int(proof.bound < inf), two_sided_proofs(problem, request))
        for values, certificate in chain(*attempts):
            # Among values with no bound, those that a policy is known to earn come later, and are kept.
            proof = min(self._lifted_proof(values, certificate), proof, key=shortfall)
            if request.accepts(proof.values, proof.errors):
                break
        return proof
