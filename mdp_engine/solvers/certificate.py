"""The proof behind every error bound, whichever method found the values.

Fold the discount into P. For each row let A = r + P V - V(s), and let e bound its rounding. If some
weights w > 0 and a scale d satisfy

    every row:     A  + e < d * (w(s) - P w)
    tied rows:    |A| + e < d * (w(s) - P w)

then the optimal values, and those of any policy of tied rows, lie within d * w of V. In a game, A
changes sign in the opponent's states.

Of a distributed model each rank inspects its own rows, and whatever steers the proof is pooled by `peers`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from mdp_engine.solvers.backup import action_values, first_rows, near_best, over_states, row_value
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.qualitative.reachability import safe_set
from mdp_engine.solvers.rows import Rows, fetch_successors, is_idle
from mdp_engine.solvers.run import RoughSolver
from mdp_engine.solvers.weights import longest_episodes
from mdp_engine.support.arrays import ROUNDOFF, Flags, Indices, Numbers, largest
from mdp_engine.support.kernels import Kernel, helper

_FAR, _NEAR, _BINDING, _TIED = range(4)
_UNDERFLOW = 1e-300
"""More than all the products in a row can lose by being too small for a double."""
_MOST_WEIGHT_SOLVES = 12
"""Each adds the rows that failed the last. Where two or three do not suffice, more seldom do."""
_LARGEST_HOPELESS_SIZE = 200_000
"""Finding weights takes whole solves. Above this size that is skipped if the bound is sure to be too wide."""
_TRIAL_SCALE = 2.0
"""Solved weights are sums of the errors, so they need a scale near 1. A row that needs this one is added."""
_LEAST_COST = 1e-3
"""Each step adds this share of the largest error to the weights, so that a rough solve can find them."""
_MOST_LOWERINGS = 3
"""Of that share. One is enough, unless it hid the errors that matter."""


@dataclass(eq=False)
class Certificate:
    bound: float
    """Infinite where nothing could be proved."""
    policy: Indices
    """Each state's first tied row."""
    status: Indices
    """For each row: `_TIED`; or else `_BINDING` if it limits the bound; `_NEAR` if it was checked; `_FAR`."""
    residual: float
    """The most that a backup would change a value."""
    rounding: float
    """How much of a residual may be rounding alone."""
    state_bounds: Numbers | None = None
    """Each value's own bound, d * w. It is kept only where `bound` is finite and more than was wanted."""

    @staticmethod
    def of_policy(problem: Problem, policy: Indices) -> "Certificate":
        """For a proof of some other kind, which covers this policy alone. It has no bound yet."""
        return Certificate(inf, policy, problem.flags(policy) * np.uint8(_TIED), 0.0, 0.0)

    @property
    def errors(self) -> float | Numbers:
        """The error bound of each value, or one for them all."""
        return self.bound if self.state_bounds is None else self.state_bounds

    def with_errors(self, errors: float | Numbers) -> "Certificate":
        bound = largest(errors)
        by_state = errors if isinstance(errors, np.ndarray) and bound < inf else None
        return replace(self, bound=bound if bound < inf else inf, state_bounds=by_state)

    @property
    def tied(self) -> Flags:
        tied: Flags = self.status == _TIED
        return tied

    @property
    def binding(self) -> Flags:
        """The rows that limit the bound, the tied ones included."""
        binding: Flags = self.status >= _BINDING
        return binding

    def is_premature(self, wanted: float) -> bool:
        """Whether the residual is too large, or a smaller one would make these weights suffice."""
        return self.residual > 2 * wanted or 4 * self.bound * self.rounding < wanted * self.residual


class _Terms(NamedTuple):
    probability_error: float
    reward_error: Numbers
    """One number, or one a row."""
    tie: float
    reach: float
    """A row this far below the best meets the inequality for any bound well under that, and is skipped."""
    earlier: Indices
    """The status of each row after an inspection of the same values with the same reach, or empty."""


def certify(
    problem: Problem,
    values: Numbers,
    wanted: float,
    tie: float,
    solve_roughly: RoughSolver,
    or_nothing: bool = False,
    allowance: Numbers | None = None,
    weights: Numbers | None = None,
) -> Certificate:
    """The first proof whose bound is within `wanted`, or else the best. Rows within `tie` count as tied.

    With `or_nothing`, a larger bound is of no use, and no effort is spent on one. With an `allowance`,
    a larger one is of use if each state's own is within that. Any `weights` given are tried first.
    """
    if not problem.state_count:
        return Certificate(0.0, first_rows(problem), np.zeros(0, np.uint8), 0.0, 0.0)
    if problem.exact:
        q = action_values(problem, values)
        q[problem.idle] = 0
        tied = near_best(problem, q, 0)
        policy = problem.first(tied)
        exact = Certificate(0.0, policy, tied * np.uint8(_TIED), 0.0, 0.0)
        if np.array_equal(q[policy], values):
            return exact
        rounded = certify(problem.in_doubles(), values.astype(float), wanted, tie, solve_roughly)
        conversion = problem.in_doubles().rounding_error(values.astype(float))
        return rounded.with_errors(rounded.errors + conversion)
    best, prover = None, _Prover(problem, values, wanted, tie, or_nothing)
    for attempt in prover.attempts(solve_roughly, weights):
        if best is None or attempt.bound < best.bound:
            best = attempt
        if best.bound <= wanted or (or_nothing and best.is_premature(wanted)):
            break
    assert best is not None
    return best if allowance is None else prover.narrowed(best, allowance, solve_roughly)


