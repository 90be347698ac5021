"""Value iteration that stops by the span of its changes, and extrapolates past its slowest modes."""

from collections import deque
from itertools import count
from math import inf, log, sqrt
from typing import TypeAlias

import numpy as np

from mdp_engine.solvers.backup import Sweeper
from mdp_engine.support.arrays import Numbers
from mdp_engine.support.kernels import Kernel, helper

_Four: TypeAlias = tuple[float, float, float, float]

_SWEEPS_A_CYCLE = 5
"""Over fewer, the rate of convergence is mostly noise. So many iterates are what an extrapolation mixes."""
_CYCLES_JUDGED = 2
"""An extrapolation stirs up the quick modes, which may make the cycle after it look slow."""
_SWEEPS_IN_A_LINEAR_SOLVE = 40
"""What a chain's components, equations and BiCGSTAB cost on one core."""
_SLOW_RATE = 0.6
"""A quicker one needs no help. It is that of a random network, which has no slowest mode to take out."""
_WORTH_A_STEP = 0.5
"""An extrapolation that leaves more of the changes disturbs about as much as it gains."""
_WORK_OF_A_STATE = 4
"""In an extrapolation, which reads four changes."""
_RIDGE = 1e-12
"""Where one mode is left the changes are parallel, and without this their equations would be singular."""


def span_iteration(sweep: Sweeper, start: Numbers, residual: float, horizon: float) -> tuple[Numbers, bool]:
    """The values, and whether they reach the residual. It stops once a linear solve would be quicker.

    Where no row ends, the optimal values lie within `horizon`, discount / (1 - discount), times the least and
    the greatest change (MacQueen, 1966). So only the span need shrink, and its midpoint is added.
    `start` is overwritten, which saves the memory of a copy.
    """
    iterates, judged = deque([start]), deque[float](maxlen=_CYCLES_JUDGED)
    last, rate, residual = 0.0, 0.0, max(residual, 1e-300)
    for sweeps in count():
        kept = _SWEEPS_A_CYCLE if _SLOW_RATE < rate < 1 else 2
        values = np.empty_like(start) if len(iterates) < kept else iterates.popleft()
        change = sweep(iterates[-1], values)
        iterates.append(values)
        span = float((change.high - change.low) / 2 if horizon else change.largest)
        rate, last = span / last if span < last else 1, span
        left = span * rate  # What the next sweep would change.
        if not residual < left < inf:
            break
        if sweeps % _SWEEPS_A_CYCLE:
            continue
        weights, share = None, 1.0
        if len(iterates) == _SWEEPS_A_CYCLE and rate > _SLOW_RATE:
            weights, share = _best_mixture(tuple(iterates), span, is_relative=bool(horizon))
        hoped, taken = left * share, _SWEEPS_A_CYCLE * len(judged)
        if judged and taken * log(hoped / residual) > _SWEEPS_IN_A_LINEAR_SOLVE * log(judged[0] / hoped):
            break
        judged.append(hoped)
        if weights is not None:
            _mix.sized(_WORK_OF_A_STATE * len(values))(tuple(iterates), weights)
            last = 0
    shift = horizon * (change.high + change.low) / 2 if horizon else 0
    return np.add(values, shift, out=iterates[-2] if values is start else values), left <= residual


def _best_mixture(
    iterates: tuple[Numbers, ...], size: float, is_relative: bool
) -> tuple[Numbers | None, float]:
    """Weights for the last four of five iterates, if any will do, and the share of the change they leave.

    Their mixture's change has the least mean square: this is reduced rank extrapolation.
    `size` is about that of a change. Where `is_relative`, what all states gain alike does not count.
    """
    states = len(iterates[0])
    with np.errstate(over="ignore", invalid="ignore"):
        mean = np.diff([own.sum() / states for own in iterates]) if is_relative else np.zeros(4)
    products = np.array(_products_of_changes.sized(_WORK_OF_A_STATE * states)(iterates, mean, 1 / size))
    weights = np.linalg.solve(products + _RIDGE * products.trace() * np.identity(4), np.ones(4))
    gain = float(weights.sum() * products[-1, -1])
    return (weights / weights.sum(), 1 / sqrt(gain)) if 1 / _WORTH_A_STEP**2 < gain < inf else (None, 1.0)


@Kernel
def _products_of_changes(iterates: tuple[Numbers, ...], mean: Numbers, scale: float) -> tuple[_Four, ...]:
    """The inner products of the four changes from one iterate to the next. Tuples stay in registers."""
    first = second = third = fourth = (0.0, 0.0, 0.0, 0.0)
    for state in range(len(iterates[0])):
        a = scale * (iterates[1][state] - iterates[0][state] - mean[0])
        b = scale * (iterates[2][state] - iterates[1][state] - mean[1])
        c = scale * (iterates[3][state] - iterates[2][state] - mean[2])
        d = scale * (iterates[4][state] - iterates[3][state] - mean[3])
        first, second = _plus(first, a, (a, b, c, d)), _plus(second, b, (a, b, c, d))
        third, fourth = _plus(third, c, (a, b, c, d)), _plus(fourth, d, (a, b, c, d))
    return first, second, third, fourth


@helper
def _plus(sums: _Four, factor: float, terms: _Four) -> _Four:
    a, b, c, d = terms
    return sums[0] + factor * a, sums[1] + factor * b, sums[2] + factor * c, sums[3] + factor * d


@Kernel
def _mix(iterates: tuple[Numbers, ...], weights: Numbers) -> None:
    """Into the last iterate. The weights may be huge, so they multiply only differences."""
    last = iterates[-1]
    for state in range(len(last)):
        step = 0.0
        for one in range(len(iterates) - 2):
            step += weights[one] * (iterates[one + 1][state] - last[state])
        last[state] += step
