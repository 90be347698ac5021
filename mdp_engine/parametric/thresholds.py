"""Every threshold of the discount, or of a parameter that enters the rewards alone, affinely.

The searches raise `ParametricFailure` for a world that they cannot follow.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from mdp_engine.model.model import Model
from mdp_engine.parametric.advantages import LinearAdvantages
from mdp_engine.parametric.long_run import (
    DecimalLongRunPolicy,
    FactoredLongRunPolicy,
    LongRunAdvantages,
    LongRunPolicy,
)
from mdp_engine.parametric.pieces import ModelAt, Piece
from mdp_engine.parametric.pivoting import ParametricFailure, SignedRows, unrolled
from mdp_engine.parametric.policy_iteration import Segment, parametric_policy_iteration
from mdp_engine.parametric.series import SeriesAdvantages
from mdp_engine.solvers import METHODS, Problem, Request, end_components, first_rows, futile_rows, solve
from mdp_engine.support.arrays import ROUNDOFF, Flags, Indices, Number, Numbers
from mdp_engine.support.errors import WorldError

_FAR = 2**20
"""The slope is measured between 0 and this, so that the rounding of a large reward hardly affects it."""
_SAME_ROOT = 1e-12
"""Roots that differ by this share are one: a few thousand roundings, as a gain comes from a linear solve."""
_LARGEST_DISCOUNT = 1 - 1e-9
"""Nearer to 1, the values' rounding swamps the differences between actions."""
_MOST_ROWS_UNROLLED = 30_000
"""Every stage of a horizon has thresholds of its own, so beyond this a scan is quicker."""


def along_discount(model: Model, low: float, high: float) -> Iterator[Piece]:
    problem = Problem.of(model).in_doubles()
    signed = _signed_rows(_without_horizon(model, problem))
    end = min(high, max(_LARGEST_DISCOUNT, (1 + low) / 2))
    for segment in parametric_policy_iteration(
        SeriesAdvantages(signed, first_rows(signed.problem), low, end), low
    ):
        yield _piece(model, problem, segment)


def along_rewards(model_at: ModelAt, low: Number, high: Number) -> Iterator[Piece]:
    family = _Family.of(model_at)
    model, problem = family.model, family.base
    if model.goal.is_average:
        yield from family.long_run(LongRunPolicy if problem.exact else FactoredLongRunPolicy, low, high)
        return
    if problem.discount == 1 and model.goal.horizon is None:
        for first, last in pairwise([low, *family.gain_roots(low, high), high]):
            yield from family.undiscounted(first, last)
        return
    signed = _signed_rows(_without_horizon(model, problem))
    slope = np.tile(family.slope, model.goal.horizon or 1)
    lines = LinearAdvantages(signed, slope, first_rows(signed.problem), high)
    for segment in parametric_policy_iteration(lines, low):
        yield _piece(model, problem, segment)


def along_rewards_in_decimals(exact_at: ModelAt, low: float, high: float) -> Iterator[Piece]:
    """Under the average criterion, for chains that mix too slowly for doubles."""
    try:
        family = _Family.of(exact_at)
    except WorldError:  # Some number of the world is not a fraction.
        raise ParametricFailure from None
    yield from family.long_run(DecimalLongRunPolicy, low, high)


def _without_horizon(model: Model, problem: Problem) -> Problem:
    horizon = model.goal.horizon
    if horizon == 0 or (horizon or 0) * problem.row_count > _MOST_ROWS_UNROLLED:
        raise ParametricFailure
    return problem if horizon is None else unrolled(problem, horizon)


def _signed_rows(
    problem: Problem, allowed: Flags | bool = True, may_stop: Flags | bool = False
) -> SignedRows:
    sides = np.ones(problem.state_count, int) if problem.opponent is None else 1 - 2 * problem.opponent
    return SignedRows(problem, np.concatenate([sides[problem.state_of_row] * allowed, sides * may_stop]))


def _piece(model: Model, problem: Problem, segment: Segment) -> Piece:
    """A segment as a piece. Of an unrolled horizon it keeps the states that have every step left."""
    optimal = segment.tied[: problem.row_count]
    values = None if segment.values is None else segment.values[: problem.state_count].copy()
    return Piece.of(segment.low, model, optimal, _first(problem, optimal), values, segment.error_bound)


def _first(problem: Problem, rows: Flags) -> Indices:
    """As `Problem.first`, for whose kernel thousands of small calls would load Numba."""
    flagged = np.flatnonzero(rows)
    return flagged[np.diff(problem.state_of_row[flagged], prepend=-1) > 0]


