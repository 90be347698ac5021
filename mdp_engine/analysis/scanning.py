"""Thresholds of any parameter, by solving along it and halving each step over which the policy differs.

A policy that leaves and comes back between two samples is missed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from math import isclose

import numpy as np

from mdp_engine.analysis.pieces import ModelAt, Piece, same_rows
from mdp_engine.model.arrays import Flags, Number
from mdp_engine.model.errors import refusal
from mdp_engine.model.model import Model
from mdp_engine.solvers.answer import Answer, Request
from mdp_engine.solvers.backup import near_best
from mdp_engine.solvers.problem import Problem
from mdp_engine.solvers.solve import answer_q, optimal_rows, solve_problem

_SAMPLES = 200
_WORK = 100_000_000
_COST_OF_A_SOLVE = 12_000
_FEWEST_SOLVES = 300
_OFFSET = 0.3819660112501051
"""Samples are set off from round numbers, where actions often tie."""
_NEAR, _FINEST = 1e-7, 1e-13
"""As shares of the range: thresholds nearer than the first are one, and each is pinned to the second."""
_CLEAR = 1e-9


@dataclass(frozen=True, eq=False)
class _Sample:
    piece: Piece
    close: Flags
    """The rows that are all but optimal."""

    @property
    def at(self) -> float:
        return float(self.piece.low)

    def differs(self, other: "_Sample") -> bool:
        return bool(len(self.piece.changed_since(other.piece)))


class Scan:
    def __init__(self, model_at: ModelAt, low: float, high: float, progress: Callable[[float], None]) -> None:
        self._model_at, self._low, self._high, self._progress = model_at, low, high, progress
        self._last: Piece | None = None
        self._solves, self._budget = 0, _FEWEST_SOLVES
        self.samples = 0
        self.precision = 0.0
        """How far a threshold may be from where it is put."""

    @property
    def is_coarse(self) -> bool:
        """Whether the work ran out before each threshold stood alone."""
        return self.precision > _NEAR * (self._high - self._low)

    def pieces(self) -> list[Piece]:
        span = self._high - self._low
        near = _NEAR * span
        first = self._sample(self._low + near)
        model = first.piece.model
        cost = (model.transition_count + 2 * model.row_count) * (1 + (model.horizon or 0) // 20)
        self._budget = max(_WORK // (cost + _COST_OF_A_SOLVE), _FEWEST_SOLVES)
        self.samples = min(_SAMPLES, self._budget // 4)
        places = self._low + span * (np.arange(self.samples) + _OFFSET) / self.samples
        samples = [first, *map(self._sample, [*places.tolist(), self._high - near])]
        return list(self._joined(first, self._halved(list(pairwise(samples)), near), near))

    def _halved(self, steps: list[tuple[_Sample, _Sample]], near: float) -> list[tuple[_Sample, _Sample]]:
        """All steps in turn, so that if the work runs out they are equally narrow."""
        while steps := [(left, right) for left, right in steps if right.differs(left)]:
            if (
                max(right.at - left.at for left, right in steps) <= near
                or self._solves + len(steps) > self._budget
            ):
                break
            middles = [self._sample((left.at + right.at) / 2) for left, right in steps]
            steps = [
                half
                for (left, right), middle in zip(steps, middles, strict=True)
                for half in ((left, middle), (middle, right))
            ]
        return steps

    def _joined(self, first: _Sample, steps: list[tuple[_Sample, _Sample]], near: float) -> Iterator[Piece]:
        piece = replace(first.piece, low=self._low)
        halvings = min(
            max(self._budget - self._solves, 0) // max(len(steps), 1), round(np.log2(_NEAR / _FINEST))
        )
        for left, right in steps:
            if (kept := _in_common(piece, right.piece)) and not self._is_sharp(left, right, near):
                piece = kept
                continue
            threshold = self._pinned(left, right, halvings)
            if threshold - piece.low > near:
                yield piece
                piece = replace(right.piece, low=threshold)
            else:
                piece = replace(right.piece, low=piece.low)
        yield piece

    def _is_sharp(self, left: _Sample, right: _Sample, near: float) -> bool:
        """Whether a tie begins or ends here in truth, rather than fading into rounding."""
        if right.at - left.at > near:
            return False
        before = self._sample(max(left.at - 10 * near, self._low + near))
        after = self._sample(min(right.at + 10 * near, self._high - near))
        if not (before.piece.model is left.piece.model is right.piece.model is after.piece.model):
            return True
        was, now = left.piece.optimal, right.piece.optimal
        return bool(((was & ~now & ~after.close) | (now & ~was & ~before.close)).any())

    def _pinned(self, left: _Sample, right: _Sample, halvings: int) -> float:
        for _ in range(halvings):
            middle = self._sample((left.at + right.at) / 2)
            left, right = (left, middle) if middle.differs(left) else (middle, right)
        self.precision = max(self.precision, (right.at - left.at) / 2)
        return (left.at + right.at) / 2

    def _sample(self, at: float) -> _Sample:
        model, last = self._model_at(at), self._last
        problem = Problem.of(model).in_doubles()
        named = last.model if last and same_rows(model, last.model) else model
        answer = _solved(model, problem, last if last and named is last.model else None)
        if answer.failure and not answer.error_bound < np.inf:
            raise refusal(
                f"the world cannot be solved at {at:g}: {answer.failure}", "choose a narrower range"
            )
        q = answer_q(problem, answer)
        close = near_best(problem, q, _CLEAR * abs(answer.values[np.isfinite(answer.values)]).max(initial=0))
        self._last, self._solves = (
            Piece.of(at, named, optimal_rows(problem, answer), answer.rows),
            self._solves + 1,
        )
        self._progress(min(self._solves / self._budget, 1))
        return _Sample(self._last, close)


def _solved(model: Model, problem: Problem, nearby: Piece | None = None) -> Answer:
    """By policy iteration, whose values are as close as doubles go."""
    if model.horizon is not None:
        return solve_problem(model, problem, Request())
    rows = None if nearby is None else nearby.rows.astype(problem.row_start.dtype)
    return solve_problem(model, problem, Request("policy", initial_policy=rows))


def _in_common(piece: Piece, later: Piece) -> Piece | None:
    """The piece with only the actions that are optimal in both, if that leaves every state one."""
    if not same_rows(piece.model, later.model):
        return None
    both = piece.optimal & later.optimal
    if not np.logical_or.reduceat(both, piece.model.row_start[:-1]).all():
        return None
    rows = np.where(both[piece.rows], piece.rows, Problem.of(piece.model).first(both))
    return Piece.of(piece.low, piece.model, both, rows)


_HAIR = Fraction(1, 10**70)


def as_fraction(exact_at: ModelAt, before: Piece, after: Piece) -> Number:
    """The threshold between two pieces as a fraction if it is one, by exact solves a hair to each side."""

    def piece(at: Fraction) -> Piece:
        problem = Problem.of(model := exact_at(at))
        answer = _solved(model, problem)
        return Piece.of(at, model, optimal_rows(problem, answer), answer.rows)

    for guess in _guesses(exact_at, before, after):
        if _is_near(guess, after.low) and len(piece(guess + _HAIR).changed_since(piece(guess - _HAIR))):
            return guess
    return after.low


def _is_near(guess: Fraction, threshold: Number) -> bool:
    return isclose(guess, threshold, rel_tol=1e-10, abs_tol=1e-10)


def _guesses(exact_at: ModelAt, before: Piece, after: Piece) -> Iterator[Fraction]:
    """A simple fraction; then one of up to 20 digits, from Newton's method on the gap between two actions."""
    at = Fraction(after.low)
    yield at.limit_denominator(10**5)
    if not same_rows(before.model, after.model):
        return
    if not len(states := np.flatnonzero(~before.optimal[after.rows] & ~after.optimal[before.rows])):
        return
    entering, leaving = after.rows[states[0]], before.rows[states[0]]

    def gap(at: Fraction) -> Number:
        problem = Problem.of(model := exact_at(at))
        q = answer_q(problem, _solved(model, problem))
        difference: Number = q[entering] - q[leaving] if same_rows(model, after.model) else np.nan
        return difference

    for digits in (30, 55):
        step, here = Fraction(1, 10**digits), gap(at)
        if not isinstance(rise := gap(at + step) - here, Fraction) or not rise:
            return
        at = Fraction(at - here * step / rise).limit_denominator(10**digits)
        if not _is_near(at, after.low):
            return
    yield at.limit_denominator(10**20)