@dataclass(eq=False)
class _Prover:
    problem: Problem
    values: Numbers
    wanted: float
    tie: float
    or_nothing: bool
    earlier: Indices | None = None
    """Which rows are far from the best does not depend on the weights, so only the first attempt asks."""

    def attempts(self, solve_roughly: RoughSolver, given: Numbers | None) -> Iterator[Certificate]:
        """Proofs with one choice of weights after another, the cheapest first."""
        problem, values, peers = self.problem, self.values, self.problem.peers
        if given is not None:
            yield self._prove(given)
        if problem.discount < 1:
            yield self._prove(np.ones(len(values)))
            if not peers.any(problem.stops.any()):
                return
        if not peers.is_shared and (acyclic := problem.graph.acyclic):
            yield self._prove(acyclic.height.astype(float))
        elif problem.discount == 1 and (peers.is_shared or problem.is_stochastic_shortest_path):
            # The worse a state, the more steps it has to go.
            span = max(top := peers.largest(values), 0) + max(peers.largest(-values.min()), 0)
            yield self._prove(np.where(problem.final, span / 1000, top + span - values))
        if not peers.is_shared and (weights := longest_episodes(problem)) is not None:
            yield self._prove(weights)
        yield from self._with_solved_weights(solve_roughly)

    def narrowed(self, best: Certificate, allowance: Numbers, solve_roughly: RoughSolver) -> Certificate:
        """Try weights that follow each state's own errors, so that large values do not spoil small ones.

        All weights prove the same rows to be tied, so each state keeps the least of its bounds.
        """
        least_cost, peers = _LEAST_COST, self.problem.peers
        for _ in range(_MOST_LOWERINGS):
            if not 1 < (excess := peers.largest(best.errors / allowance)) < inf:
                break
            least_cost /= 8 * excess
            for attempt in self._with_solved_weights(solve_roughly, least_cost):
                best = best.with_errors(np.minimum(best.errors, attempt.errors))
            if peers.largest(best.errors / allowance) > excess / 2:
                break
        return replace(best, bound=peers.largest(best.bound))

    def _with_solved_weights(
        self, solve_roughly: RoughSolver, least_cost: float = _LEAST_COST
    ) -> Iterator[Certificate]:
        """Let w be the largest expected sum of errors along near ties. Add rows that fail, and repeat."""
        problem, need, peers = self.problem, self.problem.zeros(), self.problem.peers
        yield (unweighted := self._prove(problem.zeros(), need))
        if not np.isfinite(unit := peers.largest(need)) or peers.any(not np.isfinite(self.values).all()):
            return
        is_far_off = unweighted.residual > max(2 * self.wanted, 100 * unweighted.rounding)
        if is_far_off and peers.any(problem.size > _LARGEST_HOPELESS_SIZE):
            return
        near, cost = unweighted.binding, need / unit + least_cost
        for _ in range(_MOST_WEIGHT_SOLVES):
            close = replace(problem.keeping(near), opponent=None)
            may_loop = close.discount == 1 and not (close.is_always_proper or peers.is_shared)
            if may_loop and safe_set(close, ~close.may_end).any():
                return
            close = replace(close, reward=cost[close.state_of_row], is_always_proper=True)
            weights = solve_roughly(close, least_cost / 5)
            yield (certificate := self._prove(unit * weights))
            failing = certificate.binding & ~near
            if not peers.any(failing.any()) or peers.any(close.is_lost_in_rounding(weights)):
                return
            near |= failing

    def _prove(self, weights: Numbers, need: Numbers | None = None) -> Certificate:
        """The certificate for these weights. `need` gets each state's largest A + e.

        Only rows near the best are checked, unless the bound turns out too large for that to be sound.
        """
        problem, values = self.problem, self.values
        roundings = problem.state_count + 100 + problem.probability_error / ROUNDOFF
        rounding = roundings * float(problem.rounding_error(values)) + largest(problem.reward_error)
        reach = 64 * (self.wanted + self.tie + problem.peers.largest(rounding))
        certificate = self._inspect(weights, reach, need, self.earlier)
        self.earlier = certificate.status
        if 4 * (certificate.residual + (certificate.bound if certificate.bound < inf else 0)) < reach:
            return certificate
        if self.or_nothing and certificate.residual > 2 * self.wanted:
            return certificate.with_errors(inf)
        return self._inspect(weights, inf, need, None)

    def _inspect(
        self, weights: Numbers, reach: float, need: Numbers | None, earlier: Indices | None
    ) -> Certificate:
        problem, pooled = self.problem, self.problem.peers.largest
        policy, status = first_rows(problem), np.zeros(problem.row_count, np.uint8)
        errors = problem.probability_error, np.array(problem.reward_error, float, ndmin=1)
        terms = _Terms(*errors, float(self.tie), reach, status[:0] if earlier is None else earlier)
        given = problem.peers.with_ghosts(self.values), problem.peers.with_ghosts(weights), terms
        written = policy, status, problem.zeros(0) if need is None else need
        inspect = partial(_inspect_rows.sized(2 * problem.size), problem.rows, *given, *written)
        leasts, greatests, *others = zip(*over_states(problem, inspect), strict=True)
        residual, rounding, heaviest = map(pooled, map(max, others))
        scale = pooled(max(leasts)) * (1 + 1e-9)
        bound = scale * heaviest if scale < -pooled(-min(greatests)) * (1 - 1e-9) else inf
        is_by_state = self.wanted < bound < inf and not self.or_nothing
        by_state = np.minimum(scale * weights, bound) if is_by_state else None
        return Certificate(bound, policy, status, residual, rounding, by_state)