@dataclass(frozen=True, eq=False)
class _Family:
    """Problems that differ only in their rewards: `base.reward + parameter * slope`."""

    model: Model
    base: Problem
    slope: Numbers

    @staticmethod
    def of(model_at: ModelAt) -> "_Family":
        model = model_at(Fraction(0))
        base, far = Problem.of(model), Problem.of(model_at(Fraction(_FAR)))
        rise = far.reward - base.reward
        if base.exact:
            return _Family(model, replace(base, reward=base.reward + Fraction(0)), rise / Fraction(_FAR))
        rounding_error = 8 * ROUNDOFF * abs(base.reward) + base.reward_error + far.reward_error
        return _Family(model, base, np.where(abs(rise) <= rounding_error, 0, rise) / _FAR)

    def at(self, parameter: Number | Numbers) -> Problem:
        return replace(self.base, reward=self.base.reward + parameter * self.slope)

    def long_run(self, kind: type[LongRunPolicy], low: Number, high: Number) -> Iterator[Piece]:
        rounded = _Family(self.model, self.base.in_doubles(), self.slope.astype(float))
        rows = solve(rounded.at(float(low))).policy.rows
        lines = LongRunAdvantages(kind, _signed_rows(self.base), self.slope, rows, high)
        for segment in parametric_policy_iteration(lines, low):
            yield _piece(self.model, self.base, segment)

    def gain_roots(self, low: Number, high: Number) -> list[Number]:
        """Where the best gain of some end component passes 0, and so values become infinite."""
        loops = end_components(self.base, ~self.base.may_end)
        inside = loops.inside | (loops.label < 0)[self.base.state_of_row]
        roots: list[Number] = [low]
        if loops.total and self.base.opponent is None:
            paying = [end for end in (low, high) if (self.at(end).reward[loops.inside] > 0).any()]
            for root in sorted(
                root for end in paying for root in self._newton(loops.label, inside, end, low, high)
            ):
                tolerance = 0 if self.base.exact else _SAME_ROOT * abs(float(root))
                if roots[-1] + tolerance < root < high - tolerance:
                    roots.append(root)
        return roots[1:]

    def _newton(self, label: Indices, inside: Flags, end: Number, low: Number, high: Number) -> list[Number]:
        """A gain is convex and piecewise linear, so from an end Newton's method lands on its nearest zero.

        Components do not touch, so each moves a parameter of its own in the same solve.
        """
        goal, request = replace(self.base.goal, criterion="average"), Request(METHODS["policy"])
        kept, members = np.flatnonzero(inside), np.flatnonzero(label >= 0)
        first = members[np.unique(label[members], return_index=True)[1]]
        at = np.full(len(first), end, self.slope.dtype)
        inward = 1 if end == low else -1
        while True:
            problem = self.at(at[label[self.base.state_of_row]])
            rows = kept[solve(replace(problem.keeping(inside), goal=goal), request).policy.rows]
            base, slope = (
                solve(replace(self.base, reward=reward, goal=goal).following(rows), request).values[first]
                for reward in (self.base.reward, self.slope)
            )
            tolerance = 0 if self.base.exact else 1e-13 * (abs(base) + abs(at * slope))
            moves = (base + at * slope > tolerance) & (inward * slope < 0) & (low <= at) & (at <= high)
            if not moves.any():
                return list(at.tolist())
            at[moves] = 0 - base[moves] / slope[moves]

    def _sign_changes(self, rows: Flags, low: Number, high: Number) -> list[Number]:
        """Where the rewards of these rows pass 0. Only one that pays can collect an infinite value."""
        rows = rows & (self.slope != 0)
        roots = np.unique(0 - self.base.reward[rows] / self.slope[rows])
        tolerance = 0 if self.base.exact else _SAME_ROOT * abs(roots)
        is_new = np.diff(roots, prepend=np.array([low])) > tolerance
        return list(roots[is_new & (low + tolerance < roots) & (roots < high - tolerance)].tolist())

    def undiscounted(self, low: Number, high: Number) -> Iterator[Piece]:
        """Between two roots of the gains, the same states are worth inf or -inf, and are left out."""
        problem, owner = self.at((low + high) / 2), self.base.state_of_row
        answer = solve(problem)
        if turns := self._sign_changes((answer.values == np.inf)[owner] & ~problem.may_end, low, high):
            for first, last in pairwise([low, *turns, high]):
                yield from self.undiscounted(first, last)
            return
        optimal, finite = answer.conserving | answer.optimal, abs(answer.values.astype(float)) < np.inf
        allowed = finite[owner] & (abs(answer.q.astype(float)) < np.inf)
        free = (self.base.reward == 0) & (self.slope == 0)
        if not free[end_components(problem, allowed & optimal & ~problem.may_end).inside].all():
            raise ParametricFailure  # An end component of zero gain has a value that no row shows.
        # Staying for ever in an end component of zero rewards is a way to stop.
        idling = end_components(problem, allowed & free & ~problem.may_end)
        may_stop = idling.label >= 0
        stay = problem.first(idling.inside | ~may_stop[owner])
        rows = np.where(may_stop | ~finite, problem.row_count + problem.states, answer.policy.rows)
        for segment in parametric_policy_iteration(
            LinearAdvantages(_signed_rows(self.base, allowed, may_stop), self.slope, rows, high), low
        ):
            tied = np.where(allowed, segment.tied[: problem.row_count], optimal)
            tied[stay[may_stop]] = True
            if may_stop.any() or not finite.all():
                outstanding = np.where(finite, ~segment.tied[problem.row_count :], answer.values > 0)
                tied &= ~futile_rows(problem, tied, answer.values, outstanding)
            own = np.where(segment.rows < problem.row_count, segment.rows, stay)
            rows = np.where(may_stop, own, np.where(finite, _first(problem, tied), answer.policy.rows))
            values = None if segment.values is None else np.where(finite, segment.values, answer.values)
            yield Piece.of(segment.low, self.model, tied, rows, values, segment.error_bound)