@Kernel
def _inspect_rows(
    rows: Rows,
    values: Numbers,
    weights: Numbers,
    terms: _Terms,
    policy: Indices,
    status: Indices,
    need: Numbers,
    first: int,
    stop: int,
) -> tuple[float, float, float, float, float]:
    """The least and greatest scale that the rows allow; the largest residual, rounding and weight."""
    least, greatest, residual, rounding, heaviest = 0.0, inf, 0.0, 0.0, 0.0
    most_rows = np.int64(0)
    for state in range(first, stop):
        most_rows = max(most_rows, np.int64(rows.row_start[state + 1] - rows.row_start[state]))
    advantages = np.empty(most_rows)
    for state in range(first, stop):
        own, offset = values[state], rows.row_start[state]
        if rows.misses_cache:
            fetch_successors(rows, state, values)
            fetch_successors(rows, state, weights)
        heaviest = max(heaviest, weights[state])
        if not (0 < weights[state] < inf and abs(own) < inf):
            least = inf
        sign = -1 if len(rows.opponent) and rows.opponent[state] else 1
        best = -inf
        for row in range(offset, rows.row_start[state + 1]):
            if len(terms.earlier) and terms.earlier[row] == _FAR:
                advantages[row - offset] = -inf
                continue
            value = 0.0 if is_idle(rows, row) else row_value(rows, row, values, state, False)
            advantages[row - offset] = sign * (value - own)
            best = max(best, sign * (value - own))
        residual, chosen = max(residual, abs(best)), False
        for row in range(offset, rows.row_start[state + 1]):
            advantage = advantages[row - offset]
            if advantage < best - terms.reach:
                continue
            size, expected_weight, relative = _row_sums(rows, row, values, weights)
            relative += terms.probability_error
            error = relative * (abs(rows.reward[row]) + size) + 2 * ROUNDOFF * abs(advantage) + _UNDERFLOW
            error += terms.reward_error[row] if len(terms.reward_error) > 1 else terms.reward_error[0]
            slack = weights[state] - rows.discount * expected_weight * (1 + relative)
            tied = advantage >= best - terms.tie - 8 * ROUNDOFF * size
            excess = (abs(advantage) if tied else advantage) + error
            if tied:
                rounding, status[row] = max(rounding, error), _TIED
                if not chosen:
                    policy[state], chosen = row, True
            else:
                status[row] = _BINDING if excess >= _TRIAL_SCALE * slack else _NEAR
            if len(need):
                need[state] = max(need[state], excess)
            if slack > 0:
                least = max(least, excess / slack)
            elif excess >= 0:
                least = inf
            elif slack < 0:
                greatest = min(greatest, excess / slack)
    return least, greatest, residual, rounding, heaviest


@helper
def _row_sums(rows: Rows, row: int, values: Numbers, weights: Numbers) -> tuple[float, float, float]:
    """P |V|, P w, and the relative rounding of such a sum once it is discounted and added to."""
    size = expected_weight = 0.0
    roundings = 4
    if not is_idle(rows, row):
        for transition in range(rows.transition_start[row], rows.transition_start[row + 1]):
            size += rows.probability[transition] * abs(values[rows.successor[transition]])
            expected_weight += rows.probability[transition] * weights[rows.successor[transition]]
            roundings += 1
    return size, expected_weight, roundings * ROUNDOFF
